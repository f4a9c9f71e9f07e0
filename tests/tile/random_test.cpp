// Seeded random contractions against the brute-force evaluator.
#include <algorithm>
#include <utility>

#include "tile/helpers.hpp"

namespace tile_test {

using Combinations = std::vector<std::vector<size_t>>;  // each is the target's cell, then the cell of each access

std::vector<Ints> input_shapes(const brute_force::Contraction& contraction) {
  std::vector<Ints> shapes;
  for (const brute_force::Polys& input : contraction.inputs()) shapes.push_back(brute_force::shape_of(input));
  return shapes;
}

/// Runs the loops of a nest on the host, and lists the values that `forms` take.
void walk(const tile::Nest& nest, const std::vector<tile::Affine>& forms, Ints& point, Combinations& found) {
  const auto value = [&](const tile::Affine& form) {
    Int sum = form.constant;
    for (size_t v = 0; v < point.size(); ++v) sum += form[v] * point[v];
    return sum;
  };
  for (const tile::Limit& limit : nest.limits) {
    if (limit.form.depth() == point.size() && (value(limit.form) < 0 || value(limit.form) >= limit.bound)) return;
  }
  if (point.size() == nest.variables()) {
    found.emplace_back();
    for (const tile::Affine& form : forms) found.back().push_back(static_cast<size_t>(value(form)));
    return;
  }
  const tile::Interval range = nest.ranges[point.size()];
  for (point.push_back(range.first); point.back() <= range.last; ++point.back()) walk(nest, forms, point, found);
  point.pop_back();
}

/// `cuts` axes of the nest come before those of the target.
Combinations combinations_of(const tile::Nest& nest, size_t cuts, const Ints& target, const std::vector<Ints>& shapes) {
  Ints strides = tile::row_major_strides(target);
  strides.insert(strides.begin(), cuts, 0);
  std::vector<tile::Affine> forms{tile::Affine{strides}};
  for (size_t i = 0; i < nest.positions.size(); ++i)
    forms.push_back(nest.address(i, tile::row_major_strides(shapes[i])));
  Combinations found;
  Ints point;
  if (!nest.empty) walk(nest, forms, point, found);
  std::sort(found.begin(), found.end());
  return found;
}

tile::Nest nest_of(const brute_force::Contraction& contraction) {
  const std::string source = contraction.source();
  const tile::Syntax syntax = tile::parse(source);
  const tile::ContractionSyntax& statement = syntax.statements.at(0).contraction.value();
  tile::Scope scope(source, cleat::dtype_of<float>(), {});
  tile::PolyReader reader(scope);
  tile::IndexSystem system;
  for (size_t k = 0; k < statement.polys.size(); ++k)
    system.target.push_back({reader.read(statement.polys[k]), contraction.target[k].bound});
  for (size_t access = 0; access < statement.accesses.size(); ++access) {
    std::vector<tile::BoundedPoly>& polys = system.accesses.emplace_back();
    for (const tile::Postfix& poly : statement.accesses[access].polys)
      polys.push_back({reader.read(poly), contraction.accesses[access][polys.size()].bound});
  }
  for (const tile::Constraint& constraint : statement.constraints)
    system.constraints.push_back(
        {reader.read(constraint.poly), contraction.constraints[system.constraints.size()].bound});
  system.indices = reader.indices();
  return tile::analyse_indices(system).value();
}

TEST_CASE("the loops of a random contraction visit each kept combination once, whole or split") {
  brute_force::Generator generator(1, 6);
  tile::NestTarget short_runs(imagined_target(false), cleat::dtype_of<float>());
  short_runs.max_terms = 3;
  int reached = 0, splits = 0;
  for (int i = 0; i < 400; ++i) {
    const brute_force::Contraction contraction = generator.next();
    const std::string source = contraction.source();
    INFO(source);
    Combinations expected;
    contraction.for_each_kept([&](size_t cell, std::vector<size_t> reads) {
      reads.insert(reads.begin(), cell);
      expected.push_back(std::move(reads));
    });
    std::sort(expected.begin(), expected.end());

    const std::vector<Ints> shapes = input_shapes(contraction);
    const Ints target = brute_force::shape_of(contraction.target);
    const tile::Nest nest = nest_of(contraction);
    if (nest.empty) {
      REQUIRE(expected.empty());
      continue;
    }
    REQUIRE(combinations_of(nest, 0, target, shapes) == expected);
    const tile::Nest ungrouped = tile::ungroup(nest).nest;
    REQUIRE(combinations_of(ungrouped, 0, ungrouped.shape(), shapes) == expected);
    reached += expected.empty() ? 0 : 1;
    if (const auto split = tile::split_nest(nest, {}, short_runs)) {
      REQUIRE(combinations_of(split->parts, split->parts.rank - nest.rank, target, shapes) == expected);
      ++splits;
    }
  }
  CHECK(reached > 300);
  CHECK(splits > 100);
}

/// The device's own target, or one that takes the tiles, vectors or splits of large problems on small ones.
cleat::detail::Target varied_target(int variant) {
  cleat::detail::Target target = own_target();
  if (variant % 3 != 0) target.busy_items = 1;
  if (variant % 3 == 2) target.max_terms = 8;
  return target;
}

template <class T>
void check_random_contractions(std::uint64_t seed, int count, Int longest) {
  brute_force::Generator generator(seed, longest);
  for (int i = 0; i < count; ++i) {
    const brute_force::Contraction contraction = generator.next();
    const std::string source = contraction.source();
    INFO("number ", i, ": ", source);
    std::vector<std::vector<double>> data;
    std::vector<cleat::Array<T>> inputs;
    for (const brute_force::Polys& input : contraction.inputs()) {
      data.push_back(whole_numbers(brute_force::cell_count(input), seed + data.size()));
      if (contraction.aggregation == '*') {  // keeps every term among -1, 0 and 1
        for (double& value : data.back())
          value = contraction.operation == '+' && data.size() == 2 ? 0 : value < 0 ? -1 : 1;
      }
      const cleat::Shape shape = brute_force::shape_of(input);
      inputs.push_back((i % 4 == 3 ? upload_scattered<T> : upload<T>)(data.back(), shape));
    }
    const cleat::Array<T> result = run_for(varied_target(i), source, inputs);
    CHECK(result.shape() == cleat::Shape(brute_force::shape_of(contraction.target)));
    CHECK(test::same(result.get(), converted<T>(contraction.evaluate(data))));
  }
}

TEST_CASE("random contractions agree with brute force") { check_random_contractions<float>(2, 9, 20); }

TEST_CASE("many random contractions agree with brute force" * doctest::test_suite("slow")) {
  check_random_contractions<float>(3, 150, 8);
  check_random_contractions<float>(4, 90, 24);
  check_random_contractions<cleat::half>(5, 30, 12);
  SKIP_WITHOUT_FP64();
  check_random_contractions<double>(6, 30, 12);
}

}  // namespace tile_test
