// A formula with its target and its loops: what elementwise and reduction kernels have in common on the host.
#pragma once

#include <cleat/codegen/fusion.hpp>
#include <cleat/codegen/traversal.hpp>
#include <cleat/runtime/launch/launch.hpp>

#include <string>
#include <utility>
#include <vector>

namespace cleat::detail {

/// Operand 0 of the traversal is the target, and the formula's loads follow in order.
struct Statement {
  Statement(const View& into, const Formula& steps, const Shape& shape)
      : target(into),
        formula(steps),
        traversal(shape, layouts(into, steps)),
        style(traits(into.queue.device()).style) {}

  const View& target;
  const Formula& formula;
  Traversal traversal;
  Style style;

  /// As many elements of the widest array as fill a register on a CPU, or a transaction of 16 bytes on a GPU.
  /// `least_size` is the size of another element that must fit in the same way.
  CLEAT_NOINLINE unsigned natural_width(unsigned least_size) const {
    unsigned widest = least_size;
    for (const Step& step : formula.steps()) {
      if (is_pair(step.node->type)) return 1;
      if (step.node->view) widest = std::max(widest, step.node->type.size);
    }
    if (style == Style::gpu) return std::min(16 / widest, 8U);
    const size_t bytes = 4 * floor_power_of_two(std::max(info(target.queue.device()).native_float_width, 4U));
    return static_cast<unsigned>(std::min<size_t>(bytes / widest, 16));
  }

  CLEAT_NOINLINE void append_key(std::string& key) const {
    Formula::append_type(key, target.dtype);
    traversal.append_key(key);
    formula.append_key(key);
  }

  /// Launches a kernel with the parameters that `StatementWriter` declares, and then `more`. Drivers charge for each
  /// argument, so `named` and the extents, offsets and strides go together in one.
  CLEAT_NOINLINE void enqueue(BuiltKernel& kernel, const Grid& grid, std::initializer_list<size_t> named,
                              std::initializer_list<Argument> more, Event* done) const {
    std::vector<std::int64_t> numbers;
    numbers.reserve(named.size() + (traversal.loop_count() + 1) * (traversal.operand_count() + 1));
    for (const size_t number : named) numbers.push_back(to_index(number));
    for (size_t loop = 0; loop < traversal.loop_count(); ++loop) numbers.push_back(traversal.extent(loop));

    std::vector<Argument> arguments;
    arguments.reserve(2 + formula.steps().size() + more.size());
    size_t operand = 0;
    const auto add_operand = [&](const View& view) {
      arguments.push_back(operand == 0 ? accesses(view.storage, Access::write, region_of(view)) : reads(view.storage));
      numbers.push_back(view.offset);
      for (size_t loop = 0; loop < traversal.loop_count(); ++loop)
        if (traversal.motion(operand, loop) == Motion::strided) numbers.push_back(traversal.stride(operand, loop));
      ++operand;
    };
    add_operand(target);
    for (const Step& step : formula.steps()) {
      if (step.node->view) add_operand(*step.node->view);
      if (step.node->operation.op == Op::scalar) arguments.push_back(argument_of(step.node->scalar));
    }
    arguments.push_back(value_bytes(numbers.data(), numbers.size() * sizeof(std::int64_t)));
    for (const Argument& argument : more) arguments.push_back(argument);
    launch(target.queue, kernel, grid, arguments, done);
  }

  static Argument argument_of(const Scalar& scalar) {
    const ScalarBytes bytes = bytes_of(scalar, computed_type(scalar.type));
    return value_bytes(bytes.data, bytes.size);
  }

 private:
  CLEAT_NOINLINE static std::vector<const Layout*> layouts(const View& into, const Formula& steps) {
    std::vector<const Layout*> list;
    list.reserve(steps.weight().loads + 1);
    list.push_back(&into);
    for (const Step& step : steps.steps())
      if (step.node->view) list.push_back(&*step.node->view);
    return list;
  }
};

/// Generated text with its build options. Oclgrind misreads the optimiser's output for comparisons of vectors.
CLEAT_COLD inline Source generated_source(const Queue& queue, std::string text) {
  return {std::move(text), traits(queue.device()).driver == Driver::oclgrind ? "-w -cl-opt-disable" : "-w"};
}

/// How many work-items should share work of this many bytes or operations on a CPU. Waking a core is not free.
inline size_t cpu_items(const Queue& queue, size_t work) {
  constexpr size_t least_share = size_t{512} << 10, most_per_core = 8;
  return std::clamp<size_t>(work / least_share, 1, most_per_core * info(queue.device()).compute_units);
}

/// A rough cost of one element of a formula, in bytes moved.
inline size_t element_cost(const Formula& formula) {
  size_t cost = 1;
  for (const Step& step : formula.steps())
    cost += step.node->view                       ? step.node->type.size
            : step.node->operation.op >= Op::math ? 16
            : is_pair(step.node->type)            ? 32
                                                  : 0;
  return cost;
}

/// Whether a formula is cheap enough to compute and to compile that it is worth unrolling.
inline bool is_light(const Formula& formula) { return element_cost(formula) < 48 && formula.steps().size() < 16; }

}  // namespace cleat::detail
