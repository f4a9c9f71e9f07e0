// The heat equation on a square plate. Each rank has a band of rows, and trades its edge rows with its neighbours.
// Usage: mpirun -n 4 halo_heat [SIDE [STEPS]]
#include <utility>

#include "program.hpp"

using cleat::Array;
using cleat::Slice;

/// The given rows of a plate that has a warm disc off centre, and around them a cold border or room for a halo.
Array<float> initial_plate(const cleat::Queue& queue, std::int64_t side, Share rows) {
  const auto position = (cleat::arange<float>(queue, side) + 0.5F) / side;
  const auto x = position - 0.4F, y = (position - 0.45F)(Slice(rows.begin, rows.end), cleat::newaxis);
  Array<float> plate = cleat::zeros<float>(queue, {rows.size() + 2, side + 2});
  plate(Slice(1, -1), Slice(1, -1)).assign(cleat::maximum(1 - 8 * (x * x + y * y), 0));
  return plate;
}

/// `above` and `below` are the neighbouring ranks, or MPI_PROC_NULL. Returns the plate without its border.
Array<float> simulate(Array<float> u, std::int64_t steps, int above, int below) {
  const Slice middle(1, -1), before(0, -2), after(2, {});
  Array<float> next = u.copy();
  for (std::int64_t step = 0; step < steps; ++step) {
    cleat::mpi::sendrecv(u(1), above, u(-1), below, MPI_COMM_WORLD);
    cleat::mpi::sendrecv(u(-2), below, u(0), above, MPI_COMM_WORLD);
    next(middle, middle)
        .assign(0.2F *
                (u(middle, middle) + u(before, middle) + u(after, middle) + u(middle, before) + u(middle, after)));
    std::swap(u, next);
  }
  return u(middle, middle);
}

bool run(Process me, const std::vector<std::int64_t>& sizes) {
  const std::int64_t side = sizes[0], steps = sizes[1];
  const cleat::Queue queue(cleat::mpi::create_context(MPI_COMM_WORLD));
  const Share rows(side, me.rank, me.ranks);
  const Array<float> band = simulate(initial_plate(queue, side, rows), steps, me.rank > 0 ? me.rank - 1 : MPI_PROC_NULL,
                                     me.rank + 1 < me.ranks ? me.rank + 1 : MPI_PROC_NULL);
  const Array<float> heat = cleat::sum(band);
  cleat::mpi::allreduce(heat, MPI_SUM, MPI_COMM_WORLD);

  // As a check, each rank also does the whole plate alone.
  const Array<float> whole =
      simulate(initial_plate(queue, side, Share(side, 0, 1)), steps, MPI_PROC_NULL, MPI_PROC_NULL);
  const Array<float> differences = cleat::max(cleat::abs(band - whole(Slice(rows.begin, rows.end))));
  const float difference = cleat::max(cleat::mpi::allgather(differences, MPI_COMM_WORLD)).item();
  if (me.rank == 0)
    std::printf(
        "%lld steps of a plate of side %lld on %d ranks (rank 0: %s)\nTotal heat %.6g\n"
        "Largest difference from one device: %g\n",
        static_cast<long long>(steps), static_cast<long long>(side), me.ranks, queue.device().name().c_str(),
        heat.item(), difference);
  return difference <= 1e-5F;
}

int main(int argc, char** argv) { return run_program(argc, argv, "halo_heat [SIDE [STEPS]]", {512, 500}, run); }
