// Draws from Philox, with its state on the host or on the device.
#pragma once

#include <cleat/base/scalar.hpp>
#include <cleat/kernels/index/axes.hpp>
#include <cleat/kernels/random/philox_kernel.hpp>
#include <cleat/kernels/random/state.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

namespace cleat::detail {

/// A plain value, which the functions below check and make. Their `operation` is for messages.
struct Distribution {
  const char* name;  // a macro of the kernel
  DType type, setting;
  size_t each;  // values from a block
  Argument start, scale, most;
};

/// Calls `make` with a zero of the type.
template <class Make>
Distribution real_distribution(DType type, std::string_view operation, const Make& make) {
  if (type != float_type && type != double_type)
    refuse({operation, " draws floats or doubles. For ", describe(type), ", cast those."});
  return type == float_type ? make(0.F) : make(0.0);
}

inline Distribution uniform_distribution(DType type, double low, double high, std::string_view operation) {
  return real_distribution(type, operation, [&](auto zero) -> Distribution {
    using T = decltype(zero);
    const auto start = static_cast<T>(low), end = static_cast<T>(high);
    if (!(start <= end) || !std::isfinite(end - start))
      refuse({operation, " from ", low, " to ", high, ": the range must be finite and not reversed"});
    return {"UNIFORM", type, type, 16 / sizeof(T), value(start), value(end - start), value(std::nextafter(end, start))};
  });
}

inline Distribution normal_distribution(DType type, double mean, double deviation, std::string_view operation) {
  if (!(deviation >= 0)) refuse({operation, ": the deviation must be 0 or more, and is ", deviation});
  return real_distribution(type, operation, [&](auto zero) -> Distribution {
    using T = decltype(zero);
    const auto centre = static_cast<T>(mean), scale = static_cast<T>(deviation);
    if (!std::isfinite(centre) || !std::isfinite(scale))
      refuse({operation, ": the mean ", mean, " and the deviation ", deviation, " must be finite in ", describe(type)});
    return {"NORMAL", type, type, 16 / sizeof(T), value(centre), value(scale), value(zero)};
  });
}

/// From `low` to below `high`, which are integers of any types.
inline Distribution integer_distribution(DType type, const Scalar& low, const Scalar& high,
                                         std::string_view operation) {
  if (!type.is_integer() || type.lanes != 1 || !is_whole(low.type) || !is_whole(high.type))
    refuse({operation, " of ", describe(type), " from ", describe(low), " to below ", describe(high),
            ": the type and both ends must be integers"});
  const bool starts_negative = low.real < 0, ends_negative = high.real < 0;
  if (starts_negative == ends_negative ? low.whole >= high.whole : ends_negative)
    refuse({operation, ": none is at least ", describe(low), " and below ", describe(high)});
  const Scalar last = high.real > 0 ? scalar_of(high.whole - 1) : scalar_of(static_cast<std::int64_t>(high.whole - 1));
  if (!holds(type, low) || !holds(type, last))
    refuse({operation, " from ", describe(low), " to below ", describe(high), " do not fit a ", describe(type)});
  const Argument count = value(high.whole - low.whole);
  return {"INTEGERS", type, ulong_type, type.size == 8 ? 1U : 2U, value(low.whole), count, count};
}

/// The generator's own 32-bit words.
inline Distribution word_distribution() {
  const Argument unused = value<cl_uint>(0);
  return {"RAW", unsigned_type(4), unsigned_type(4), 4, unused, unused, unused};
}

inline size_t philox_lanes(const Queue& queue) { return traits(queue.device()).style == Style::cpu ? 16 : 1; }

inline BuiltKernel& philox_kernel(const Queue& queue, const Distribution& distribution, bool state_is_on_device) {
  const DType type = distribution.type;
  const std::string options = cat({"-w -D", distribution.name, " -DEACH=", distribution.each,
                                   " -DLANES=", philox_lanes(queue), " -DSETTING=", cl_name(distribution.setting),
                                   " -DT=", cl_name(type.is_integer() ? unsigned_type(type.size) : type),
                                   state_is_on_device ? " -DSTATE_ON_DEVICE" : ""});
  return cached_kernel(queue, cat({"philox ", options}), [&] { return Source{philox_source, options}; });
}

inline Grid philox_grid(const Queue& queue, size_t blocks) {
  const size_t group = traits(queue.device()).group_size;
  return groups_of(ceil_div(blocks, group * philox_lanes(queue)), group);
}

/// Advances the state by the blocks that it uses.
inline View draw_view(HostRandomState& state, const Queue& queue, const Shape& shape, const Distribution& from) {
  if (is_tracing())
    refuse({"a Philox cannot be drawn from inside a compiled function, where its numbers would be the same at every ",
            "call. Pass a random_state as an input."});
  View out = allocate_view(queue, from.type, shape);
  if (out.size() == 0) return out;
  BuiltKernel& kernel = philox_kernel(queue, from, false);
  const size_t blocks = ceil_div(out.size(), from.each);
  launch(queue, kernel, philox_grid(queue, blocks),
         {writes(out.storage), value<cl_ulong>(out.size()), from.start, from.scale, from.most, value(state.seed),
          value(state.stream), value(state.position.fetch_add(blocks))});
  return out;
}

/// Of the values. The state is the seed, the stream and the position, as three `uint64_t`.
inline ArraySpec draw_spec(const ArraySpec& state, const Shape& shape, const Distribution& from) {
  if (state.dtype != ulong_type || state.shape != Shape{3})
    refuse({"a random state has the shape (3,) and elements of ulong, and this one has ", to_string(state.shape),
            " and ", describe(state.dtype), ". Make it with random_state."});
  check_extents(shape);
  check_countable(shape, "a random draw");
  return {shape, from.type};
}

struct Draw {
  View values, state;  // the second is for the next draw
};

inline Draw draw_view(const View& state, const Shape& shape, const Distribution& from) {
  draw_spec(spec_of(state), shape, from);
  const Queue& queue = state.queue;
  Draw out{allocate_view(queue, from.type, shape), allocate_view(queue, ulong_type, {3})};
  const size_t n = out.values.size();
  launch(queue, philox_kernel(queue, from, true), philox_grid(queue, std::max<size_t>(ceil_div(n, from.each), 1)),
         {writes(out.values.storage), value<cl_ulong>(n), from.start, from.scale, from.most, reads(state.storage),
          value(state.offset), value(state.strides[0]), writes(out.state.storage)});
  return out;
}

}  // namespace cleat::detail
