// C = A B by SUMMA. The ranks form a grid, and each holds one block of each matrix. For each panel of the inner
// dimension, its owners broadcast it along the grid's rows and columns, and every rank adds one product to its block.
// Usage: mpirun -n 4 summa [SIZE]
#include <algorithm>
#include <cmath>

#include "program.hpp"

using cleat::Array;
using cleat::Slice;

constexpr std::int64_t panel_width = 512;

/// A rank's place along one side of the grid, with the ranks that differ from it only there.
struct Line {
  int place, length;
  MPI_Comm comm = MPI_COMM_NULL;

  Share share(std::int64_t n) const { return {n, place, length}; }
  int owner(std::int64_t n, std::int64_t index) const { return static_cast<int>(((index + 1) * length - 1) / n); }
};

/// A block of a matrix whose elements depend only on the seed and their position, so that any rank can make any block.
Array<float> block_of(const cleat::Queue& queue, unsigned seed, Share rows, Share columns) {
  Array<float> block = cleat::empty<float>(queue, {rows.size(), columns.size()});
  cleat::ElementwiseKernel(queue.context(), "float *x, uint seed, uint top, uint left, uint width",
                           "uint h = (top + i / width) * 0x9E3779B1u + (left + i % width) * 0x85EBCA77u + seed;\n"
                           "h = (h ^ h >> 15) * 0x2C1B3C6Du;\n"
                           "x[i] = (int)(h ^ h >> 13) * 0x1p-31f;")(block, seed, rows.begin, columns.begin,
                                                                    columns.size());
  return block;
}

/// The steps take turns on two queues, each with its own panels. A broadcast then waits only for the product before
/// last, and runs while the last one does. cleat orders the two queues' writes to `c`.
void summa(const cleat::Queue (&queues)[2], const Array<float>& a, const Array<float>& b, const Array<float>& c,
           std::int64_t n, const Line& down, const Line& across) {
  const std::int64_t rows = c.shape()[0], columns = c.shape()[1];
  const Array<float> room[] = {cleat::empty<float>(queues[0], {(rows + columns) * panel_width}),
                               cleat::empty<float>(queues[1], {(rows + columns) * panel_width})};
  for (std::int64_t k = 0, step = 0; k < n; ++step) {
    const int a_owner = across.owner(n, k), b_owner = down.owner(n, k);
    const Share in_a(n, a_owner, across.length), in_b(n, b_owner, down.length);
    const std::int64_t width = std::min({panel_width, in_a.end - k, in_b.end - k});
    const cleat::Queue& queue = queues[step % 2];
    const auto panel = [&](const Line& line, int owner, const Array<float>& own_part, Array<float> space) {
      if (line.length == 1) return own_part;
      if (line.place == owner && own_part.is_contiguous()) {
        space = own_part.with_queue(queue);
      } else if (line.place == owner) {
        space.assign(own_part);
      }
      cleat::mpi::broadcast(space, owner, line.comm);
      return space;
    };
    const Array<float> a_panel = panel(across, a_owner, a(cleat::all, Slice(k - in_a.begin, k - in_a.begin + width)),
                                       room[step % 2](Slice(0, rows * width)).reshape({rows, width}));
    const Array<float> b_panel = panel(down, b_owner, b(Slice(k - in_b.begin, k - in_b.begin + width)),
                                       room[step % 2](Slice(-width * columns, {})).reshape({width, columns}));
    cleat::gemm(1.F, a_panel.with_queue(queue), b_panel.with_queue(queue), k == 0 ? 0.F : 1.F, c.with_queue(queue));
    queue.flush();
    k += width;
  }
  for (const cleat::Queue& queue : queues) queue.finish();
}

/// Compares with products that this device does alone, a tile at a time so that it still holds no whole matrix.
Array<float> largest_difference(const Array<float>& c, std::int64_t n, Share rows, Share columns) {
  constexpr int tiles = 4;
  const cleat::Queue& queue = c.queue();
  Array<float> largest = cleat::zeros<float>(queue, {});
  for (int tile = 0; tile < tiles * tiles; ++tile) {
    const Share i(rows.size(), tile / tiles, tiles), j(columns.size(), tile % tiles, tiles);
    if (i.size() == 0 || j.size() == 0) continue;
    const Array<float> found = c(Slice(i.begin, i.end), Slice(j.begin, j.end));
    const Array<float> expected = cleat::matmul(block_of(queue, 1, i.shifted(rows.begin), Share(n, 0, 1)),
                                                block_of(queue, 2, Share(n, 0, 1), j.shifted(columns.begin)));
    largest = cleat::maximum(largest, cleat::max(cleat::abs(found - expected)));
  }
  return largest;
}

bool run(Process me, const std::vector<std::int64_t>& sizes) {
  const std::int64_t n = sizes[0];
  const cleat::Context ctx = cleat::mpi::create_context(MPI_COMM_WORLD);
  const cleat::Queue queues[] = {cleat::Queue(ctx), cleat::Queue(ctx)};
  int grid[2] = {0, 0};
  MPI_Dims_create(me.ranks, 2, grid);
  Line down{me.rank / grid[1], grid[0]}, across{me.rank % grid[1], grid[1]};
  MPI_Comm_split(MPI_COMM_WORLD, across.place, down.place, &down.comm);
  MPI_Comm_split(MPI_COMM_WORLD, down.place, across.place, &across.comm);

  const Share rows = down.share(n), columns = across.share(n);
  const Array<float> a = block_of(queues[0], 1, rows, columns), b = block_of(queues[0], 2, rows, columns);
  const Array<float> c = cleat::empty<float>(queues[0], a.shape());
  std::vector<double> seconds(8);
  for (double& time : seconds) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    summa(queues, a, b, c, n, down, across);
    MPI_Barrier(MPI_COMM_WORLD);
    time = MPI_Wtime() - start;
  }
  std::sort(seconds.begin() + 1, seconds.end());  // the first run also compiled the kernels
  MPI_Comm_free(&down.comm);
  MPI_Comm_free(&across.comm);

  const Array<float> differences = cleat::mpi::allgather(largest_difference(c, n, rows, columns), MPI_COMM_WORLD);
  const double difference = cleat::max(differences).item(), size = static_cast<double>(n);
  if (me.rank == 0)
    std::printf(
        "SUMMA of size %.0f on %d x %d ranks (rank 0: %s)\nEach holds blocks of about %lld x %lld\n"
        "Median of 7 runs: %.4f s, %.1f GFLOP/s\nLargest difference from one device: %.3g\n",
        size, grid[0], grid[1], ctx.device().name().c_str(), static_cast<long long>(rows.size()),
        static_cast<long long>(columns.size()), seconds[4], 2e-9 * std::pow(size, 3) / seconds[4], difference);
  return difference <= 2e-7 * size;  // both sums round, in different orders
}

int main(int argc, char** argv) { return run_program(argc, argv, "summa [SIZE]", {2048}, run); }
