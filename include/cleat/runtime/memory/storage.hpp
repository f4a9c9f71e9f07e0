// Untyped device memory, shared by the buffers and arrays that view it.
#pragma once

#include <cleat/runtime/context.hpp>
#include <cleat/runtime/memory/watch.hpp>
#include <cleat/runtime/queue.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace cleat::detail {

/// Null unless `native` is a sub-buffer.
inline cl_mem parent_of(cl_mem native) {
  return query<cl_mem>(clGetMemObjectInfo, native, cl_mem_info{CL_MEM_ASSOCIATED_MEMOBJECT});
}

/// A shared handle. A default-made one is null, and only good for assigning to and for passing as a null pointer.
class Storage {
 public:
  Storage() = default;
  Storage(const Context& context, Block block, size_t bytes, bool reusable)
      : state_(shared(new State(context, std::move(block), bytes, reusable))) {}

  explicit operator bool() const { return state_ != nullptr; }
  const Context& context() const { return own().context; }
  size_t bytes() const { return own().bytes; }
  /// Null when there are no bytes, since OpenCL has no empty buffer.
  cl_mem get() const { return own().block.memory.get(); }
  /// For an adopted sub-buffer, its parent and its offset there. Otherwise `get()` and 0.
  cl_mem root() const { return whole().block.memory.get(); }
  size_t origin() const { return own().origin; }

  /// The handle, for a caller who may keep it: the pool will not give the block to anyone else.
  cl_mem expose() const {
    own().reusable = false;
    if (!own().whole && !own().exposed) first_to_hold_handle();
    return get();
  }

  /// Retains a native buffer. All that share memory with it share its ordering, its watches and its mapping.
  static Storage adopt(const Context& context, cl_mem native) {
    if (native == nullptr) refuse({"Buffer was given a null handle"});
    using What = cl_mem_info;
    if (cl_context wanted = raw(context); query<cl_context>(clGetMemObjectInfo, native, What{CL_MEM_CONTEXT}) != wanted)
      refuse({"Buffer: the native buffer belongs to another context. Adopt its own with Context(native)."});
    const auto holder_of = [&](cl_mem memory) {
      Block block;
      block.memory = Handle<cl_mem>::share(memory);
      return Storage(context, std::move(block), query<size_t>(clGetMemObjectInfo, memory, What{CL_MEM_SIZE}), false);
    };
    Storage storage = holder_of(native);
    cl_mem parent = parent_of(native);
    if (parent != nullptr) storage.state_->origin = query<size_t>(clGetMemObjectInfo, native, What{CL_MEM_OFFSET});
    storage.state_->whole = holder_of(parent != nullptr ? parent : native).first_to_hold_handle();
    return storage;
  }

  /// Call after cleat has written here.
  void note_write(const Region& region = {}) const {
    whole().watches.note_write(
        shifted({region.first, std::min(region.end, bytes()), region.period, region.length}, origin()));
  }
  WatchesFrom watches() const { return {whole().watches, origin()}; }

  /// Orders the access that is about to be enqueued after conflicting ones on other queues.
  void prepare(const Queue& queue, Access access) const {
    const std::shared_ptr<Stream>& stream = state(queue).stream;
    State& memory = whole();
    const std::lock_guard<std::mutex> lock(memory.mutex);
    if (!memory.mapped.empty()) check_not_mapped();
    memory.block.usage.order(stream, access);
  }

  /// Until `end_mapping`, every access is refused: the host and the device may each have a copy.
  void begin_mapping() const {
    const std::lock_guard<std::mutex> lock(whole().mutex);
    whole().mapped.push_back(extent());
  }
  void end_mapping() const {
    const std::lock_guard<std::mutex> lock(whole().mutex);
    std::vector<Region>& mapped = whole().mapped;
    for (Region& region : mapped)
      if (region.first == origin()) std::swap(region, mapped.back());
    mapped.pop_back();
  }

  /// The bytes of the root that this is.
  Region extent() const { return {origin(), origin() + bytes()}; }

  friend bool operator==(const Storage& a, const Storage& b) { return a.state_ == b.state_; }
  friend bool operator!=(const Storage& a, const Storage& b) { return !(a == b); }

 private:
  struct State {
    State(Context owner, Block memory, size_t size, bool pooled)
        : context(std::move(owner)),
          pool(state(context).pool),
          block(std::move(memory)),
          bytes(size),
          reusable(pooled) {
      block.usage.disown_contents();
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
      if (!driver_is_lost) pool.give_back(std::move(block), reusable);
    }

    Context context;
    Pool& pool;
    Block block;
    size_t bytes, origin = 0;
    std::shared_ptr<State> whole;  // of an adopted buffer: the state that keeps all of the following for it
    std::atomic<bool> reusable, exposed{false};
    Watches watches;
    std::mutex mutex;  // guards the block's usage, and `mapped`
    std::vector<Region> mapped;
  };

  /// A context's buffers whose handles the user has.
  struct Exposed {
    std::mutex mutex;
    std::vector<std::pair<cl_mem, std::weak_ptr<State>>> buffers;
  };

  State& own() const { return held(state_, "Buffer or Array"); }
  State& whole() const { return own().whole ? *state_->whole : *state_; }

  /// The state of the earliest living storage of this handle, which may be this one.
  std::shared_ptr<State> first_to_hold_handle() const {
    Exposed& exposed = state(context()).slots.get<Exposed>("exposed buffers", [] { return shared(new Exposed()); });
    const std::lock_guard<std::mutex> lock(exposed.mutex);
    auto& buffers = exposed.buffers;
    for (size_t i = buffers.size(); i-- > 0;) {
      if (buffers[i].first == get()) {
        if (std::shared_ptr<State> earlier = buffers[i].second.lock()) return earlier;
      }
      if (!buffers[i].second.expired()) continue;
      buffers[i].swap(buffers.back());
      buffers.pop_back();
    }
    buffers.emplace_back(get(), state_);
    state_->exposed = true;
    return state_;
  }

  void check_not_mapped() const {
    for (const Region& region : whole().mapped)
      if (may_meet(region, extent()))
        refuse({"a buffer of ", byte_count(bytes()), " is in use while it is mapped. Destroy its Mapping first."});
  }

  std::shared_ptr<State> state_;
};

/// Whether an offset means the same byte in both, as it does in one native buffer that was adopted twice.
inline bool same_memory(const Storage& a, const Storage& b) {
  return a && b && a.root() && a.root() == b.root() && a.origin() == b.origin();
}

/// Whether the two have any byte in common, as a buffer and an adopted sub-buffer of it have.
inline bool share_memory(const Storage& a, const Storage& b) {
  return a && b && a.root() == b.root() && may_meet(a.extent(), b.extent());
}

/// Memory from the pool, with any contents. It may be dropped while kernels still use it.
inline Storage allocate(const Context& context, size_t bytes) {
  return Storage(context, bytes == 0 ? Block() : state(context).pool.take(bytes), bytes, bytes != 0);
}

/// A driver's buffer of exactly this size, outside the pool but on its account.
inline Storage allocate_exactly(const Context& context, size_t bytes, cl_mem_flags flags, const void* host = nullptr) {
  return Storage(context, bytes == 0 ? Block() : state(context).pool.create(bytes, flags, host), bytes, false);
}

}  // namespace cleat::detail
