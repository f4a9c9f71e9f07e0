// Large transfers by way of pinned memory. A GPU's driver moves pageable memory through one small buffer on one
// thread, several times slower than the bus allows.
#pragma once

#include <cleat/base/process.hpp>
#include <cleat/runtime/memory/pinned_memory.hpp>
#include <cleat/runtime/state/queue_state.hpp>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <thread>

namespace cleat::detail {

/// Bytes between the host and a buffer. Exactly one of `from_host` and `to_host` is set.
struct Transfer {
  cl_mem memory;
  size_t offset, bytes;
  const char* from_host;
  char* to_host;

  Command operation() const { return {from_host != nullptr ? "upload" : "download", bytes}; }

  /// Enqueues a part, with `host` standing for the caller's memory.
  cl_int enqueue(cl_command_queue queue, cl_bool blocking, size_t at, size_t size, const char* host,
                 cl_event* event) const {
    return from_host != nullptr
               ? clEnqueueWriteBuffer(queue, memory, blocking, offset + at, size, host, 0, nullptr, event)
               : clEnqueueReadBuffer(queue, memory, blocking, offset + at, size, const_cast<char*>(host), 0, nullptr,
                                     event);
  }
  cl_int run_directly(cl_command_queue queue, size_t at, size_t size, cl_event* event) const {
    return enqueue(queue, CL_TRUE, at, size, (from_host != nullptr ? from_host : to_host) + at, event);
  }
};

/// Pinned chunks, two for each of a few threads: the device moves one while the thread copies the other.
class Staging {
 public:
  static constexpr size_t default_chunk = size_t{1} << 20, stripe_count = 8;
  static constexpr size_t smallest_worthwhile = size_t{16} << 20;

  explicit Staging(size_t chunk = default_chunk) : chunk_(chunk) {}

  /// Blocks until the transfer, of at least two bytes, is done. False if it is to be done without staging: another
  /// thread has the chunks, or memory is short.
  bool run(const Queue& queue, const Transfer& transfer, Event* done) {
    const std::unique_lock<std::mutex> lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock() || !pinned_.reserve(queue, 2 * stripe_count * chunk_)) return false;
    const std::uint64_t began = host_nanoseconds();
    // The two ends go directly, and their events stand for the whole.
    const size_t edge = std::min<size_t>(4096, transfer.bytes / 2);
    cl_event first = nullptr, last = nullptr;
    const cl_int status = transfer.run_directly(raw(queue), 0, edge, &first);
    if (means_out_of_memory(status)) return false;
    check(status, transfer.operation().name);
    Handle<cl_event> head(first);
    check(run_stripes(raw(queue), transfer, edge, transfer.bytes - edge), transfer.operation().name);
    check(transfer.run_directly(raw(queue), transfer.bytes - edge, edge, &last), transfer.operation().name);
    Handle<cl_event> tail(last);
    check(state(queue).stream->settle(), transfer.operation().name);
    observe(queue, transfer.operation(), began, first, last);
    if (done == nullptr) return true;
    extend(*done, std::move(head), state(queue).stream);
    extend(*done, std::move(tail), state(queue).stream);
    return true;
  }

 private:
  /// One thread's share: a chunk at `begin`, and one every `stride` bytes after it.
  struct Stripe {
    cl_command_queue queue;
    const Transfer* transfer;
    char* pinned;
    size_t chunk, begin, stride, end;
    cl_int status;
  };

  static void run_stripe(Stripe* stripe) {
    const Transfer& transfer = *stripe->transfer;
    const auto size_at = [stripe](size_t at) { return std::min(stripe->chunk, stripe->end - at); };
    const auto succeeds = [stripe](cl_int status) {
      return (stripe->status = stripe->status != CL_SUCCESS ? stripe->status : status) == CL_SUCCESS;
    };
    cl_event pending[2] = {};
    // Each turn completes the chunk of two turns ago, then starts its own in the same place.
    for (size_t at = stripe->begin, side = 0; at < stripe->end + 2 * stripe->stride; at += stripe->stride, side ^= 1) {
      char* const place = stripe->pinned + side * stripe->chunk;
      if (pending[side] != nullptr) {
        const size_t earlier = at - 2 * stripe->stride;
        if (succeeds(clWaitForEvents(1, &pending[side])) && transfer.to_host != nullptr)
          std::memcpy(transfer.to_host + earlier, place, size_at(earlier));
        release(std::exchange(pending[side], nullptr));
      }
      if (at >= stripe->end || stripe->status != CL_SUCCESS) continue;
      if (transfer.from_host != nullptr) std::memcpy(place, transfer.from_host + at, size_at(at));
      if (succeeds(transfer.enqueue(stripe->queue, CL_FALSE, at, size_at(at), place, &pending[side])))
        succeeds(clFlush(stripe->queue));
    }
  }

  cl_int run_stripes(cl_command_queue queue, const Transfer& transfer, size_t begin, size_t end) const {
    Stripe stripes[stripe_count];
    for (size_t i = 0; i < stripe_count; ++i)
      stripes[i] = {queue,  &transfer,          pinned_.data() + 2 * i * chunk_,
                    chunk_, begin + i * chunk_, stripe_count * chunk_,
                    end,    CL_SUCCESS};
    size_t started = 0;
    std::thread helpers[stripe_count - 1];
#if CLEAT_CAN_START_THREADS
    try {
      for (; started < stripe_count - 1; ++started) helpers[started] = std::thread(run_stripe, &stripes[started]);
    } catch (const std::exception&) {
      log_line(LogLevel::debug, {"no thread can be started, so a transfer is slower"});
    }
#endif
    for (size_t i = started; i < stripe_count; ++i) run_stripe(&stripes[i]);
    for (size_t i = 0; i < started; ++i) helpers[i].join();
    for (const Stripe& stripe : stripes)
      if (stripe.status != CL_SUCCESS) return stripe.status;
    return CL_SUCCESS;
  }

  size_t chunk_;
  std::mutex mutex_;
  PinnedMemory pinned_;
};

/// A device that shares the host's memory copies at full speed already, and one or two threads are no faster than the
/// driver's own.
inline bool gains_from_staging(const Device& device, size_t bytes) {
  return CLEAT_CAN_START_THREADS == 1 && bytes >= Staging::smallest_worthwhile && device.is_gpu() &&
         !info(device).unified_memory && !traits(device).software && std::thread::hardware_concurrency() >= 4;
}

/// Blocks until it is done.
inline void run_transfer(const Queue& queue, const Transfer& transfer, Event* done) {
  if (gains_from_staging(queue.device(), transfer.bytes) &&
      device_slots(queue)
          .get<Staging>("staging", [] { return std::make_shared<Staging>(); })
          .run(queue, transfer, done))
    return;
  submit(queue, transfer.operation(), done, [&](cl_command_queue target, cl_event* event) {
    return transfer.run_directly(target, 0, transfer.bytes, event);
  });
  check(state(queue).stream->settle(), transfer.operation().name);
}

}  // namespace cleat::detail
