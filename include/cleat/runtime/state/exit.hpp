// Lets any thread call `exit` while drivers compile or run kernels.
//
// A compiler crashes if it still runs when its statics are destroyed. It makes many of them as it goes, and `exit`
// destroys the newest first, so a handler that waits for it must be newer than all of them. The main thread's
// thread-locals are sure to go first. For other threads, the handler is registered anew for as long as a compiler runs.
#pragma once

#include <cleat/base/process.hpp>
#include <cleat/base/system.hpp>
#include <cleat/runtime/state/stream.hpp>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace cleat::detail {

/// Has `action` run when the main thread exits, before any static is destroyed, and before the actions given earlier.
/// Call this to initialise a variable at namespace scope. On Windows the driver's threads are gone by then.
template <void (*action)()>
bool run_before_exit() {
#ifdef _WIN32
  return false;
#else
  struct Guard {
    ~Guard() { action(); }
  };
  static thread_local const Guard guard;
  return true;
#endif
}

class Exit {
 public:
  /// Covers calls that may run a driver's compiler. `exit` waits for them.
  class Compiling {
   public:
    Compiling() {
      require_driver();
      watch_for_forks();
      ++calls_;
      if (process_is_exiting && own_calls() == 0) {
        --calls_;
        hold(seconds_before_compiling);
        ++calls_;
      }
      ++own_calls();
      compiler_starts();
    }
    Compiling(const Compiling&) = delete;
    Compiling& operator=(const Compiling&) = delete;
    ~Compiling() {
      compiler_ends();
      --own_calls();
      --calls_;
    }
  };

  /// For a launch that a thread of the driver's may have to compile.
  static void compiles_until([[maybe_unused]] cl_event launch) {
#ifndef _WIN32
    compiler_starts();
    const auto ended = [](cl_event, cl_int, void*) { compiler_ends(); };
    if (clSetEventCallback(launch, CL_COMPLETE, ended, nullptr) != CL_SUCCESS) compiler_ends();
#endif
  }

  /// Call before giving a driver work. While one thread exits, the others get no further.
  static void hold_if_exiting() {
    if (process_is_exiting) hold(seconds_before_enqueueing);
  }

  /// For the end of the thread that loaded cleat, which is not the main one if cleat is in a plugin.
  static void on_loader_thread() {
    if (!is_main_thread()) return Stream::finish_all();
    if (begin()) drain(own_calls());
  }

  static void on_any_thread() {
    if (!begin()) return;
    // This may be a watchdog that has found a kernel stuck, or a callback that the work itself waits for.
    if (!try_thread([own = own_calls()] { drain(own); })) return drain(own_calls());
    if (!wait_until_drained()) driver_is_lost = true;
  }

 private:
  // How long other threads are held. Enqueueing after the driver's statics have gone may work, and compiling does not.
  static constexpr long seconds_before_enqueueing = 1, seconds_before_compiling = 15;

  static void pause(long microseconds) { std::this_thread::sleep_for(std::chrono::microseconds(microseconds)); }

  template <class Work>
  static bool try_thread([[maybe_unused]] Work work) {
#if CLEAT_CAN_START_THREADS && !defined(_WIN32)
    try {
      std::thread(work).detach();
      return true;
    } catch (const std::exception&) {
      return false;
    }
#else
    return false;
#endif
  }

  static int& own_calls() {
    static thread_local int count = 0;
    return count;
  }
  static long& seconds_held() {
    static thread_local long seconds = 0;
    return seconds;
  }

  /// False if there is nothing to do. Destructors of statics may still compute, on this thread.
  static bool begin() {
    if (driver_is_lost || process_is_exiting.exchange(true)) return false;
    seconds_held() = seconds_before_compiling;
    return true;
  }

  static void drain(int calls_of_exiting_thread) {
    while (calls_ > calls_of_exiting_thread) pause(1000);
    Stream::finish_all();
    drained_ = true;
  }

  static bool wait_until_drained() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (!drained_ && std::chrono::steady_clock::now() < deadline) pause(200);
    return drained_;
  }

  /// Not for ever, since the destructor of a static may be waiting to join this thread.
  static void hold(long seconds) {
    if (own_calls() > 0 || seconds_held() >= seconds) return;
    wait_until_drained();
    pause(1000000 * (seconds - std::exchange(seconds_held(), seconds)));
  }

  static void register_handler() {
#ifndef _WIN32
    if (process_is_exiting) return;
    const std::lock_guard<std::mutex> lock(atexit_mutex());
    if (std::atexit(on_any_thread) == 0) ++registrations_;
#endif
  }

  static void keep_handler_newest() {
    do {
      while (compilers_ > 0 && !process_is_exiting) {
        register_handler();
        // Each registration keeps a few bytes, and a compiler has made nearly all its statics after its first runs.
        pause(250 + registrations_ / 8);
      }
      is_kept_newest_ = false;
    } while (compilers_ > 0 && !process_is_exiting && !is_kept_newest_.exchange(true));
  }

  static void compiler_starts() {
    ++compilers_;
    register_handler();
    if (!is_kept_newest_.exchange(true) && !try_thread(keep_handler_newest)) is_kept_newest_ = false;
  }
  static void compiler_ends() {
    register_handler();
    --compilers_;
  }

  static inline std::atomic<int> calls_{0}, compilers_{0};
  static inline std::atomic<long> registrations_{0};
  static inline std::atomic<bool> is_kept_newest_{false}, drained_{false};
};

#ifdef _WIN32
// By the time that a DLL's handlers run, the driver's threads are gone.
inline const bool finishes_at_exit = is_in_program() && std::atexit(Exit::on_any_thread) == 0;
#else
inline const bool finishes_at_exit = run_before_exit<Exit::on_loader_thread>();
#endif

}  // namespace cleat::detail
