// Plans for a device that need not exist, which show the kernels that would be built.
#pragma once

#include <cleat/tile/language/analysis.hpp>
#include <cleat/tile/language/parser.hpp>
#include <cleat/tile/subscripts/contractions.hpp>

#include <cleat/graph/plan/planner.hpp>

#include <string>
#include <vector>

namespace tile_plans {

namespace detail = cleat::detail;

inline detail::Target imagined_target(bool cpu) {
  detail::DeviceInfo info;
  info.type = cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
  info.native_float_width = cpu ? 16 : 1;
  info.compute_units = cpu ? 4 : 20;
  info.max_group_size = 256;
  info.local_memory = 32768;
  info.max_allocation = UINT64_MAX;
  return detail::target_of(info, detail::traits_of(info));
}

struct Planned : detail::Plan {
  std::vector<std::string> kernels;  // that differ, in no order
};

/// The plan of `form(inputs)`, for contiguous inputs of floats.
template <class Form>
Planned planned(const std::vector<detail::tile::Ints>& shapes, const detail::Target& target, const Form& form) {
  detail::PlanRequest request;
  for (const cleat::Shape shape : shapes) {
    request.inputs.push_back(detail::input_node(detail::float_type, shape, nullptr, 0));
    request.placements.push_back(detail::canonical(detail::row_major(shape)));
  }
  request.outputs = form(request.inputs);
  detail::Builder builder(target);
  detail::Plan plan = detail::Planner(request, builder).plan();
  return {std::move(plan), builder.missing_texts()};
}

inline Planned plan_of(std::string_view source, const std::vector<detail::tile::Ints>& shapes,
                       const detail::Target& target = imagined_target(false)) {
  const detail::tile::Syntax syntax = detail::tile::parse(source);
  return planned(shapes, target,
                 [&](const auto& inputs) { return detail::tile::analyse(syntax, inputs, detail::float_type); });
}

}  // namespace tile_plans
