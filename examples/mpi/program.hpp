// What the MPI examples share: starting and stopping, sizes from the command line, and splitting a range.
#pragma once

#include <cleat/mpi.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

/// One of `parts` nearly equal pieces of `[0, size)`.
struct Share {
  Share(std::int64_t size, int part, int parts) : begin(size * part / parts), end(size * (part + 1) / parts) {}
  std::int64_t size() const { return end - begin; }
  Share shifted(std::int64_t by) const {
    Share moved = *this;
    moved.begin += by;
    moved.end += by;
    return moved;
  }
  std::int64_t begin, end;
};

struct Process {
  int rank = 0, ranks = 1;
};

/// Runs `run(process, sizes)` under MPI, where the command line may replace the default `sizes`. Each must be at least
/// the number of ranks. `run` says whether the result was right.
template <class Run>
int run_program(int argc, char** argv, const char* usage, std::vector<std::int64_t> sizes, const Run& run) {
  MPI_Init(&argc, &argv);
  Process process;
  MPI_Comm_rank(MPI_COMM_WORLD, &process.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &process.ranks);
  bool is_valid = static_cast<size_t>(argc) <= sizes.size() + 1;
  for (int k = 1; is_valid && k < argc; ++k) {
    char* rest = nullptr;
    const std::int64_t size = sizes[static_cast<size_t>(k - 1)] = std::strtoll(argv[k], &rest, 10);
    is_valid = *rest == '\0' && size >= process.ranks && size <= INT32_MAX;
  }
  int status = 2;
  if (!is_valid && process.rank == 0) std::fprintf(stderr, "usage: %s, each at least the number of ranks\n", usage);
  try {
    if (is_valid) status = run(process, sizes) ? 0 : 1;
  } catch (const cleat::Error& error) {
    // An error outside cleat::mpi is this rank's alone, and the others would wait for it.
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
  return status;
}
