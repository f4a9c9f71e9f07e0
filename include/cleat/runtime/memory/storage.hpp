// Untyped device memory, shared by the buffers and arrays that view it.
#pragma once

#include <cleat/runtime/context.hpp>
#include <cleat/runtime/memory/access.hpp>
#include <cleat/runtime/memory/watch.hpp>
#include <cleat/runtime/queue.hpp>

#include <memory>
#include <utility>

namespace cleat::detail {

struct StorageState;

/// A shared handle. A default-made one is null, and only good for assigning to and for passing as a null pointer.
class Storage {
 public:
  Storage() = default;
  explicit Storage(std::shared_ptr<StorageState> state) : state_(std::move(state)) {}

  explicit operator bool() const { return state_ != nullptr; }
  CLEAT_API const Context& context() const;
  CLEAT_API size_t bytes() const;
  /// Null when there are no bytes, since OpenCL has no empty buffer.
  CLEAT_API cl_mem get() const;
  /// For an adopted sub-buffer, its parent and its offset there. Otherwise `get()` and 0.
  CLEAT_API cl_mem root() const;
  CLEAT_API size_t origin() const;

  /// The handle, for a caller who may keep it: the pool will not give the block to anyone else.
  CLEAT_API cl_mem expose() const;

  /// Retains a native buffer. All that share memory with it share its ordering, its watches and its mapping.
  CLEAT_API static Storage adopt(const Context& context, cl_mem native);

  /// Call after cleat has written here.
  CLEAT_API void note_write(const Region& region = {}) const;
  CLEAT_API WatchesFrom watches() const;
  /// Whether no other handle shares it.
  bool is_unshared() const { return state_.use_count() == 1; }

  /// Orders the access that is about to be enqueued after conflicting ones on other queues.
  CLEAT_API void prepare(const Queue& queue, Access access) const;

  /// Until `end_mapping`, every access is refused: the host and the device may each have a copy.
  CLEAT_API void begin_mapping() const;
  CLEAT_API void end_mapping() const;

  /// The bytes of the root that this is.
  Region extent() const { return {origin(), origin() + bytes()}; }

  friend bool operator==(const Storage& a, const Storage& b) { return a.state_ == b.state_; }
  friend bool operator!=(const Storage& a, const Storage& b) { return !(a == b); }

 private:
  StorageState& own() const { return held(state_, "Buffer or Array"); }
  CLEAT_API StorageState& whole() const;

  /// The state of the earliest living storage of this handle, which may be this one.
  CLEAT_API std::shared_ptr<StorageState> first_to_hold_handle() const;

  CLEAT_API void check_not_mapped() const;

  std::shared_ptr<StorageState> state_;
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
CLEAT_API Storage allocate(const Context& context, size_t bytes);

/// A driver's buffer of exactly this size, outside the pool but on its account.
CLEAT_API Storage allocate_exactly(const Context& context, size_t bytes, cl_mem_flags flags,
                                   const void* host = nullptr);

}  // namespace cleat::detail

#if CLEAT_DEFINES_API
#include <cleat/runtime/memory/storage_state.hpp>
#endif
