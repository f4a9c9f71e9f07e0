// The states of a process in which drivers cannot be called as usual: the child of a fork, and exit.
#pragma once

#include <cleat/base/error.hpp>

#include <atomic>
#include <mutex>

#ifndef _WIN32
#include <pthread.h>
#endif

// Before glibc 2.34, starting a thread would make every user link with -pthread.
#if !defined(__GLIBC__) || defined(_REENTRANT) || __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
#define CLEAT_CAN_START_THREADS 1
#else
#define CLEAT_CAN_START_THREADS 0
#endif

namespace cleat::detail {

/// Set once `exit` has begun. A driver may be half gone by then, so objects are left to the system.
inline std::atomic<bool> process_is_exiting{false};

/// Set in the child of a fork, which has none of the driver's threads, and when `exit` has given up waiting for them.
/// Any lock may then be held for good, so destructors take none and everything else is refused.
inline std::atomic<bool> driver_is_lost{false};

[[noreturn]] inline void refuse_lost_driver() {
  if (process_is_exiting) refuse({"the process is exiting, and the device has not finished its work"});
  refuse({"this process is a fork of one that had used OpenCL, and drivers do not survive that. Call fork() before ",
          "the first use of a device, or exec a program in the child."});
}

inline void require_driver() {
  if (driver_is_lost.load(std::memory_order_relaxed)) refuse_lost_driver();
}

/// Held around `atexit`, whose own lock the child of a fork could otherwise inherit, and then never exit.
inline std::mutex& atexit_mutex() {
  static std::mutex* const only = new std::mutex;
  return *only;
}

/// Call when a driver may have started its threads. A process that forks before that is free to use it in both.
inline void watch_for_forks() {
#ifndef _WIN32
  [[maybe_unused]] static const int status =
      pthread_atfork([] { atexit_mutex().lock(); }, [] { atexit_mutex().unlock(); },
                     [] {
                       driver_is_lost = true;
                       atexit_mutex().unlock();
                     });
#endif
}

}  // namespace cleat::detail
