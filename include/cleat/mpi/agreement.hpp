// Turns one rank's failure, or a difference between ranks, into an error on all of them. Otherwise the rest would hang.
#pragma once

// The C++ bindings left the MPI standard in version 3, and need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <cleat/base/error.hpp>
#include <cleat/base/hash.hpp>
#include <cleat/core/view.hpp>

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace cleat::detail {

/// MPI aborts by default, so this throws only for a communicator that is set to return errors.
inline void check_mpi(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(cat({call, " failed: ", text}), CL_INVALID_OPERATION);
}

/// Waits for ranks that may be late. MPI would spin, and take the core from a CPU device that is still working. Each
/// nap is a small share of the time waited so far, so it adds little.
inline void await_ranks(MPI_Request* requests, int count) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  for (int done = 0;;) {
    check_mpi(MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE), "MPI_Testall");
    if (done != 0) return;
    const auto waited = duration_cast<microseconds>(steady_clock::now() - start);
    if (waited > microseconds(200)) std::this_thread::sleep_for(std::min(waited / 16, microseconds(500)));
  }
}

struct Ranks {
  Ranks(MPI_Comm communicator, std::string_view operation) : comm(communicator) {
    int started = 0, ended = 0, is_inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started == 0 || ended != 0) refuse({operation, " must be called between MPI_Init and MPI_Finalize"});
    if (comm == MPI_COMM_NULL) refuse({operation, " was given MPI_COMM_NULL"});
    check_mpi(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
    if (is_inter != 0) refuse({operation, " takes no inter-communicator. Merge it with MPI_Intercomm_merge."});
    check_mpi(MPI_Comm_rank(comm, &rank), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(comm, &count), "MPI_Comm_size");
  }

  bool has(int other) const { return other >= 0 && other < count; }

  MPI_Comm comm;
  int rank = 0, count = 1;
};

/// What a rank is about to do, or else why it cannot. It travels as plain bytes.
class Report {
 public:
  explicit Report(std::string_view intent = {}) { set_text(intent); }

  bool failed() const { return failure_ != Failure::none; }
  std::string_view text() const { return text_; }

  /// Runs `step` unless there has been a failure, and records any that it throws.
  template <class Step>
  void attempt(const Step& step) {
    if (failed()) return;
    try {
      step();
    } catch (const Error& error) {
      record(error);
    } catch (const std::exception& error) {
      record(Error(error.what(), CL_OUT_OF_HOST_MEMORY));
    }
  }

  /// Throws the failure of `rank` as an error of its own type.
  [[noreturn]] void raise(int rank) const {
    const std::string message = cat({"rank ", rank, ": ", text()});
    if (failure_ == Failure::invalid) throw InvalidArgument(message, code_);
    if (failure_ == Failure::no_device) throw DeviceNotFound(message, code_);
    if (failure_ == Failure::unsupported) throw Unsupported(message, code_);
    if (failure_ == Failure::memory) throw OutOfMemory(message, code_);
    throw Error(message, code_);
  }

 private:
  enum class Failure : std::int32_t { none, invalid, no_device, unsupported, memory, other };

  void set_text(std::string_view text) { text_[text.copy(text_, sizeof text_ - 1)] = '\0'; }

  void record(const Error& error) {
    failure_ = dynamic_cast<const InvalidArgument*>(&error)  ? Failure::invalid
               : dynamic_cast<const DeviceNotFound*>(&error) ? Failure::no_device
               : dynamic_cast<const Unsupported*>(&error)    ? Failure::unsupported
               : dynamic_cast<const OutOfMemory*>(&error)    ? Failure::memory
                                                             : Failure::other;
    code_ = error.code();
    set_text(std::string_view(error.what()).substr(std::strlen("cleat: ")));
  }

  Failure failure_ = Failure::none;
  cl_int code_ = CL_SUCCESS;
  char text_[1016] = {};
};

inline std::string describe_elements(DType type, const Shape& shape) {
  return cat({describe(type), " of shape ", to_string(shape)});
}

/// Collective. Returns if no rank has failed and all have the same intent, and otherwise throws on every rank.
inline void agree(const Ranks& ranks, const Report& mine) {
  const std::uint64_t hash = std::strtoull(hash_of(mine.text()).c_str(), nullptr, 16);
  // The largest hash and the largest complement are each other's complement only if all the hashes are equal.
  std::uint64_t largest[] = {hash, ~hash, mine.failed() ? 1U : 0U};
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, largest, 3, MPI_UINT64_T, MPI_MAX, ranks.comm, &request), "MPI_Iallreduce");
  await_ranks(&request, 1);
  if (largest[0] == ~largest[1] && largest[2] == 0) return;

  std::vector<Report> reports(static_cast<size_t>(ranks.count));
  check_mpi(MPI_Allgather(&mine, sizeof mine, MPI_BYTE, reports.data(), sizeof mine, MPI_BYTE, ranks.comm),
            "MPI_Allgather");
  for (size_t rank = 0; rank < reports.size(); ++rank)
    if (reports[rank].failed()) reports[rank].raise(static_cast<int>(rank));
  for (size_t rank = 1; rank < reports.size(); ++rank)
    if (reports[rank].text() != reports[0].text())
      refuse({"the ranks must make the same call, but rank 0 calls ", reports[0].text(), ", and rank ", rank, " calls ",
              reports[rank].text()});
}

}  // namespace cleat::detail
