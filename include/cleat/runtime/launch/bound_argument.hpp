// A kernel's arguments, as the driver takes them.
#pragma once

#include <cleat/runtime/memory/storage.hpp>

#include <cstring>
#include <type_traits>

namespace cleat::detail {

/// One argument, ready for the driver and not checked. It does not own what it points to.
struct Argument {
  size_t size = 0;
  const void* data = nullptr;        // the value, if it is not in `bytes`
  const Storage* storage = nullptr;  // the memory that the value is a handle to
  Access access = Access::read;
  bool is_local = false;
  bool points_at_region = false;  // the kernel is given just the region, and not all the memory
  unsigned char word = 1;         // the bytes of one number in the memory
  unsigned char bytes[16] = {};
  Region region;  // of the memory: the part that may be written
};

/// A copy of a small value.
template <class T>
Argument value(const T& x) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Argument::bytes));  // NOLINT: T may be a handle
  Argument argument;
  argument.size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a handle
  std::memcpy(argument.bytes, &x, argument.size);
  return argument;
}

/// A value of any size. One of more than 16 bytes is not copied, and must outlive the launch.
inline Argument value_bytes(const void* data, size_t size) {
  Argument argument;
  argument.size = size;
  if (size > sizeof argument.bytes) {
    argument.data = data;
  } else {
    std::memcpy(argument.bytes, data, size);
  }
  return argument;
}

inline Argument accesses(const Storage& storage, Access access, const Region& region = {}) {
  Argument argument = value<cl_mem>(storage ? storage.get() : nullptr);
  argument.storage = storage ? &storage : nullptr;
  argument.access = access;
  argument.region = region;
  return argument;
}
inline Argument reads(const Storage& storage) { return accesses(storage, Access::read); }
/// The kernel may read it too.
inline Argument writes(const Storage& storage) { return accesses(storage, Access::write); }

inline Argument local_bytes(size_t size) {
  Argument argument;
  argument.size = size;
  argument.is_local = true;
  return argument;
}

}  // namespace cleat::detail
