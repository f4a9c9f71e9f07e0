// Random graphs: thousands through the planner, with their tasks interpreted on the host, and some on the device.
#include "tensor/random_graph.hpp"

#include <cleat/graph/plan/planner.hpp>

#include "tile/fuzz/planned.hpp"

namespace tensor_test {

namespace core = cleat::detail;
using Memory = std::vector<float>;

/// Runs one task as its kernel would.
class Interpreter {
 public:
  Interpreter(const core::Task& task, const core::Step& step, std::vector<Memory>& slots)
      : task_(task), step_(step), slots_(slots) {}

  void run() {
    const core::Fusion& fusion = task_.fusion;
    for (const core::Instruction& each : fusion.instructions) values_.push_back(value_of(each));
    for (size_t k = 0; k < fusion.stores.size(); ++k) {
      const array_test::Positions places = places_of(fusion.stores[k]);
      Memory& memory = slots_.at(step_.results[k].slot);
      memory.assign(step_.results[k].bytes / fusion.stores[k].type.size, nan);
      for (size_t i = 0; i < places.size(); ++i)
        memory.at(static_cast<size_t>(places[i])) = values_[fusion.stores[k].instruction][i];
    }
    for (const size_t slot : step_.last_uses) slots_[slot].clear();
  }

 private:
  size_t count() const { return core::element_count(task_.fusion.shape); }
  array_test::Positions places_of(const core::Operand& array) const {
    return array_test::positions(core::broadcast(array.layout, task_.fusion.shape, "a test"));
  }
  Memory read(size_t k, const array_test::Positions& places) const {
    return tabulate(places.size(),
                    [&](size_t i) { return slots_.at(step_.reads[k]).at(static_cast<size_t>(places[i])); });
  }

  Memory product() const {
    const Memory a = read(0, array_test::positions(task_.operands[0].layout)),
                 b = read(1, array_test::positions(task_.operands[1].layout));
    const auto columns = static_cast<size_t>(task_.operands[1].layout.shape.back());
    const size_t depth = b.size() / columns;
    return tabulate(count(), [&](size_t i) {
      float total = 0;
      for (size_t k = 0; k < depth; ++k) total += a.at(i / columns * depth + k) * b[k * columns + i % columns];
      return total;
    });
  }

  Memory reduction(const core::Reducer& reducer, const Memory& x) const {
    const Shape& shape = task_.fusion.shape;
    const Shape kept = core::collapsed(shape, task_.fusion.reduced);
    const array_test::Positions row_of = array_test::positions(core::broadcast(core::row_major(kept), shape, "a test"));
    std::vector<Memory> rows(core::element_count(kept));
    for (size_t i = 0; i < x.size(); ++i) rows[static_cast<size_t>(row_of[i])].push_back(x[i]);
    const Memory results = tabulate(rows.size(), [&](size_t k) {
      const Memory& row = rows[k];
      if (reducer.finds_index()) return static_cast<float>(std::min_element(row.begin(), row.end()) - row.begin());
      return reducer.op == core::Op::add ? std::accumulate(row.begin(), row.end(), 0.F)
                                         : *std::max_element(row.begin(), row.end());
    });
    return tabulate(x.size(), [&](size_t i) { return results[static_cast<size_t>(row_of[i])]; });
  }

  static float operation(core::Op op, float a, float b, float c) {
    using core::Op;
    switch (op) {
      case Op::cast:
        return a;
      case Op::add:
        return a + b;
      case Op::subtract:
        return a - b;
      case Op::multiply:
        return a * b;
      case Op::maximum:
        return std::max(a, b);
      case Op::abs:
        return std::abs(a);
      case Op::fmod:
        return std::fmod(a, b);
      case Op::shift_right:
        return std::floor(std::ldexp(a, -static_cast<int>(b)));
      case Op::less:
        return a < b ? 1 : 0;
      case Op::where:
        return a != 0 ? b : c;
      default:
        throw std::logic_error(core::operation_of(op).name);
    }
  }

  Memory value_of(const core::Instruction& each) const {
    const core::Fusion& fusion = task_.fusion;
    if (each.op == core::Op::input) return product();
    if (each.op == core::Op::scalar) return Memory(count(), static_cast<float>(fusion.scalars[each.index].real));
    if (each.op == core::Op::load) return read(task_.operands.size() + each.index, places_of(fusion.loads[each.index]));
    if (each.op == core::Op::reduce) return reduction(*fusion.reducers[each.index], values_[each.operands[0]]);
    return tabulate(count(), [&](size_t i) {
      const auto operand = [&](size_t k) { return k < each.arity() ? values_[each.operands[k]][i] : 0; };
      return operation(each.op, operand(0), operand(1), operand(2));
    });
  }

  const core::Task& task_;
  const core::Step& step_;
  std::vector<Memory>& slots_;
  std::vector<Memory> values_;  // of each instruction, at each position
};

void check_planned_graphs(std::uint64_t first, std::uint64_t last, size_t most_elements) {
  for (std::uint64_t seed = first; seed < last; ++seed) {
    CAPTURE(seed);
    core::PlanRequest request;
    std::vector<Memory> slots;
    const RandomGraph graph(seed, most_elements, [&](const Memory& host, const Shape& shape) {
      slots.push_back(host);
      request.placements.push_back(core::canonical(core::row_major(shape)));
      return core::as_tensor(request.inputs.emplace_back(core::input_node(core::float_type, shape, nullptr, 0)));
    });
    for (const Known& output : graph.outputs) request.outputs.push_back(core::node_of(output.tensor));
    core::Target target = tile_plans::imagined_target(seed % 2 == 0);
    if (seed % 3 == 0) target.launch_work = 1;   // anything that would be repeated is stored
    if (seed % 5 == 0) target.max_turns = 1024;  // few rows are left to one work-group
    core::Builder builder(target);
    core::Planner planner(request, builder);
    const core::Plan plan = planner.plan();
    slots.resize(plan.slots);
    for (size_t k = 0; k < plan.steps.size(); ++k) Interpreter(planner.tasks()[k], plan.steps[k], slots).run();
    for (size_t k = 0; k < plan.outputs.size(); ++k)
      REQUIRE(test::same(slots[plan.outputs[k].slot], graph.outputs[k].host));
  }
}

void check_computed_graphs(std::uint64_t first, std::uint64_t last, size_t most_elements) {
  for (std::uint64_t seed = first; seed < last; ++seed) {
    CAPTURE(seed);
    const RandomGraph graph(seed, most_elements,
                            [](const Memory& host, const Shape& shape) -> Tensor { return up(host).reshape(shape); });
    eval(tabulate(graph.outputs.size(), [&](size_t k) { return graph.outputs[k].tensor; }));
    for (const Known& output : graph.outputs) CHECK(test::same(values(output.tensor), output.host));
  }
}

TEST_CASE("the plans of random graphs compute them") { check_planned_graphs(0, 1500, 300); }

TEST_CASE("random graphs are right on the device") { check_computed_graphs(0, 8, test::size_or_simulated(4000, 200)); }

TEST_CASE("many more random graphs are right" * doctest::test_suite("slow")) {
  check_planned_graphs(1500, 20000, 300);
  check_computed_graphs(8, 100, test::size_or_simulated(4000, 200));
  SKIP_ON_SIMULATOR();
  check_computed_graphs(100, 150, 200000);
}

}  // namespace tensor_test
