// The exchange of arrays between neighbours.
#pragma once

#include <cleat/mpi/relay.hpp>

#include <string>

namespace cleat {
namespace detail {

/// A rank's two links in a sendrecv. Either may be MPI_PROC_NULL.
struct Neighbours {
  Ranks ranks;
  int destination, source, tag;

  /// Sends `mine` one way round, and returns what arrives: a copy of `expected` if there is no sender.
  Report pass(const Report& mine, int to, int from, const Report& expected) const {
    Report theirs = expected;
    MPI_Request requests[2];
    check_mpi(MPI_Irecv(&theirs, sizeof theirs, MPI_BYTE, from, tag, ranks.comm, &requests[0]), "MPI_Irecv");
    check_mpi(MPI_Isend(&mine, sizeof mine, MPI_BYTE, to, tag, ranks.comm, &requests[1]), "MPI_Isend");
    await_ranks(requests, 2);
    return theirs;
  }
};

inline bool is_sound_link(const Report& sender, const Report& receiver) {
  return !sender.failed() && !receiver.failed() && sender.text() == receiver.text();
}

inline void require_sound_link(const Report& sender, int from, const Report& receiver, int to) {
  if (sender.failed()) sender.raise(from);
  if (receiver.failed()) receiver.raise(to);
  if (sender.text() != receiver.text())
    refuse({"mpi::sendrecv: rank ", from, " sends ", sender.text(), ", and rank ", to, " expects ", receiver.text()});
}

/// Both ends of a link judge it from the same two reports. A sound link is served even by a rank whose other link is
/// not, so that no third rank is left waiting.
template <class A, class T>
void exchange_arrays(const A& send, const Array<T>& receive, Neighbours links) {
  const int me = links.ranks.rank;
  Report status, offer, wish;
  for (int* peer : {&links.destination, &links.source}) {
    if (*peer == MPI_PROC_NULL || links.ranks.has(*peer)) continue;
    status.attempt([&] { refuse({"mpi::sendrecv: ", *peer, " is not among the ", links.ranks.count, " ranks"}); });
    *peer = MPI_PROC_NULL;
  }
  Relay relay;
  status.attempt([&] {
    const View& into = view_of(receive);
    offer = Report(describe_elements(dtype_of<typename A::value_type>(), send.shape()));
    wish = Report(describe_elements(into.dtype, into.shape));
    if (links.destination != MPI_PROC_NULL) {
      const View& from = view_of(send);
      relay.send(may_overlap(from, into) ? copy_of(from) : from);
    }
    if (links.source != MPI_PROC_NULL) relay.receive(into);
    relay.fetch_first_chunk();
  });
  if (status.failed()) offer = wish = status;
  const Report source_offer = links.pass(offer, links.destination, links.source, wish);
  const Report destination_wish = links.pass(wish, links.source, links.destination, offer);

  const bool sends = is_sound_link(offer, destination_wish), receives = is_sound_link(source_offer, wish);
  if (!sends) relay.cancel_send();
  if (!receives) relay.cancel_receive();
  relay.run(
      status,
      [&](const Relay::Chunk& chunk) {
        check_mpi(MPI_Sendrecv(chunk.out, chunk.out_bytes, MPI_BYTE,
                               chunk.out_bytes > 0 ? links.destination : MPI_PROC_NULL, links.tag, chunk.in,
                               chunk.in_bytes, MPI_BYTE, chunk.in_bytes > 0 ? links.source : MPI_PROC_NULL, links.tag,
                               links.ranks.comm, MPI_STATUS_IGNORE),
                  "MPI_Sendrecv");
      },
      sends && receives);
  const Report source_status = links.pass(status, links.destination, links.source, Report());
  require_sound_link(offer, me, destination_wish, links.destination);
  require_sound_link(source_offer, links.source, wish, me);
  if (status.failed()) status.raise(me);
  if (source_status.failed()) source_status.raise(links.source);
}

}  // namespace detail

namespace mpi {

/// Sends `send` to `destination` while it fills `receive` from `source`. Either rank may be MPI_PROC_NULL, and the
/// arrays may overlap. If the two ends of a link differ in type or shape, both throw. Its messages bear `tag`, which
/// the program's own pending messages between these ranks must not match.
template <class A, class T, detail::if_array_like<A> = 0>
void sendrecv(const A& send, int destination, const Array<T>& receive, int source, MPI_Comm comm, int tag = 32767) {
  detail::exchange_arrays(send, receive, {detail::Ranks(comm, "mpi::sendrecv"), destination, source, tag});
}

}  // namespace mpi
}  // namespace cleat
