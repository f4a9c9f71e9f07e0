// Passes arrays through pinned host memory in chunks, so that MPI moves one chunk while the device moves two others.
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/mpi/agreement.hpp>
#include <cleat/runtime/memory/pinned_memory.hpp>
#include <cleat/runtime/memory/staging.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>

namespace cleat::detail {

/// Two chunks for data on its way out of the device, and two for data on its way in.
struct RelayMemory {
  static constexpr size_t chunk = size_t{4} << 20, bytes = 4 * chunk;

  /// Where the k-th chunk of a call goes.
  char* outgoing(size_t k) const { return pinned.data() + k % 2 * chunk; }
  char* incoming(size_t k) const { return outgoing(k) + 2 * chunk; }

  PinnedMemory pinned;
  std::mutex mutex;
};

/// One call's traffic. Every rank must go through all the chunks, so `run` records failures instead of throwing them.
class Relay {
 public:
  /// These three may throw, and come before the ranks agree to start.
  void send(const View& view) {
    out_ = contiguous(view);
    reserve(view.queue);
  }
  /// `view` is made of `parts` equal parts, and each chunk has a piece of every one.
  void receive(const View& view, size_t parts = 1) {
    target_ = view;
    in_ = view.is_contiguous() ? view : allocate_view(view.queue, view.dtype, view.shape);
    parts_ = parts;
    reserve(view.queue);
  }
  void send_and_receive(const View& view) {
    send(view);
    target_ = view;
    in_ = out_;
  }
  /// Also before they agree, so that no rank then spins in MPI while another waits for its device.
  void fetch_first_chunk() {
    fetch(0);
    std::exchange(pending_[0], {}).wait();
  }
  void cancel_send() { out_.reset(); }
  void cancel_receive() { in_.reset(); }

  struct Chunk {
    char *out, *in;
    int out_bytes, in_bytes;  // of one part; 0 once that direction has ended
  };

  /// Calls `exchange(chunk)` for each. Without `keep`, what arrives is dropped. Done when it returns.
  template <class Exchange>
  void run(Report& report, const Exchange& exchange, bool keep = true) {
    const size_t out_bytes = out_ ? out_->bytes() : 0, in_bytes = in_ ? in_->bytes() / parts_ : 0;
    const size_t chunks = ceil_div(std::max(out_bytes, in_bytes), step());
    for (size_t k = 0; k < chunks; ++k) {
      const size_t arriving = length(in_bytes, k);
      report.attempt([&] {
        fetch(k + 1);
        std::exchange(pending_[k % 2], {}).wait();
        std::exchange(pending_[2 + k % 2], {}).wait();
      });
      exchange(Chunk{memory_->outgoing(k), memory_->incoming(k), static_cast<int>(length(out_bytes, k)),
                     static_cast<int>(arriving)});
      report.attempt([&] {
        for (size_t part = 0; keep && arriving > 0 && part < parts_; ++part)
          start(*in_, part * in_bytes + k * step(), arriving, memory_->incoming(k) + part * arriving, nullptr,
                pending_[2 + k % 2]);
      });
    }
    report.attempt([&] {
      for (Event& event : pending_) std::exchange(event, {}).wait();
      if (keep && in_ && in_->storage != target_->storage) copy_elements(*target_, *in_);
    });
  }

  Relay() = default;
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// After a failure the device may still be using the chunks.
  ~Relay() {
    for (const Event& event : pending_) {
      cl_event last = state(event) ? state(event)->last.get() : nullptr;
      if (last != nullptr) clWaitForEvents(1, &last);
    }
  }

 private:
  size_t step() const { return RelayMemory::chunk / parts_; }
  size_t length(size_t bytes, size_t k) const { return k * step() < bytes ? std::min(step(), bytes - k * step()) : 0; }

  void fetch(size_t k) {
    const size_t bytes = out_ ? length(out_->bytes(), k) : 0;
    if (bytes > 0) start(*out_, k * step(), bytes, nullptr, memory_->outgoing(k), pending_[k % 2]);
  }

  void reserve(const Queue& queue) {
    if (memory_ != nullptr) return;
    memory_ = &device_slots(queue).get<RelayMemory>("mpi relay", [] { return std::make_shared<RelayMemory>(); });
    lock_ = std::unique_lock<std::mutex>(memory_->mutex, std::try_to_lock);
    if (!lock_.owns_lock()) memory_ = &own_;  // waiting for another thread's collective could deadlock the ranks
    if (!memory_->pinned.reserve(queue, RelayMemory::bytes))
      fail<OutOfMemory>(
          {"there is no room for the ", byte_count(RelayMemory::bytes), " of pinned memory that MPI needs"});
  }

  static void start(const View& view, size_t at, size_t bytes, const char* from_host, char* to_host, Event& done) {
    const Transfer transfer{view.storage.get(), view.byte_offset() + at, bytes, from_host, to_host};
    view.storage.prepare(view.queue, from_host != nullptr ? Access::write : Access::read);
    submit(view.queue, transfer.operation(), &done, [&](cl_command_queue queue, cl_event* event) {
      return transfer.enqueue(queue, CL_FALSE, 0, bytes, from_host != nullptr ? from_host : to_host, event);
    });
    if (from_host != nullptr) view.storage.note_write();
    view.queue.flush();
  }

  std::optional<View> out_, in_, target_;
  size_t parts_ = 1;
  RelayMemory own_, *memory_ = nullptr;
  std::unique_lock<std::mutex> lock_;
  Event pending_[4];  // one for each chunk of the memory
};

/// Collective: `prepare(relay)` on every rank, and if all succeed with the same `intent`, the chunks through
/// `exchange`.
template <class Prepare, class Exchange>
void run_collective(const Ranks& ranks, std::string_view intent, const Prepare& prepare, const Exchange& exchange) {
  Report report(intent);
  Relay relay;
  report.attempt([&] {
    prepare(relay);
    relay.fetch_first_chunk();
  });
  agree(ranks, report);
  relay.run(report, exchange);
  agree(ranks, report);
}

}  // namespace cleat::detail
