// The exceptions that cleat throws, and the check of an OpenCL status.
#pragma once

#include <cleat/base/opencl.hpp>
#include <cleat/base/text.hpp>

#include <stdexcept>
#include <string>

namespace cleat {

/// The base of all that cleat throws.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, cl_int code) : std::runtime_error("cleat: " + message), code_(code) {}
  /// The OpenCL status that the driver gave, or the one nearest in meaning.
  cl_int code() const noexcept { return code_; }

 private:
  cl_int code_;
};

/// The call was refused, and has changed nothing.
class InvalidArgument : public Error {
 public:
  explicit InvalidArgument(const std::string& message, cl_int code = CL_INVALID_VALUE) : Error(message, code) {}
};

/// No device exists, or none matches the selector.
class DeviceNotFound : public Error {
 public:
  explicit DeviceNotFound(const std::string& message, cl_int code = CL_DEVICE_NOT_FOUND) : Error(message, code) {}
};

/// The device lacks a capability that the call needs.
class Unsupported : public Error {
 public:
  explicit Unsupported(const std::string& message, cl_int code = CL_INVALID_OPERATION) : Error(message, code) {}
};

/// An allocation does not fit the device, or the context's cap.
class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message, cl_int code = CL_MEM_OBJECT_ALLOCATION_FAILURE)
      : Error(message, code) {}
};

/// A program does not compile.
class BuildError : public Error {
 public:
  BuildError(const std::string& message, const std::string& log, cl_int code = CL_BUILD_PROGRAM_FAILURE)
      : Error(detail::cat({message, "\n", log}), code), log_(log) {}
  /// The compiler's output, which `what()` also holds.
  std::string log() const { return log_.what(); }

 private:
  std::runtime_error log_;  // a string that is copied without throwing
};

namespace detail {

/// Throws an error of type `E` whose message is the pieces joined.
template <class E>
[[noreturn]] void fail(std::initializer_list<Piece> message) {
  throw E(cat(message));
}

/// Throws `InvalidArgument`.
[[noreturn]] CLEAT_API void refuse(std::initializer_list<Piece> message);

inline const char* status_name(cl_int status) {
#define CLEAT_STATUS(name) \
  case name:               \
    return #name
  switch (status) {
    CLEAT_STATUS(CL_DEVICE_NOT_FOUND);
    CLEAT_STATUS(CL_DEVICE_NOT_AVAILABLE);
    CLEAT_STATUS(CL_COMPILER_NOT_AVAILABLE);
    CLEAT_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CLEAT_STATUS(CL_OUT_OF_RESOURCES);
    CLEAT_STATUS(CL_OUT_OF_HOST_MEMORY);
    CLEAT_STATUS(CL_PROFILING_INFO_NOT_AVAILABLE);
    CLEAT_STATUS(CL_MEM_COPY_OVERLAP);
    CLEAT_STATUS(CL_BUILD_PROGRAM_FAILURE);
    CLEAT_STATUS(CL_MAP_FAILURE);
    CLEAT_STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    CLEAT_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CLEAT_STATUS(CL_INVALID_VALUE);
    CLEAT_STATUS(CL_INVALID_PLATFORM);
    CLEAT_STATUS(CL_INVALID_DEVICE);
    CLEAT_STATUS(CL_INVALID_CONTEXT);
    CLEAT_STATUS(CL_INVALID_QUEUE_PROPERTIES);
    CLEAT_STATUS(CL_INVALID_COMMAND_QUEUE);
    CLEAT_STATUS(CL_INVALID_MEM_OBJECT);
    CLEAT_STATUS(CL_INVALID_BINARY);
    CLEAT_STATUS(CL_INVALID_BUILD_OPTIONS);
    CLEAT_STATUS(CL_INVALID_PROGRAM);
    CLEAT_STATUS(CL_INVALID_PROGRAM_EXECUTABLE);
    CLEAT_STATUS(CL_INVALID_KERNEL_NAME);
    CLEAT_STATUS(CL_INVALID_KERNEL);
    CLEAT_STATUS(CL_INVALID_ARG_INDEX);
    CLEAT_STATUS(CL_INVALID_ARG_VALUE);
    CLEAT_STATUS(CL_INVALID_ARG_SIZE);
    CLEAT_STATUS(CL_INVALID_KERNEL_ARGS);
    CLEAT_STATUS(CL_INVALID_WORK_DIMENSION);
    CLEAT_STATUS(CL_INVALID_WORK_GROUP_SIZE);
    CLEAT_STATUS(CL_INVALID_WORK_ITEM_SIZE);
    CLEAT_STATUS(CL_INVALID_EVENT_WAIT_LIST);
    CLEAT_STATUS(CL_INVALID_EVENT);
    CLEAT_STATUS(CL_INVALID_OPERATION);
    CLEAT_STATUS(CL_INVALID_BUFFER_SIZE);
    CLEAT_STATUS(CL_INVALID_GLOBAL_WORK_SIZE);
    default:
      return "an error of the driver's own";
  }
#undef CLEAT_STATUS
}

inline bool means_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

[[noreturn]] CLEAT_API void throw_status(cl_int status, std::string_view operation);

/// Throws unless `status`, which `operation` returned, is success.
inline void check(cl_int status, std::string_view operation) {
  if (status != CL_SUCCESS) throw_status(status, operation);
}

#if CLEAT_DEFINES_API
CLEAT_API void refuse(std::initializer_list<Piece> message) { fail<InvalidArgument>(message); }

CLEAT_API void throw_status(cl_int status, std::string_view operation) {
  const std::string message = cat({operation, " failed with ", status_name(status), " (", status, ")"});
  if (means_out_of_memory(status)) throw OutOfMemory(message, status);
  throw Error(message, status);
}
#endif

}  // namespace detail
}  // namespace cleat
