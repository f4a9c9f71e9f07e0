// Memory that a context holds without using it, so that no other process takes it.
#pragma once

#include <cleat/base/handle.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cleat::detail {

/// The pool hands blocks back to the driver just before it allocates, and claims them again when it frees.
/// Not synchronised: the pool locks.
class Reservation {
 public:
  /// `total` and `largest` are the context's cap and the device's limit on one buffer.
  void enable(cl_context context, cl_device_id device, std::uint64_t total, std::uint64_t largest) {
    constexpr std::uint64_t page = 4096, largest_to_fill = std::uint64_t{128} << 20;
    context_ = context;
    queue_ = create_command_queue(context, device, 0);
    block_bytes_ =
        static_cast<size_t>(std::max(page, std::min(std::min(total / 128, largest), largest_to_fill) / page * page));
    blocks_ = std::vector<Handle<cl_mem>>(static_cast<size_t>(total / block_bytes_));
  }

  bool enabled() const { return block_bytes_ != 0; }
  std::uint64_t bytes() const { return std::uint64_t{block_bytes_} * held_; }

  void shrink_to(std::uint64_t limit) {
    while (bytes() > limit) blocks_[--held_] = {};
  }

  /// Claims whole blocks up to `limit`, and returns the status of the first that fails.
  cl_int grow_to(std::uint64_t limit) noexcept {
    cl_int status = CL_SUCCESS;
    while (status == CL_SUCCESS && bytes() + block_bytes_ <= limit) {
      Handle<cl_mem> block(clCreateBuffer(context_, CL_MEM_READ_WRITE, block_bytes_, nullptr, &status));
      // Drivers, and the operating system under a CPU's, allocate only what is written to.
      const cl_uint pattern = 0x01010101;
      if (status == CL_SUCCESS)
        status = clEnqueueFillBuffer(queue_.get(), block.get(), &pattern, sizeof pattern, 0, block_bytes_, 0, nullptr,
                                     nullptr);
      if (status == CL_SUCCESS) status = clFinish(queue_.get());
      if (status == CL_SUCCESS) blocks_[held_++] = std::move(block);
    }
    return status;
  }

 private:
  cl_context context_ = nullptr;
  Handle<cl_command_queue> queue_;
  size_t block_bytes_ = 0, held_ = 0;
  std::vector<Handle<cl_mem>> blocks_;
};

}  // namespace cleat::detail
