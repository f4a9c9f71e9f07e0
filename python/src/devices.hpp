// The one queue that each device has in Python, and waits that Ctrl-C can end. All of it needs the GIL.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "common.hpp"

namespace pycleat {

/// Waits without the GIL. No driver's own wait returns for a signal, so this polls, at a pace that slows as it goes on.
inline void await(const cleat::Queue& queue, const cleat::Event& event) {
  using namespace std::chrono;
  const auto is_pending = [&] {
    cl_int status = CL_COMPLETE;
    clGetEventInfo(core::raw(event), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status > CL_COMPLETE;
  };
  queue.flush();
  for (const auto start = steady_clock::now(); is_pending();) {
    {
      const nb::gil_scoped_release released;
      const nanoseconds waited = steady_clock::now() - start;
      waited < microseconds(100) ? std::this_thread::yield()
                                 : std::this_thread::sleep_for(std::min<nanoseconds>(waited / 16, milliseconds(20)));
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

/// Waits for a queue's work, and raises any stray index.
inline void finish(const cleat::Queue& queue) {
  const cleat::Event end = queue.marker();
  await(queue, end);
  end.wait();
}

class Queues {
 public:
  static constexpr unsigned between_marks = 32;

  /// It is never destroyed: at exit, Python may still hold arrays.
  static Queues& instance() {
    static auto* const only = new Queues;
    return *only;
  }

  const cleat::Queue& of(const cleat::Device& device) {
    auto found = entries_.find(core::raw(device));
    if (found == entries_.end()) found = add(cleat::Context(device));
    return found->second.queue;
  }

  /// On the device that `CTX`, the settings or the prompt choose.
  const cleat::Queue& chosen() {
    if (chosen_ == nullptr) chosen_ = &add(cleat::create_some_context())->second.queue;
    return *chosen_;
  }
  const cleat::Queue& or_chosen(const std::optional<cleat::Device>& device) { return device ? of(*device) : chosen(); }

  /// Call after each launch. It keeps a loop from running so far ahead of the device that nothing could stop it.
  void pace(const cleat::Queue& queue, unsigned launches = 1) {
    Entry& entry = entries_.at(core::raw(queue.device()));
    entry.launches += launches;
    if (entry.launches < between_marks) return;
    entry.launches = 0;
    if (const std::optional<cleat::Event> earlier = std::exchange(entry.mark, queue.marker())) await(queue, *earlier);
  }

  void finish_all() {
    for (const auto& [device, entry] : entries_) finish(entry.queue);
  }

 private:
  struct Entry {
    cleat::Queue queue;
    std::optional<cleat::Event> mark{};
    unsigned launches = 0;
  };
  using Entries = std::map<cl_device_id, Entry>;

  Entries::iterator add(const cleat::Context& context) {
    return entries_.try_emplace(core::raw(context.device()), Entry{cleat::Queue(context)}).first;
  }

  Entries entries_;
  const cleat::Queue* chosen_ = nullptr;
};

using OptionalDevice = std::optional<cleat::Device>;

inline const cleat::Queue& queue_for(const OptionalDevice& device) { return Queues::instance().or_chosen(device); }

}  // namespace pycleat
