#include <cleat/graph/gradient/derivatives.hpp>
#include <complex>

#include "gradient/helpers.hpp"

namespace gradient_test {
namespace {

namespace core = cleat::detail;
using core::Op;

constexpr size_t points = 6;
constexpr double step = 1e-6;

/// Points of each operand, and then the same with each operand in turn a step down and a step up.
template <class T>
Tensors stencil(const std::vector<std::vector<T>>& operands, T direction) {
  Tensors tensors;
  for (const std::vector<T>& own : operands) {
    tensors.push_back(up(tabulate(7 * points, [&](size_t i) {
      const size_t row = i / points;
      const bool moves = row > 0 && (row - 1) / 2 == tensors.size();
      return own[i % points] + direction * (!moves ? 0 : row % 2 == 1 ? -step : step);
    })));
  }
  return tensors;
}

template <class T>
std::vector<T> differences(const std::vector<T>& results, size_t operand) {
  return tabulate(points, [&](size_t i) {
    return (results[(2 * operand + 2) * points + i] - results[(2 * operand + 1) * points + i]) / (2 * step);
  });
}

/// The operation on as many of the tensors as it takes, and which of those have a gradient.
Tensor applied(Op op, const Tensors& x, std::vector<size_t>& differentiable) {
  const core::Operation& row = core::operation_of(op);
  std::vector<core::NodePtr> operands = core::nodes_of(x);
  differentiable = tabulate(row.arity, [](size_t k) { return k; });
  if (op == Op::cast) return core::as_tensor(core::same_value(operands[0]));
  if (op == Op::where) operands[0] = core::node_of(x[0] < x[1]), differentiable = {1, 2};
  if (row.rule == core::Rule::with_int) operands[1] = core::constant_node(5), differentiable = {0};
  operands.resize(row.arity);
  operands.resize(3);
  return core::as_tensor(core::operation_node({op, row.name}, operands[0], operands[1], operands[2]));
}

bool needs_positive(Op op) {
  const Op those[] = {Op::log, Op::log2, Op::log10, Op::sqrt, Op::rsqrt, Op::pow, Op::powr};
  return std::count(std::begin(those), std::end(those), op) > 0;
}

/// For each row, its value and then its gradient by each operand. `x` has three operands for each kind of domain.
/// With `twice`, a sum of a row's gradients stands for its value.
Tensors rows_at(const Tensors& x, bool twice, std::vector<std::pair<Op, size_t>>& columns) {
  Tensors outputs;
  for (const core::calculus::Derivative& row : core::calculus::derivatives) {
    const bool is_binary = core::operation_of(row.op).arity == 2 || row.op == Op::where;
    const auto first = x.begin() + (needs_positive(row.op) || row.op == Op::acosh ? 3 : is_binary ? 6 : 0);
    const Tensors own(first, first + 3);
    std::vector<size_t> operands;
    Tensor y = applied(row.op, own, operands);
    if (twice) y = grad(y, own)[0] + 2 * grad(y, own)[1] + 3 * grad(y, own)[2];
    outputs.push_back(y), columns.emplace_back(row.op, 3);
    for (const size_t k : operands) outputs.push_back(grad(y, own)[k]), columns.emplace_back(row.op, k);
  }
  return outputs;
}

void check_real_rows(bool twice) {
  const Numbers b{0.83, 0.91, 0.47, 1.9, 0.57, 0.98}, c{0.4, 0.7, -0.2, 2.5, 0.35, -0.85};
  Tensors stencils;
  for (const std::vector<Numbers>& domain : {std::vector<Numbers>{{0.31, -0.62, 0.13, 0.77, -0.88, -0.27}, b, c},
                                             {{1.31, 2.62, 1.13, 4.77, 1.88, 9.27}, b, c},
                                             {{0.31, -0.62, 0.93, -2.77, 0.88, -1.27}, c, b}})
    for (const Tensor& operand : stencil<double>(domain, 1)) stencils.push_back(operand);
  // A point at a time, since vectors of these functions take a CPU's compiler much longer.
  std::vector<std::pair<Op, size_t>> columns;
  const auto body = [&](const Tensors&, const Tensors& x) { return std::pair(Tensors{}, rows_at(x, twice, columns)); };
  const Tensors results = eval(scan_loop(body, {}, stencils).second);
  Numbers value;
  for (size_t k = 0; k < columns.size(); ++k) {
    const size_t operand = columns[k].second;
    INFO(std::string(core::operation_of(columns[k].first).name), " by operand ", operand);
    Numbers found = values<double>(results[k]);
    if (operand == 3) value = found;
    found.resize(points);
    if (operand != 3) CHECK(test::close(found, differences(value, operand), 1e-6, 1e-7));
  }
}

TEST_CASE("every operation that can give a floating-point result has a derivative by each operand") {
  for (const core::Operation& row : core::operations) {
    INFO(std::string(row.name));
    const bool is_real = row.code.real != nullptr && core::result_type(row.op, core::double_type) == core::double_type;
    const core::calculus::Derivative* const derivative = core::calculus::derivative_of(row.op);
    REQUIRE((derivative != nullptr) == (is_real || row.op == Op::cast || row.op == Op::where));
    for (size_t k = 0; derivative != nullptr && k < 3; ++k) CHECK((derivative->by[k] != nullptr) == (k < row.arity));
  }
}

TEST_CASE("every row of the table of derivatives agrees with central differences") {
  SKIP_WITHOUT_DIFFERENCES();
  check_real_rows(false);
}

TEST_CASE("every row can be differentiated again" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_DIFFERENCES();
  check_real_rows(true);
}

TEST_CASE("the gradient by a complex number is that by its real part, plus i times that by its imaginary part") {
  SKIP_WITHOUT_DIFFERENCES();
  using Complex = std::complex<double>;
  const auto seeded = [](std::uint64_t seed) { return test::random_vector<Complex>(points, seed, 0.2, 1.2); };
  const Tensors along[] = {stencil<Complex>({seeded(1), seeded(2), seeded(3)}, {1, 0}),
                           stencil<Complex>({seeded(1), seeded(2), seeded(3)}, {0, 1})};
  // One sum of all the rows makes few kernels. Their weights differ, so that no two errors cancel.
  const auto loss_of = [](const Tensors& x) {
    Tensor loss = real(x[0]);
    Complex weight(0.6, -1.1);
    std::vector<size_t> operands;
    for (const core::calculus::Derivative& row : core::calculus::derivatives)
      if (core::operation_of(row.op).code.complex != nullptr)
        loss = loss + real(applied(row.op, x, operands) * (weight *= Complex(0.8, 0.55)));
    return loss;
  };
  const Tensor loss = loss_of(along[0]);
  const Tensors gradients = eval(vjp({loss}, along[0], {ones_like(loss)}));
  const Numbers by_real = values<double>(loss), by_imag = values<double>(loss_of(along[1]));
  for (size_t k = 0; k < 2; ++k) {
    std::vector<Complex> found = values<Complex>(gradients[k]);
    found.resize(points);
    const auto expected = [&](size_t i) { return Complex(differences(by_real, k)[i], differences(by_imag, k)[i]); };
    CHECK(test::close(found, tabulate(points, expected), 1e-6, 1e-6));
  }
}

}  // namespace
}  // namespace gradient_test
