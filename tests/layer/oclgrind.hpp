// Works round two faults in how Oclgrind tracks uninitialised global memory, which both report values that were
// written. Local and private memory, and buffers that only kernels write, are still tracked byte by byte.
#pragma once

#include <CL/cl_layer.h>

namespace test_layer {

inline void mend_oclgrind(cl_icd_dispatch& table) {
  static const cl_icd_dispatch next = table;

  // A new buffer inherits the record, and the size, of the released one whose place it takes. So none is released.
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
    cl_mem buffer = next.clCreateBuffer(context, flags, bytes, host, status);
    if (buffer != nullptr) next.clRetainMemObject(buffer);
    return buffer;
  };

  // A write by the host shrinks the record to its own size, and the rest is uninitialised for ever. Mapping the whole
  // buffer for writing restores it.
  static constexpr auto then_restore = [](cl_int status, cl_command_queue queue, cl_mem buffer, cl_event* event) {
    if (status != CL_SUCCESS) return status;
    cl_mem parent = nullptr;
    next.clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, nullptr);
    cl_mem whole = parent != nullptr ? parent : buffer;
    size_t bytes = 0;
    next.clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
    void* mapped =
        next.clEnqueueMapBuffer(queue, whole, CL_FALSE, CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &status);
    return status != CL_SUCCESS ? status : next.clEnqueueUnmapMemObject(queue, whole, mapped, 0, nullptr, event);
  };
  table.clEnqueueWriteBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                                  const void* host, cl_uint waits, const cl_event* events, cl_event* event) {
    cl_int status = next.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, host, waits, events, nullptr);
    status = then_restore(status, queue, buffer, event);
    return status == CL_SUCCESS && blocking != CL_FALSE ? next.clFinish(queue) : status;
  };
  table.clEnqueueFillBuffer = [](cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_bytes,
                                 size_t offset, size_t bytes, cl_uint waits, const cl_event* events, cl_event* event) {
    return then_restore(
        next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset, bytes, waits, events, nullptr), queue,
        buffer, event);
  };
  table.clEnqueueCopyBuffer = [](cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                                 size_t bytes, cl_uint waits, const cl_event* events, cl_event* event) {
    return then_restore(
        next.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes, waits, events, nullptr), queue, to,
        event);
  };
  table.clEnqueueUnmapMemObject = [](cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint waits,
                                     const cl_event* events, cl_event* event) {
    return then_restore(next.clEnqueueUnmapMemObject(queue, buffer, mapped, waits, events, nullptr), queue, buffer,
                        event);
  };
}

}  // namespace test_layer
