// einsum: NumPy's rules for subscripts, the order of the products, and the values.
#include <map>

#include "tile/helpers.hpp"

namespace tile_test {

Ints einsum_shape(const std::string& subscripts, const std::vector<Ints>& shapes) {
  const tile::Einsum einsum = tile::read_subscripts(subscripts, shapes);
  return einsum.shape_of(einsum.output);
}

/// Compares `einsum(subscripts)` with plain loops over `terms`: one letter for each axis, the output's last.
template <class T = float>
void check_einsum(const std::string& subscripts, const std::vector<std::string>& terms, const std::vector<Ints>& shapes,
                  bool scattered = false) {
  INFO(subscripts);
  std::map<char, Int> sizes, at;
  std::vector<std::vector<double>> data;
  std::vector<cleat::Array<T>> operands;
  for (size_t i = 0; i < shapes.size(); ++i) {
    for (size_t axis = 0; axis < shapes[i].size(); ++axis) {
      sizes[terms[i][axis]] = std::max(sizes[terms[i][axis]], shapes[i][axis]);
    }
    data.push_back(whole_numbers(static_cast<size_t>(tile::product(shapes[i])), i, 2));
    operands.push_back((scattered ? upload_scattered<T> : upload<T>)(data.back(), shapes[i]));
  }
  Ints shape;
  for (const char letter : terms.back()) shape.push_back(sizes[letter]);
  const auto cell = [&](const std::string& term, const Ints& extents) {
    Int position = 0;
    for (size_t axis = 0; axis < term.size(); ++axis)
      position = position * extents[axis] + at[term[axis]] % extents[axis];
    return static_cast<size_t>(position);
  };
  std::vector<double> expected(static_cast<size_t>(tile::product(shape)));
  for (bool more = true; more;) {
    double term = 1;
    for (size_t i = 0; i < shapes.size(); ++i) term *= data[i][cell(terms[i], shapes[i])];
    expected[cell(terms.back(), shape)] += term;
    more = std::any_of(sizes.begin(), sizes.end(), [&](const auto& size) {
      at[size.first] = (at[size.first] + 1) % size.second;
      return at[size.first] != 0;
    });
  }
  const cleat::Array<T> result = cleat::einsum(subscripts, operands);
  CHECK(result.shape() == cleat::Shape(shape));
  CHECK(test::close(result.get(), expected, 0));
}

TEST_CASE("einsum's implicit output is the ellipsis, then the single letters in ASCII order") {
  CHECK(einsum_shape("ij,jk", {{2, 3}, {3, 4}}) == Ints{2, 4});
  CHECK(einsum_shape("ba", {{2, 3}}) == Ints{3, 2});
  CHECK(einsum_shape("aB", {{2, 3}}) == Ints{3, 2});
  CHECK(einsum_shape("ii", {{3, 3}}).empty());
  CHECK(einsum_shape(" i ... , ... ", {{2, 5, 1}, {7, 1, 6}}) == Ints{7, 5, 6, 2});
  CHECK(einsum_shape(",", {{}, {}}).empty());
  CHECK(einsum_shape("i...->i", {{2}}) == Ints{2});
  CHECK(einsum_shape("i->...i", {{2}}) == Ints{2});
  CHECK(einsum_shape("i,i->i", {{1}, {0}}) == Ints{0});
}

TEST_CASE("einsum refuses what NumPy refuses") {
  const auto refused = [](const char* subscripts, const std::vector<Ints>& shapes, const char* reason) {
    return test::throws<cleat::InvalidArgument>([&] { einsum_shape(subscripts, shapes); }, subscripts, reason);
  };
  CHECK(refused("ij,jk", {{2, 3}}, "for 2 operands, not 1"));
  CHECK(refused("ij,jk", {{2, 3}, {4, 5}}, "of (2, 3), (4, 5): 'j' has both the sizes 3 and 4"));
  CHECK(refused("ii", {{1, 3}}, "'i' has both the sizes 1 and 3"));
  CHECK(refused("...,...", {{2}, {3}}, "an axis of '...'"));
  CHECK(refused("i", {{2, 3}}, "has rank 2"));
  CHECK(refused("ij...", {{2}}, "has rank 1"));
  CHECK(refused("i->j", {{2}}, "'j' is in no operand"));
  CHECK(refused("i->ii", {{2}}, "'i' twice"));
  CHECK(refused("i...->i", {{2, 3}}, "the output needs it too"));
  for (const char* subscripts : {"i1", "..i", "...i...", "i-", "i->i->i", "i->i,i"}) {
    CHECK(refused(subscripts, {{2}}, "unexpected"));
  }
}

TEST_CASE("einsum multiplies a chain of matrices from its cheap end") {
  for (const size_t count : {size_t{3}, size_t{14}}) {  // searched, and greedy
    std::vector<tile::LabelSet> chain;
    chain.reserve(count);
    for (size_t i = 0; i < count; ++i) chain.push_back(tile::LabelSet{3} << i);
    Ints sizes(count + 1, 500);
    sizes.back() = 2;
    const tile::Order order = tile::choose_order(chain, 1 | tile::LabelSet{1} << count, sizes);
    REQUIRE(order.size() == count - 1);
    for (size_t step = 0; step < order.size(); ++step)
      CHECK(order[step] == std::pair(count - 2 - step, count - 1 + step));
  }
}

TEST_CASE("einsum takes diagonals, and broadcasts over an ellipsis") {
  check_einsum("iji->ji", {"iji", "ji"}, {{3, 4, 3}}, true);
  check_einsum("...ij,...jk", {"abij", "bjk", "abik"}, {{2, 1, 3, 2}, {3, 2, 5}});
}

TEST_CASE("einsum of several operands is right") {
  check_einsum("ijx,jk,k,->i", {"ijx", "jk", "k", "", "i"}, {{3, 4, 2}, {4, 5}, {5}, {}});
}

TEST_CASE("einsum's matrix products are right for any order of the axes") {
  check_einsum("bij,bjk->bik", {"bij", "bjk", "bik"}, {{3, 17, 9}, {3, 9, 21}});
  check_einsum("jbi,kjb->bki", {"jbi", "kjb", "bki"}, {{9, 3, 17}, {21, 9, 3}}, true);
}

TEST_CASE("a large product whose axes interleave is packed, and right") {
  check_einsum("apbq,qcpd->acbd", {"apbq", "qcpd", "acbd"}, {{5, 3, 7, 11}, {11, 6, 3, 6}});
}

TEST_CASE("einsum of empty arrays is empty, or sums to zero") {
  const auto ones = [](const cleat::Shape& shape) {
    return cleat::to_device(test::queue(), std::vector<float>(cleat::detail::element_count(shape), 1), shape);
  };
  CHECK(cleat::einsum("ij,jk", ones({0, 3}), ones({3, 4})).shape() == cleat::Shape{0, 4});
  CHECK(test::same(cleat::einsum("ij,jk", ones({2, 0}), ones({0, 3})).get(), std::vector<float>(6)));
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::einsum("ij,jk", ones({2, 0}), ones({2, 3})); }, "0 and 2"));
}

TEST_CASE("einsum refuses no operands, and operands of two contexts") {
  const cleat::Array<float> x = upload({1, 2}, {2});
  const cleat::Array<float> foreign = cleat::empty<float>(cleat::Queue(test::new_context()), {2});
  CHECK(test::throws<cleat::InvalidArgument>([&] { cleat::einsum("i,i", x, foreign); }, "einsum", "context"));
  CHECK(test::throws<cleat::InvalidArgument>([] { cleat::einsum("", std::vector<cleat::Array<float>>()); },
                                             "at least one"));
}

TEST_CASE("random einsums are right" * doctest::test_suite("slow")) {
  test::Random random(9);
  for (int round = 0; round < 40; ++round) {
    Ints sizes(6);
    for (Int& size : sizes) size = random.integer(1, 6);
    std::vector<std::string> terms(round == 0 ? 12 : 1 + random.index(4));
    std::vector<Ints> shapes;
    std::string output;
    for (std::string& term : terms) {
      shapes.emplace_back();
      for (Int rank = random.integer(0, 4); rank > 0; --rank) {
        const size_t label = random.index(sizes.size());
        term += static_cast<char>('a' + label);
        shapes.back().push_back(sizes[label]);
        if (output.find(term.back()) == std::string::npos && random.index(3) == 0) {
          output.insert(random.index(output.size() + 1), 1, term.back());
        }
      }
    }
    const std::string subscripts = cleat::detail::join(terms, ",") + "->" + output;
    terms.push_back(output);
    check_einsum(subscripts, terms, shapes, round % 2 == 1);
  }
  check_einsum("abcdeij,abcdejk->abcdeik", {"abcdeij", "abcdejk", "abcdeik"},
               {{2, 3, 2, 2, 3, 5, 4}, {2, 3, 2, 2, 3, 4, 6}});
  check_einsum("abij,bajk->abik", {"abij", "bajk", "abik"}, {{2, 3, 5, 4}, {3, 2, 4, 6}});
  check_einsum<cleat::half>("ij,kj", {"ij", "kj", "ik"}, {{17, 9}, {21, 9}});
  SKIP_WITHOUT_FP64();
  check_einsum<double>("ij,kj", {"ij", "kj", "ik"}, {{17, 9}, {21, 9}});
}

}  // namespace tile_test
