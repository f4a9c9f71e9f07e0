// One product to be timed: its shape, its random operands, and the check of a result.
#pragma once

#include <cleat/cleat.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "harness.hpp"
#include "support/random.hpp"

namespace gemm_bench {

/// Row-major and without padding.
struct Shape {
  size_t m, n, k, batch = 1;
  bool transpose_a = false, transpose_b = false;

  size_t lda() const { return transpose_a ? m : k; }
  size_t ldb() const { return transpose_b ? k : n; }
  double multiply_adds() const { return static_cast<double>(m * n * batch) * static_cast<double>(k); }
  std::string name() const {
    return cleat::detail::cat({batch > 1 ? std::to_string(batch) + "of" : "", m, "x", n, "x", k, "/",
                               transpose_a ? "T" : "N", transpose_b ? "T" : "N"});
  }
};

/// Uniform in (-1, 1). The sequence repeats after a million elements, a prime number, to keep set-up short.
template <class T>
const T* random_elements(size_t count) {
  constexpr size_t period = 1000003;
  static std::vector<T> elements = test::random_vector<T>(period, 1);
  for (size_t size = elements.size(); size < count; size += period) {
    elements.reserve(count + period);
    elements.resize(size + period);
    std::copy_n(elements.data(), period, elements.data() + size);
  }
  return elements.data();
}

template <class T>
std::complex<long double> widened(T x) {
  if constexpr (test::is_complex<T>) {
    return {x.real(), x.imag()};
  } else {
    return static_cast<double>(x);
  }
}

template <class T>
struct Product {
  static constexpr size_t b_shift = 77777;  // so that B is not A

  Shape shape;
  size_t a_size = shape.batch * shape.m * shape.k, b_size = shape.batch * shape.k * shape.n;
  size_t c_size = shape.batch * shape.m * shape.n;
  const T* a = random_elements<T>(std::max(a_size, b_size + b_shift));
  const T* b = a + b_shift;

  /// The relative error in the 2-norm over random entries and the last one. `entry(index)` reads one of C.
  template <class Entry>
  double error(const Entry& entry) const {
    test::Random random(2);
    long double differences = 0, squares = 0;
    for (size_t sample = 0; sample < std::clamp<size_t>(1000000 / shape.k, 8, 256); ++sample) {
      const size_t at = sample == 0 ? c_size - 1 : random.index(c_size);
      const size_t batch = at / shape.n / shape.m, row = at / shape.n % shape.m, col = at % shape.n;
      const T* x = a + batch * shape.m * shape.k + row * (shape.transpose_a ? 1 : shape.k);
      const T* y = b + batch * shape.k * shape.n + col * (shape.transpose_b ? shape.k : 1);
      std::complex<long double> exact = 0;
      for (size_t d = 0; d < shape.k; ++d)
        exact += widened(x[d * (shape.transpose_a ? shape.m : 1)]) * widened(y[d * (shape.transpose_b ? 1 : shape.n)]);
      differences += std::norm(widened(entry(at)) - exact);
      squares += std::norm(exact);
    }
    return static_cast<double>(std::sqrt(differences / squares));
  }

  /// A contender's check, which also reports its error.
  template <class Entry>
  bench::Comparison::Check check(bench::Comparison& comparison, const std::string& name, bool tf32,
                                 const Entry& entry) const {
    const double tolerance = tf32 || sizeof(T) == 2                      ? 1e-3
                             : std::is_same_v<T, cleat::df64>            ? 1e-11
                             : cleat::detail::dtype_of<T>().needs_fp64() ? 1e-13
                                                                         : 5e-5;
    return [this, &comparison, name, entry, tolerance] {
      const double found = error(entry);
      comparison.note(cleat::detail::cat({"error of ", name, ": ", found}));
      return found <= tolerance;
    };
  }
};

template <class T>
auto entries_of(const cleat::Buffer<T>& c) {
  return [c](size_t at) {
    T x;
    c.get(bench::queue(), &x, 1, at);
    return x;
  };
}

}  // namespace gemm_bench
