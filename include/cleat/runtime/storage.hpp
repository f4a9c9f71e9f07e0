// Untyped device memory, shared by the buffers and arrays that view it.
#pragma once

#include <cleat/runtime/context.hpp>
#include <cleat/runtime/queue.hpp>
#include <cleat/runtime/watch.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace cleat::detail {

/// A shared handle. A default-made one is null, and only good for assigning to and for passing as a null pointer.
class Storage {
 public:
  Storage() = default;
  CLEAT_NOINLINE Storage(const Context& context, Block block, size_t bytes, bool reusable)
      : state_(shared(new State(context, std::move(block), bytes, reusable))) {}

  explicit operator bool() const { return state_ != nullptr; }
  const Context& context() const { return state_->context; }
  size_t bytes() const { return state_->bytes; }
  /// Null when there are no bytes, since OpenCL has no empty buffer.
  cl_mem get() const { return state_->block.memory.get(); }
  /// The handle, for a caller who may keep it: the pool will not give the block to anyone else.
  cl_mem expose() const {
    state_->reusable = false;
    return get();
  }

  /// Call after cleat has written here.
  void note_write(const Region& region = {}) const { state_->watches.note_write(region); }
  Watches& watches() const { return state_->watches; }

  /// Orders the access that is about to be enqueued after conflicting ones on other queues.
  void prepare(const Queue& queue, Access access) const {
    const std::lock_guard<std::mutex> lock(state_->mutex);
    state_->block.usage.order(state(queue).stream, access);
  }

  friend bool operator==(const Storage& a, const Storage& b) { return a.state_ == b.state_; }
  friend bool operator!=(const Storage& a, const Storage& b) { return !(a == b); }

 private:
  struct State {
    State(Context owner, Block memory, size_t size, bool pooled)
        : context(std::move(owner)), block(std::move(memory)), bytes(size), reusable(pooled) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { state(context).pool.give_back(std::move(block), reusable); }

    Context context;
    Block block;
    size_t bytes;
    std::atomic<bool> reusable;
    Watches watches;
    std::mutex mutex;  // guards the block's usage
  };
  std::shared_ptr<State> state_;
};

/// Whether the two are the same memory, which one native buffer adopted twice is too.
inline bool same_memory(const Storage& a, const Storage& b) { return a && b && a.get() && a.get() == b.get(); }

/// Memory from the pool, with any contents. It may be dropped while kernels still use it.
CLEAT_NOINLINE inline Storage allocate(const Context& context, size_t bytes) {
  return Storage(context, bytes == 0 ? Block() : state(context).pool.take(bytes), bytes, bytes != 0);
}

/// A driver's buffer of exactly this size, outside the pool but on its account.
CLEAT_NOINLINE inline Storage allocate_exactly(const Context& context, size_t bytes, cl_mem_flags flags,
                                               const void* host = nullptr) {
  return Storage(context, bytes == 0 ? Block() : state(context).pool.create(bytes, flags, host), bytes, false);
}

CLEAT_COLD inline Storage adopt_storage(const Context& context, cl_mem native) {
  if (native == nullptr) refuse({"Buffer was given a null handle"});
  if (query<cl_context>(clGetMemObjectInfo, native, cl_mem_info{CL_MEM_CONTEXT}) != raw(context))
    refuse({"Buffer: the native buffer belongs to another context. Adopt its own with Context(native)."});
  Block block;
  block.memory = Handle<cl_mem>::share(native);
  return Storage(context, std::move(block), query<size_t>(clGetMemObjectInfo, native, cl_mem_info{CL_MEM_SIZE}), false);
}

}  // namespace cleat::detail
