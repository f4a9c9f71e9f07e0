#include <cleat/graph.hpp>
#include <cleat/kernels/gemm/repack.hpp>

#include "gemm/reference.hpp"

namespace gemm_test {

using cleat::Array;
using cleat::Shape;
using cleat::Slice;

/// Small whole numbers, so that products are exact.
template <class T = float>
Array<T> whole_numbers(const Shape& shape, std::uint64_t seed) {
  const std::vector<int> values = test::random_vector<int>(cleat::detail::element_count(shape), seed, -3, 3);
  return cleat::to_device(test::queue(), std::vector<T>(values.begin(), values.end()), shape);
}

/// The product of two batches of one rank, broadcast on the host.
template <class T>
std::vector<T> host_matmul(const Array<T>& a, const Array<T>& b) {
  const std::vector<T> x = a.get(), y = b.get();
  const size_t rank = a.shape().rank();
  const std::int64_t m = a.shape()[rank - 2], k = a.shape()[rank - 1], n = b.shape()[rank - 1];
  std::int64_t batches = 1;
  for (size_t axis = 0; axis + 2 < rank; ++axis) batches *= std::max(a.shape()[axis], b.shape()[axis]);
  std::vector<T> c;
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    std::int64_t rest = batch, at_a = 0, at_b = 0, step_a = m * k, step_b = k * n;
    for (size_t axis = rank - 2; axis-- > 0;) {
      const std::int64_t of_a = a.shape()[axis], of_b = b.shape()[axis], index = rest % std::max(of_a, of_b);
      at_a += index % of_a * step_a, at_b += index % of_b * step_b;
      step_a *= of_a, step_b *= of_b, rest /= std::max(of_a, of_b);
    }
    for (std::int64_t i = 0; i < m * n; ++i) {
      float sum = 0;
      for (std::int64_t d = 0; d < k; ++d)
        sum += x[static_cast<size_t>(at_a + i / n * k + d)] * y[static_cast<size_t>(at_b + d * n + i % n)];
      c.push_back(sum);
    }
  }
  return c;
}

TEST_CASE("vectors lose their axis, as in NumPy") {
  const auto matrix = whole_numbers({5, 7}, 1), row = whole_numbers({5}, 2), column = whole_numbers({7}, 3);
  CHECK(cleat::matmul(matrix, column).shape() == Shape{5});
  CHECK(test::same(cleat::matmul(matrix, column).get(), host_matmul(matrix, column.reshape({7, 1}))));
  CHECK(cleat::matmul(row, matrix).shape() == Shape{7});
  CHECK(test::same(cleat::matmul(row, matrix).get(), host_matmul(row.reshape({1, 5}), matrix)));
  CHECK(cleat::matmul(row, row).shape() == Shape{});
  CHECK(cleat::matmul(row, row).item() == host_matmul(row.reshape({1, 5}), row.reshape({5, 1}))[0]);
  const auto batch = whole_numbers({3, 5, 7}, 4);
  CHECK(cleat::matmul(row, batch).shape() == Shape{3, 7});
  CHECK(test::same(cleat::matmul(row, batch).get(), host_matmul(row.reshape({1, 1, 5}), batch)));
  CHECK(test::same(cleat::matmul(batch, column).get(), host_matmul(batch, column.reshape({1, 7, 1}))));
}

TEST_CASE_TEMPLATE("batches broadcast in one launch", T, float, cleat::half) {
  SKIP_ON_SIMULATOR();
  const Shape pairs[][2] = {{{3, 16, 8}, {3, 8, 24}},
                            {{3, 16, 8}, {1, 8, 24}},
                            {{1, 16, 8}, {3, 8, 24}},
                            {{2, 1, 2, 16, 8}, {1, 2, 1, 8, 24}},
                            {{70, 2, 3}, {70, 3, 2}}};
  for (const auto& shapes : pairs) {
    const auto a = whole_numbers<T>(shapes[0], 1), b = whole_numbers<T>(shapes[1], 2);
    cleat::gemm_kernel(a, b);  // which may check a vendor's kernel first
    const auto launches = test::context().stats().launches;
    const auto c = cleat::matmul(a, b);
    CHECK(test::context().stats().launches == launches + 1);
    CHECK(test::same(c.get(), host_matmul(a, b)));
  }
}

TEST_CASE_TEMPLATE("each family walks a batch", T, float, cleat::half) {
  const size_t m = test::size_or_simulated(16, 3), n = test::size_or_simulated(40, 4);
  const auto a = whole_numbers<T>({2, m, 8}, 1), b = whole_numbers<T>({2, 8, n}, 2);
  const auto one = b(Slice(1, 2)), odd = a(cleat::all, Slice(1, {}));
  for (const GemmKernel kernel : families<T>()) {
    CHECK(test::same(cleat::matmul(a, b, {kernel}).get(), host_matmul(a, b)));
    CHECK(test::same(cleat::matmul(odd, one, {kernel}).get(), host_matmul(odd, one)));
  }
}

TEST_CASE("a batch of more axes than a kernel takes still works") {
  const auto a = whole_numbers({2, 1, 2, 1, 2, 1, 2, 3}, 1), b = whole_numbers({1, 2, 1, 2, 1, 2, 3, 2}, 2);
  CHECK(test::same(cleat::matmul(a, b).get(), host_matmul(a, b)));
}

TEST_CASE_TEMPLATE("each family takes stepped and reversed views, in and out", T, float, cleat::half) {
  SKIP_IF(sizeof(T) == 2 && test::on_simulator(), "too slow on the simulator");
  const auto a = whole_numbers<T>({2, 30, 41}, 1)(Slice({}, {}, -1), Slice({}, {}, -2), Slice(1, {}, 2));
  const auto b = whole_numbers<T>({2, 20, 40}, 2)(cleat::all, Slice({}, {}, -1), Slice({}, {}, -3));
  for (const GemmKernel kernel : families<T>()) {
    const auto whole = cleat::zeros<T>(test::queue(), {2, 15, 28});
    const auto c = whole(cleat::all, Slice({}, {}, -1), Slice({}, {}, 2));
    cleat::gemm(1, a, b, 0, c, {kernel});
    CHECK(test::same(c.get(), host_matmul(a, b)));
    CHECK(test::same(whole(cleat::all, cleat::all, Slice(1, {}, 2)).get(), std::vector<T>(c.size(), 0)));
  }
}

TEST_CASE("the aligned copy of an operand has its elements, however it lies") {
  using namespace cleat::detail;
  SKIP_IF(test::on_simulator() || traits(test::device()).group_size < 64 || info(test::device()).max_group_size < 256,
          "these kernels are for NVIDIA's GPUs");
  const Array<float> whole = whole_numbers({24, 40}, 1), stepped = whole(Slice({}, {}, -1), Slice({}, {}, -3));
  for (const Array<float>& x : {stepped, stepped.transpose(), whole(Slice(1, 23), Slice(1, 8)).transpose()})
    for (const GemmKernel family : {GemmKernel::tensor, GemmKernel::warpgroup}) {
      const View& given = Inside::of(x);
      GemmProblem p;
      p.type = given.dtype, p.k = static_cast<size_t>(given.shape[1]);
      const GemmMatrix copy =
          repacked(test::queue(), p, {given.storage, given.offset, given.strides[0], given.strides[1]},
                   static_cast<size_t>(given.shape[0]), {family}, nullptr);
      const View seen{
          {given.shape, {copy.row_stride, copy.col_stride}, copy.offset}, given.queue, copy.storage, given.dtype};
      CHECK(test::same(array_of<float>(seen).get(), x.get()));
    }
}

TEST_CASE("gemm may write over its own inputs") {
  const auto a = whole_numbers({20, 20}, 1);
  const std::vector<float> square = host_matmul(a, a.transpose());
  cleat::gemm(1, a, a.transpose(), 0, a);
  CHECK(test::same(a.get(), square));
}

TEST_CASE("gemm makes stale only the expressions that read what it wrote") {
  const auto a = whole_numbers({4, 5}, 1), rows = cleat::zeros<float>(test::queue(), {8, 4});
  const auto top = rows(Slice({}, 4)) + 1, bottom = rows(Slice(4, {})) + 1;
  cleat::gemm(1, a, a.transpose(), 0, rows(Slice({}, 4)));
  CHECK(test::throws<cleat::InvalidArgument>([&] { top.get(); }, "eval"));
  CHECK(test::same(bottom.get(), std::vector<float>(16, 1)));
}

TEST_CASE("expressions and mixed types are operands") {
  const auto a = whole_numbers({4, 5}, 1), b = whole_numbers({5, 3}, 2);
  const Array<float> c = cleat::matmul(a + 1, whole_numbers<int>({5, 3}, 2));
  CHECK(test::same(c.get(), host_matmul(cleat::eval(a + 1), b)));
}

TEST_CASE("an empty inner size gives zeros, and an empty batch nothing") {
  CHECK(test::same(cleat::matmul(whole_numbers({3, 0}, 1), whole_numbers({0, 2}, 2)).get(), std::vector<float>(6, 0)));
  CHECK(cleat::matmul(whole_numbers({0, 3, 4}, 1), whole_numbers({4, 2}, 2)).shape() == Shape{0, 3, 2});
}

TEST_CASE("shapes that do not multiply are refused with both of them") {
  using cleat::InvalidArgument;
  const auto a = whole_numbers({3, 4}, 1), c = whole_numbers({3, 4}, 2);
  const std::vector<float> before = c.get();
  CHECK(test::throws<InvalidArgument>(
      [&] {
        cleat::matmul(a, whole_numbers({5, 6}, 2));
      },
      "cleat: matmul of (3, 4) and (5, 6): inner sizes 4 and 5 differ"));
  CHECK(test::throws<InvalidArgument>(
      [&] {
        cleat::matmul(whole_numbers({2, 3, 4}, 1), whole_numbers({5, 4, 6}, 2));
      },
      "2 and 5"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::matmul(a, a(0, 0)); }, "no axes"));
  CHECK(test::throws<InvalidArgument>([&] { cleat::gemm(1, a, a.transpose(), 0, c); }, "(3, 3)", "c has (3, 4)"));
  const auto foreign = cleat::empty<float>(cleat::Queue(test::new_context()), {4, 4});
  CHECK(test::throws<InvalidArgument>([&] { cleat::matmul(a, foreign); }, "two contexts"));
  CHECK(test::throws<cleat::Unsupported>(
      [&] {
        cleat::gemm(1, a, whole_numbers({4, 4}, 3), 0, c, {GemmKernel::warpgroup});
      },
      "warpgroup", "float"));
  CHECK(test::same(c.get(), before));
}

TEST_CASE("the epilogue sees each finished sum once, at its own place") {
  using namespace cleat::detail;
  const size_t m = 9, n = 12, k = test::size_or_simulated(9000, 4);
  const auto a = whole_numbers({2, m, k}, 1), b = whole_numbers({2, k, n}, 2), bias = whole_numbers({n + 1}, 3);
  const GemmEpilogue epilogue{"value = fmax(twice(value) + biases[first + col], 0.0f) + 16 * row + 256 * batch",
                              "static inline float twice(float x) { return 2 * x; }",
                              "X(global const float*, biases) X(long, first)"};
  const std::vector<Argument> arguments{reads(view_of(bias).storage), value<cl_long>(1)};
  std::vector<float> wanted = host_matmul(a, b);
  const std::vector<float> biases = bias.get();
  for (size_t i = 0; i < wanted.size(); ++i) {
    const size_t place = 16 * (i / n % m) + 256 * (i / n / m);
    wanted[i] = std::max(2 * wanted[i] + biases[1 + i % n], 0.0F) + static_cast<float>(place);
  }

  // A column-major C makes the kernels compute the transpose.
  const auto c = cleat::empty<float>(test::queue(), {2, n, m}).transpose({0, 2, 1});
  for (const GemmKernel kernel : families<float>()) {
    GemmProblem whole;
    describe_product(whole, view_of(a), view_of(b), view_of(c), {1, 0, {kernel}});
    whole.epilogue = &epilogue;
    whole.epilogue_arguments = &arguments;
    c.assign(-1);
    gemm(test::queue(), whole);
    CHECK(test::same(c.get(), wanted));

    if (test::on_simulator()) continue;
    c.assign(-1);
    for (unsigned part = 0; part < 8; ++part)
      gemm(test::queue(), half_of(half_of(half_of(whole, true, part & 1U), true, part & 2U), false, part & 4U));
    CHECK(test::same(c.get(), wanted));
  }
}

TEST_CASE("products of views refuse integers and mixed types, below the templates") {
  using cleat::detail::gemm_views, cleat::detail::matmul_views, cleat::detail::view_of;
  const auto ints = view_of(whole_numbers<int>({3, 3}, 1)), floats = view_of(whole_numbers({3, 3}, 2));
  const auto halves = view_of(whole_numbers<cleat::half>({3, 3}, 3));
  CHECK_THROWS_AS(matmul_views(ints, ints, {}), cleat::InvalidArgument);
  CHECK_THROWS_AS(matmul_views(floats, halves, {}), cleat::InvalidArgument);
  CHECK_THROWS_AS(gemm_views(ints, ints, ints, {}), cleat::InvalidArgument);
  CHECK_THROWS_AS(gemm_views(floats, floats, halves, {}), cleat::InvalidArgument);
  CHECK_THROWS_AS(gemm_views(floats, ints, floats, {}), cleat::InvalidArgument);
  CHECK_THROWS_AS(cleat::detail::kernel_for(ints, ints, {}), cleat::InvalidArgument);
}

TEST_CASE("a product of bfloat16 is summed in float and rounded once") {
  using cleat::bfloat16;
  const auto a = whole_numbers<bfloat16>({5, 3001}, 1), b = whole_numbers<bfloat16>({3001, 7}, 2);
  const auto c = whole_numbers<bfloat16>({5, 7}, 3);
  const std::vector<float> exact = host_matmul(whole_numbers({5, 3001}, 1), whole_numbers({3001, 7}, 2));
  const std::vector<bfloat16> before = c.get(), product = cleat::matmul(a, b).get();
  cleat::gemm(3, a, b, -1, c);
  const std::vector<bfloat16> after = c.get();
  for (size_t i = 0; i < exact.size(); ++i) {
    CHECK(product.at(i).bits() == bfloat16(exact[i]).bits());
    CHECK(after[i].bits() == bfloat16(3 * exact[i] - before[i]).bits());
  }
}

TEST_CASE("the gradients of a product conjugate the other operand, and sum over a broadcast batch") {
  using Z = std::complex<float>;
  const auto numbers = [](const Shape& shape, std::uint64_t seed) {
    return cleat::to_device(test::queue(), test::random_vector<Z>(cleat::detail::element_count(shape), seed), shape);
  };
  const Array<Z> a = numbers({1, 3, 4}, 1), b = numbers({2, 4, 5}, 2), cotangent = numbers({2, 3, 5}, 3);
  const std::vector<Z> x = a.get(), y = b.get(), z = cotangent.get();
  std::vector<Z> for_a(x.size()), for_b(y.size());
  for (size_t at = 0; at < z.size(); ++at) {
    for (size_t d = 0; d < 4; ++d) {
      const size_t in_a = at / 5 % 3 * 4 + d, in_b = (at / 15 * 4 + d) * 5 + at % 5;
      for_a[in_a] += z[at] * std::conj(y[in_b]);
      for_b[in_b] += std::conj(x[in_a]) * z[at];
    }
  }
  const cleat::Tensors inputs = {a, b};
  const cleat::Tensors gradients = cleat::vjp({cleat::matmul(inputs[0], inputs[1])}, inputs, {cotangent});
  CHECK(test::close(gradients[0].as<Z>().get(), for_a, 0, 1e-5));
  CHECK(test::close(gradients[1].as<Z>().get(), for_b, 0, 1e-5));
}

}  // namespace gemm_test
