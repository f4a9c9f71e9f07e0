// Copying bytes within a context. Callers check the ranges.
#pragma once

#include <cleat/runtime/memory/storage.hpp>
#include <cleat/runtime/state/queue_state.hpp>

namespace cleat::detail {

/// Where the two ranges overlap, the source is read as it was.
inline void copy_bytes(const Queue& queue, const Storage& to, size_t to_offset, const Storage& from, size_t from_offset,
                       size_t bytes, Event* done = nullptr) {
  require_same_context(queue.context(), to.context(), "a copy");
  require_same_context(queue.context(), from.context(), "a copy");
  if (bytes == 0) return;
  // OpenCL leaves a copy between a buffer and its sub-buffer undefined.
  const size_t to_start = to.origin() + to_offset, from_start = from.origin() + from_offset;
  if (to.root() == from.root() && may_meet({to_start, to_start + bytes}, {from_start, from_start + bytes})) {
    const Storage apart = allocate(queue.context(), bytes);
    copy_bytes(queue, apart, 0, from, from_offset, bytes, done);
    return copy_bytes(queue, to, to_offset, apart, 0, bytes, done);
  }
  from.prepare(queue, Access::read);
  to.prepare(queue, Access::write);
  submit(queue, {"copy", bytes}, done, [&](cl_command_queue target, cl_event* event) {
    return clEnqueueCopyBuffer(target, from.root(), to.root(), from_start, to_start, bytes, 0, nullptr, event);
  });
  to.note_write({to_offset, to_offset + bytes});
}

}  // namespace cleat::detail
