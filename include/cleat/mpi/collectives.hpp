// Collective operations on arrays. Every rank of the communicator makes the same call, with the same type and shape,
// and either all of them return or all of them throw. They block, while work on the device's other queues goes on.
#pragma once

#include <cleat/mpi/operators.hpp>
#include <cleat/mpi/relay.hpp>

#include <optional>

namespace cleat {
namespace detail {

/// The ranks of a collective call on `x`. If it has no value, that takes the place of this rank's part in the call.
template <class A>
Ranks ranks_for(const A& x, MPI_Comm comm, std::string_view operation) {
  const Ranks ranks(comm, operation);
  Report report;
  report.attempt([&] { Inside::of(x); });
  if (report.failed()) agree(ranks, report);
  return ranks;
}

inline void allreduce_view(const View& x, MPI_Op op, const Ranks& ranks) {
  const MpiOperator reduction = mpi_operator(op, x.dtype);
  const bool is_df64 = x.dtype.kind == Kind::extended;
  View values = x;
  std::optional<FaithfulOperator> faithful;
  run_collective(
      ranks, cat({"allreduce with ", reduction.name, " on ", describe_elements(x.dtype, x.shape)}),
      [&](Relay& relay) {
        if (!reduction.is_defined)
          refuse({"mpi::allreduce: ", reduction.name, " is not defined on ", describe(x.dtype)});
        if (ranks.count == 1) return;
        if (is_narrow(x.dtype)) values = converted(x, computed_type(x.dtype));
        faithful.emplace(op, values.dtype);
        relay.send_and_receive(values);
      },
      [&](const Relay::Chunk& chunk) {
        const int count = chunk.out_bytes / static_cast<int>(values.dtype.size / values.dtype.lanes);
        if (is_df64) convert_in_place<df64, double>(chunk.out, chunk.out_bytes);
        check_mpi(MPI_Allreduce(chunk.out, chunk.in, count, mpi_datatype(values.dtype), faithful->get(), ranks.comm),
                  "MPI_Allreduce");
        if (is_df64) convert_in_place<double, df64>(chunk.in, chunk.in_bytes);
      });
  if (values.dtype != x.dtype) copy(x, values);
}

inline void broadcast_view(const View& x, int root, const Ranks& ranks) {
  const bool is_root = ranks.rank == root;
  run_collective(
      ranks, cat({"broadcast from rank ", root, " on ", describe_elements(x.dtype, x.shape)}),
      [&](Relay& relay) {
        if (!ranks.has(root)) refuse({"mpi::broadcast: the root ", root, " is not among the ", ranks.count, " ranks"});
        if (!is_root) relay.receive(x);
        if (is_root && ranks.count > 1) relay.send(x);
      },
      [&](const Relay::Chunk& chunk) {
        check_mpi(
            MPI_Bcast(is_root ? chunk.out : chunk.in, chunk.out_bytes + chunk.in_bytes, MPI_BYTE, root, ranks.comm),
            "MPI_Bcast");
      });
}

/// `evaluate()` gives the view, and is called where a failure reaches the other ranks.
template <class Evaluate>
View allgather_view(DType type, const Shape& shape, const Evaluate& evaluate, const Ranks& ranks) {
  std::optional<View> gathered;
  run_collective(
      ranks, cat({"allgather on ", describe_elements(type, shape)}),
      [&](Relay& relay) {
        const View x = evaluate();
        Shape stacked{ranks.count};
        for (const std::int64_t extent : shape) stacked.push_back(extent);
        gathered = allocate_view(x.queue, type, stacked);
        relay.send(x);
        relay.receive(*gathered, static_cast<size_t>(ranks.count));
      },
      [&](const Relay::Chunk& chunk) {
        check_mpi(MPI_Allgather(chunk.out, chunk.out_bytes, MPI_BYTE, chunk.in, chunk.in_bytes, MPI_BYTE, ranks.comm),
                  "MPI_Allgather");
      });
  return *gathered;
}

}  // namespace detail

namespace mpi {

/// Replaces each element of `x`, on every rank, by its reduction over the ranks.
template <class T>
void allreduce(const Array<T>& x, MPI_Op op, MPI_Comm comm) {
  static_assert(detail::dtype_of<T>().kind != detail::Kind::opaque, "cleat: MPI reduces numbers, not structs");
  const detail::Ranks ranks = detail::ranks_for(x, comm, "mpi::allreduce");
  detail::allreduce_view(detail::view_of(x), op, ranks);
}

/// Replaces `x`, on every rank, by that of `root`.
template <class T>
void broadcast(const Array<T>& x, int root, MPI_Comm comm) {
  const detail::Ranks ranks = detail::ranks_for(x, comm, "mpi::broadcast");
  detail::broadcast_view(detail::view_of(x), root, ranks);
}

/// A new array with one more axis in front, along which stand the `x` of all the ranks in order.
template <class A, detail::if_array_like<A> = 0>
Array<typename A::value_type> allgather(const A& x, MPI_Comm comm) {
  using T = typename A::value_type;
  const detail::Ranks ranks = detail::ranks_for(x, comm, "mpi::allgather");
  return detail::array_of<T>(detail::allgather_view(
      detail::dtype_of<T>(), x.shape(), [&] { return detail::view_of(x); }, ranks));
}

}  // namespace mpi
}  // namespace cleat
