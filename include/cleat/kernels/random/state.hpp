// The state of a generator that is kept on the host, and when it may be drawn from.
#pragma once

#include <atomic>
#include <cstdint>

namespace cleat::detail {

struct HostRandomState {
  std::uint64_t seed, stream;
  std::atomic<std::uint64_t> position;  // in blocks
};

/// How many functions this thread is tracing for `compile`.
inline thread_local unsigned tracing_depth = 0;

struct Tracing {
  Tracing() { ++tracing_depth; }
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing() { --tracing_depth; }
};

inline bool is_tracing() { return tracing_depth != 0; }

}  // namespace cleat::detail
