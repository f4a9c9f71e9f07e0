// Random operations on extreme values of every pair of element types, in odd views, against the model on the host.
// Building kernels takes most of the time, so one kernel holds many operations, and each element picks one.
#include <cleat/graph/forming/promotion.hpp>
#include <optional>
#include <sstream>

#include "number_model.hpp"

namespace array_test::model {

/// What a result may be: within `error` of `value` in each part. Some results are not pinned down.
struct Expected {
  Number value;
  Real error = 0;
  bool is_open = false;

  bool admits(Number got) const {
    using test::detail::within;
    return is_open || (within(got.real(), value.real(), error) && within(got.imag(), value.imag(), error));
  }
};

/// A floating-point result that is off by a few roundings of `scale`. Whether one at the very top overflows is open.
Expected rounded_in(const Type& type, Number exact, Real scale) {
  const Real size = std::max(std::abs(exact.real()), std::abs(exact.imag())),
             error = 4 * type.epsilon * scale + type.tiny;
  const bool is_outside = type.is_complex() && !is_finite(type.narrow(exact));
  return {type.narrow(exact), error, is_outside || (std::isfinite(size) && std::abs(size - type.highest) <= 2 * error)};
}

bool is_rounded(Op op) {
  return op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::divide || op == Op::modulo ||
         op == Op::sqrt || op == Op::log;
}

class ExtremeTrial {
 public:
  ExtremeTrial(std::uint64_t seed, const Type& type)
      : random_(seed),
        type_(type),
        extents_(random_extents(random_, test::size_or_simulated(3000, 150), test::size_or_simulated(7000, 300))) {}

  /// Assigns to a view of the trial's type.
  void check_operations() {
    const std::vector<Operand> arrays{array(type_), array(random_type()), array(random_type())};
    std::vector<Term> terms;
    while (terms.size() < 14)
      if (const std::optional<Term> term = random_term(arrays)) terms.push_back(*term);
    const auto choices =
        tabulate(count_of(extents_), [&](size_t) { return static_cast<int>(random_.index(terms.size())); });
    const Array<int> choice = up(choices).reshape(shape_of(extents_));
    core::NodePtr chosen = core::cast_node(terms[0].node, type_.dtype);
    for (size_t k = 1; k < terms.size(); ++k)
      chosen = core::operation_node({Op::where, "where"}, core::node_of(choice == static_cast<int>(k)),
                                    core::cast_node(terms[k].node, type_.dtype), chosen);

    const OddView odd(random_, extents_);
    const std::vector<Number> before = numbers(type_, count_of(odd.sizes));
    const auto [base, target] = type_.upload(before, odd);
    core::assign(target, chosen);
    std::vector<Number> after = type_.download(base);
    for (size_t i = 0; i < choices.size(); ++i) {
      const Term& term = terms[static_cast<size_t>(choices[i])];
      const Number x = term.a.host[i], y = term.b.host[i];
      judge(std::exchange(after[odd.places[i]], before[odd.places[i]]), stored(term, x, y), term.operation.name, " of ",
            to_string(term.a.type->dtype), x, " and ", to_string(term.b.type->dtype), y);
    }
    for (size_t i = 0; i < before.size(); ++i) judge(after[i], {before[i]}, "an element outside the view");
    finish();
  }

  void check_reduction(const core::Reducer& asked) {
    const core::Reducer& reducer =
        type_.is_complex() && asked.op != Op::add && asked.op != Op::multiply ? core::reducers::norm : asked;
    is_tame_ = !type_.is_whole() && !reducer.needs_elements;
    const Operand x = array(type_);
    const Shape axes = random_axes(random_);
    const core::NodePtr input = core::broadcast(x.node, shape_of(extents_), "a test");
    const core::View result = core::view_of(core::reduction_node(reducer, input, {&axes}, core::Front::expr));
    const Type& type = type_for(result.dtype);
    const std::vector<Number> got = type.download(result);
    const auto groups = grouped(x.host, extents_, axes);
    REQUIRE(got.size() == groups.size());
    for (size_t i = 0; i < got.size(); ++i)
      judge(got[i], reduced(reducer, type, groups[i]), reducer.name, " of ", groups[i].size(), " from ", groups[i][0]);
    finish();
  }

 private:
  struct Operand {
    const Type* type;
    core::NodePtr node;
    std::vector<Number> host;  // broadcast to the trial's extents
  };

  struct Term {
    core::Operator operation;
    Operand a, b;
    core::NodePtr node;
    const Type *taken, *given;
  };

  const Type& random_type() { return types()[random_.index(types().size())]; }

  std::vector<Number> numbers(const Type& type, size_t count) {
    return tabulate(count, [&](size_t) {
      Number x = random_number(random_, type);
      while (is_tame_ && !is_finite(x)) x = random_number(random_, type);  // or else every long sum would be NaN
      return x;
    });
  }

  Operand array(const Type& type) {
    const Extents own = partly_broadcast(random_, extents_);
    const OddView odd(random_, own);
    const std::vector<Number> memory = numbers(type, count_of(odd.sizes));
    return {&type, core::load_node(type.upload(memory, odd).second), tabulate(count_of(extents_), [&](size_t i) {
              return memory[odd.places[broadcast_source(i, extents_, own)]];
            })};
  }

  Operand host_number() {
    const Type& type = random_type();
    const Number x = random_number(random_, type);
    return {&type, type.on_host(x), std::vector<Number>(count_of(extents_), x)};
  }

  /// Nothing, if the operation is rightly refused, or if its rounding could decide a whole result.
  std::optional<Term> random_term(const std::vector<Operand>& arrays) {
    static constexpr core::Operator operations[] = {
        {Op::add, "+"},    {Op::subtract, "-"},      {Op::multiply, "*"},      {Op::divide, "/"},
        {Op::modulo, "%"}, {Op::shift_left, "<<"},   {Op::shift_right, ">>"},  {Op::bit_and, "&"},
        {Op::bit_or, "|"}, {Op::bit_xor, "^"},       {Op::less, "<"},          {Op::less_equal, "<="},
        {Op::equal, "=="}, {Op::minimum, "minimum"}, {Op::maximum, "maximum"}, {Op::negative, "negative"},
        {Op::abs, "abs"},  {Op::conj, "conj"},       {Op::sqrt, "sqrt"},       {Op::log, "log"}};
    const size_t pick = random_.index(std::size(operations));
    const bool is_unary = pick >= 15;
    Term term{operations[pick],
              arrays[random_.index(3)],
              random_.index(3) == 0 ? host_number() : arrays[random_.index(3)],
              {},
              {},
              {}};
    if (is_unary) term.b = term.a;
    if (random_.index(2) == 0) std::swap(term.a, term.b);
    const Op op = term.operation.op;
    const DType taken = operand_type(op, operand_type_of(term.a.node), operand_type_of(term.b.node));
    if (taken.needs_fp64() && !test::device().has_fp64()) return {};
    term.taken = &type_for(taken);
    // The model's df64 is a double, and rounds a 64-bit integer otherwise.
    const bool rounds_apart = taken.kind == core::Kind::extended && term.a.type != term.b.type;
    const bool is_exact =
        term.taken->is_whole() || (!is_rounded(op) && !rounds_apart && !(op == Op::abs && term.taken->is_complex()));
    if (pattern_of(op, taken) == nullptr || (!is_exact && (type_.is_whole() || op == Op::modulo))) return {};
    try {
      term.node = core::operation_node(term.operation, term.a.node, is_unary ? nullptr : term.b.node);
    } catch (const InvalidArgument&) {
      const Real number = (!term.a.node->on_host ? term.b : term.a).host[0].real();
      CHECK((term.taken->is_whole() && (number < term.taken->lowest || number > term.taken->highest)));
      return {};
    }
    term.given = &type_for(term.node->type);
    // A function of integers is computed in the type that takes it, if that is wider than float.
    if (core::operation_of(op).rule == core::Rule::floating && term.a.type->is_whole() &&
        type_.epsilon < term.given->epsilon)
      term.taken = term.given = &type_for(core::real_type(type_.dtype));
    if (!term.a.node->on_host && term.a.type->lowest < 0 && op != Op::maximum) CHECK(term.taken->lowest < 0);
    return term;
  }

  /// What the target holds after the term's value for two elements is assigned to it.
  Expected stored(const Term& term, Number x, Number y) const {
    const Op op = term.operation.op;
    const Type* taken = term.taken;
    const Number number = !term.a.node->on_host ? y : x;
    if (taken->dtype == core::half_type && !(!term.a.node->on_host && !term.b.node->on_host) &&
        std::abs(number) >= 65520)
      taken = &type_for(core::float_type);
    const Number a = taken->is_whole() ? x : taken->narrow(x), b = taken->is_whole() ? y : taken->narrow(y);
    const Number exact = apply(term.operation, *taken, a, b);
    Expected result{term.given->narrow(exact)};
    if (!term.given->is_whole()) result = rounded_in(*term.given, exact, std::abs(exact));
    if (!taken->is_whole()) {
      const auto is_tiny = [&](Number z) { return z != Number() && std::abs(z) < taken->tiny; };
      const bool is_delicate = taken->is_complex() && (op == Op::multiply || op == Op::divide || op == Op::abs ||
                                                       core::operation_of(op).rule == core::Rule::floating);
      result.is_open = result.is_open || is_tiny(a) || is_tiny(b) ||
                       (is_delicate && !(is_finite(a) && is_finite(b) && std::abs(exact) < taken->highest));
      if (taken->dtype.kind == core::Kind::extended && (a != x || b != y)) {
        const Real slack = taken->epsilon * (std::abs(a) + std::abs(b));
        if (core::operation_of(op).rule == core::Rule::comparison && std::abs(a - b) <= slack) result.is_open = true;
        if (op == Op::add || op == Op::subtract) result.error += slack;
      }
    }
    if (type_.is_whole()) return {type_.from(*term.given, result.value), 0, result.is_open};
    const Expected converted =
        rounded_in(type_, type_.is_complex() ? result.value : result.value.real(), std::abs(result.value));
    return {converted.value, converted.error + result.error, result.is_open || converted.is_open};
  }

  Expected reduced(const core::Reducer& reducer, const Type& type, const std::vector<Number>& group) const {
    if (reducer.needs_elements) {
      const bool least = reducer.op == Op::minimum;
      auto best = std::find_if(group.begin(), group.end(), is_nan);
      if (best == group.end())
        best = std::min_element(group.begin(), group.end(), [least](Number a, Number b) {
          return least ? a.real() < b.real() : a.real() > b.real();
        });
      return {reducer.finds_index() ? static_cast<Real>(best - group.begin()) : *best};
    }
    Number total, multiples;  // integers are split at 2^32, so that both sums are exact
    Real sizes = 0, squares = 0;
    std::uint64_t wrapped = reducer.op == Op::multiply ? 1 : 0;
    for (const Number x : group) {
      const Number low = type_.is_whole() ? std::fmod(x.real(), 0x1p32L) : x;
      total += low;
      multiples += x - low;
      sizes += std::abs(x);
      squares += std::norm(x);
      if (type.is_whole())
        wrapped = reducer.op == Op::multiply ? wrapped * bits_of(x.real()) : wrapped + bits_of(x.real());
    }
    total += multiples;
    const auto count = static_cast<Real>(group.size());
    if (type.is_whole()) return {type.narrow(static_cast<Real>(wrapped))};
    if (&reducer == &core::reducers::norm) return rounded_in(type, std::sqrt(squares), std::sqrt(squares));
    return rounded_in(type, total / count, (type_.is_whole() ? std::abs(total) : sizes) / count);
  }

  template <class... Words>
  void judge(Number got, const Expected& expected, const Words&... words) {
    pinned_ += expected.is_open ? 0 : 1;
    if (expected.admits(got) || ++wrong_ > 4) return;
    std::ostringstream text;
    text.precision(21);
    (text << ... << words) << " gives " << got << ", expected " << expected.value;
    FAIL_CHECK(to_string(type_.dtype) << ": " << text.str());
  }

  void finish() const {
    CHECK(wrong_ == 0);
    CHECK(pinned_ > 0);
  }

  test::Random random_;
  const Type& type_;
  Extents extents_;
  bool is_tame_ = false;  // the numbers are finite
  size_t pinned_ = 0, wrong_ = 0;
};

/// Each round takes every type once as the target of operations, and once as the input of a reduction.
void run_extreme_rounds(std::uint64_t first, std::uint64_t last) {
  namespace r = core::reducers;
  const core::Reducer *on_floats[] = {&r::norm, &r::mean, &r::max, &r::argmin},
                      *on_integers[] = {&r::sum, &r::mean, &r::prod, &r::min, &r::argmax, &r::norm};
  for (std::uint64_t round = first; round < last; ++round) {
    for (size_t k = 0; k < types().size(); ++k) {
      const std::uint64_t seed = 100 * round + k;
      CAPTURE(seed);
      const Type& type = types()[k];
      ExtremeTrial(seed, type).check_operations();
      ExtremeTrial(seed, type)
          .check_reduction(type.is_whole() ? *on_integers[(round + k) % 6] : *on_floats[(round + k) % 4]);
    }
  }
}

TEST_CASE("random operations on extreme values of every type match the host") {
  SKIP_IF(!is_wide_enough, "the host's long double cannot hold every 64-bit integer");
  run_extreme_rounds(0, 1);
}

TEST_CASE("many more operations on extreme values match the host" * doctest::test_suite("slow")) {
  SKIP_IF(!is_wide_enough, "the host's long double cannot hold every 64-bit integer");
  run_extreme_rounds(1, 12);
}

}  // namespace array_test::model
