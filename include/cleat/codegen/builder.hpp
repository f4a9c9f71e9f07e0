// Finds the programs of generated kernels in a bounded cache, and builds those that are missing.
#pragma once

#include <cleat/base/lru_cache.hpp>
#include <cleat/codegen/target.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace cleat::detail {

/// Generated text with its build options. Oclgrind misreads the optimiser's output for comparisons of vectors.
inline Source generated_source(const Queue& queue, std::string text) {
  return {std::move(text), traits(queue.device()).driver == Driver::oclgrind ? "-w -cl-opt-disable" : "-w"};
}

/// What a context keeps for the generated kernels of one device.
struct GeneratedPrograms {
  static constexpr size_t capacity = 512;
  explicit GeneratedPrograms(const Device& device) : target(target_of(info(device), traits(device))) {}

  Target target;
  LruCache programs{capacity};
};

inline GeneratedPrograms& generated_programs(const Queue& queue) {
  return device_slots(queue).get<GeneratedPrograms>(
      "generated", [&] { return std::make_shared<GeneratedPrograms>(queue.device()); });
}

using ProgramPtr = std::shared_ptr<BuiltProgram>;

class Builder {
 public:
  /// With `defers`, a missing program is only noted, for `build_missing`.
  explicit Builder(const Queue& queue, bool defers = false)
      : queue_(&queue), kept_(&generated_programs(queue)), target_(kept_->target), defers_(defers) {}
  /// Plans for a device that need not exist. It builds nothing.
  explicit Builder(const Target& target) : target_(target), defers_(true) {}

  const Target& target() const { return target_; }
  void set_target(const Target& target) { target_ = target; }

  /// The program of one kernel, whose text `write()` gives. Null while it is deferred.
  template <class Write>
  ProgramPtr find(const std::string& key, const Write& write) {
    if (ProgramPtr kept = kept_ != nullptr ? kept_->programs.find<BuiltProgram>(key) : nullptr) return kept;
    if (!defers_ && noted_.empty()) return keep(key, build(write()));
    const auto [entry, is_new] = noted_.try_emplace(key);
    if (is_new) entry->second.text = write();
    if (is_new && !defers_) entry->second.program = keep(key, build(entry->second.text));
    return entry->second.program;
  }

  /// The largest group, a power of two, that the device allows a program's kernel.
  size_t group_limit(const ProgramPtr& program) const {
    return program ? floor_power_of_two(limits(program->kernels[0], *queue_).max_group_size) : SIZE_MAX;
  }

  std::vector<std::string> missing_texts() const {
    std::vector<std::string> texts;
    for (const auto& [key, noted] : noted_)
      if (!noted.program) texts.push_back(noted.text);
    return texts;
  }

  /// Builds what has been noted, on several threads, and defers no more. False if there was nothing.
  bool build_missing() {
    defers_ = false;
    std::vector<Noted*> work;
    work.reserve(noted_.size());
    for (auto& [key, noted] : noted_) work.push_back(&noted);
    std::atomic<size_t> next{0};
    const auto take_turns = [&] {
      for (size_t k = next++; k < work.size(); k = next++) {
        try {
          work[k]->program = build(work[k]->text);
        } catch (...) {
          work[k]->failure = std::current_exception();
        }
      }
    };
    const bool is_safe = traits(queue_->device()).driver != Driver::oclgrind;
    const size_t count = std::min<size_t>({work.size(), is_safe ? std::thread::hardware_concurrency() : 1, 16});
    std::vector<std::thread> threads;
    try {
      while (threads.size() + 1 < count) threads.emplace_back(take_turns);
    } catch (const std::system_error& error) {
      log_line(LogLevel::info, {"kernels are built on fewer threads: ", error.what()});
    }
    take_turns();
    for (std::thread& thread : threads) thread.join();
    for (const auto& [key, noted] : noted_) {
      if (noted.failure) std::rethrow_exception(noted.failure);
      keep(key, noted.program);
    }
    return !work.empty();
  }

 private:
  struct Noted {
    std::string text;
    ProgramPtr program;
    std::exception_ptr failure;
  };

  ProgramPtr build(const std::string& text) const { return build_for_slot(*queue_, generated_source(*queue_, text)); }

  ProgramPtr keep(const std::string& key, ProgramPtr program) {
    const auto oldest = std::static_pointer_cast<BuiltProgram>(kept_->programs.insert(key, program));
    if (oldest && oldest->cache_writer) {
      Stream::finish_all();  // its binary is stored now, and is complete only once it has run
      oldest->cache_writer.reset();
    }
    return program;
  }

  const Queue* queue_ = nullptr;
  GeneratedPrograms* kept_ = nullptr;
  Target target_;
  bool defers_;
  std::unordered_map<std::string, Noted> noted_;
};

}  // namespace cleat::detail
