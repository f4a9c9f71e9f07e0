// Shares out a node's devices among its ranks.
#pragma once

#include <cleat/device/choose.hpp>
#include <cleat/mpi/agreement.hpp>
#include <cleat/runtime/context.hpp>

#include <optional>
#include <vector>

namespace cleat {
namespace detail {

/// The devices that a selector lists, or else the best one and its peers: those of its platform and class that the
/// selector would take as well. A slower kind of device would hold back every rank.
inline DeviceList devices_to_share(const Machine& machine, const Config& config, const Choice& choice) {
  if (choice.devices.size() > 1) return choice.devices;
  const DeviceInfo& best = *choice.devices.front();
  DeviceList shared;
  for (const DeviceInfo* device : offered(machine, best.platform_index)) {
    Machine alone = machine;
    alone.devices = {device};
    alone.visible.reset();
    const bool is_selected =
        choice.by != Choice::By::selector || !select_devices(alone, *config.device).devices.empty();
    if (device == &best || (is_selected && class_of(*device).rank == class_of(best).rank)) shared.push_back(device);
  }
  return shared;
}

inline size_t rank_on_node(const Ranks& ranks) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(ranks.comm, MPI_COMM_TYPE_SHARED, ranks.rank, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  int rank = 0;
  MPI_Comm_rank(node, &rank);
  MPI_Comm_free(&node);
  return static_cast<size_t>(rank);
}

}  // namespace detail

namespace mpi {

/// Collective. A context on one device: the ranks of a node take the devices that qualify in turn. It never prompts,
/// and if any rank has no device, all of them throw.
inline Context create_context(MPI_Comm comm, const Config& config = {}) {
  const detail::Ranks ranks(comm, "mpi::create_context");
  const size_t turn = detail::rank_on_node(ranks);
  std::optional<Context> context;
  detail::Report report("create_context");
  report.attempt([&] {
    const detail::Settings settings = detail::load_settings(config);
    const std::vector<Device> listed = detail::all_devices();
    detail::Machine machine = detail::describe_machine(listed);
    const detail::Choice choice = detail::choose(machine, settings, nullptr);
    const std::vector<Device> shared =
        detail::devices_among(listed, detail::devices_to_share(machine, settings.config, choice));
    context.emplace(shared[turn % shared.size()], config);
    detail::log_line(choice.by == detail::Choice::By::soft_placement ? detail::LogLevel::warn : detail::LogLevel::info,
                     {"rank ", ranks.rank, " is using '", context->device().id(), "', one of ", shared.size(),
                      " like the first choice, made because ", choice.reason});
  });
  detail::agree(ranks, report);
  return *context;
}

}  // namespace mpi
}  // namespace cleat
