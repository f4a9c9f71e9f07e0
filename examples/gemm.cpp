// Multiplies two random matrices, times the product and checks it on the host.
//
//   gemm [M [N K]] [float | double | half]
//
// Test arguments: 200 150 100
#include <cleat/cleat.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

struct Sizes {
  size_t m, n, k;
};

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

template <class T>
cleat::Array<T> random_matrix(const cleat::Queue& queue, size_t rows, size_t cols, unsigned seed) {
  cleat::Array<T> matrix = cleat::empty<T>(queue, {rows, cols});
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<T> host(matrix.size());
  for (T& x : host) x = T(uniform(random));
  matrix.set(host);
  return matrix;
}

/// The relative error in the 2-norm, over a thousand entries spread through C and its last one.
template <class T>
double error_of(const std::vector<T>& a, const std::vector<T>& b, const std::vector<T>& c, Sizes size) {
  std::mt19937_64 random(3);
  long double differences = 0, squares = 0;
  for (int sample = 0; sample <= 1000; ++sample) {
    const size_t at = sample == 0 ? c.size() - 1 : random() % c.size();
    long double exact = 0;
    for (size_t d = 0; d < size.k; ++d)
      exact += static_cast<long double>(a[at / size.n * size.k + d]) * b[d * size.n + at % size.n];
    differences += (c[at] - exact) * (c[at] - exact);
    squares += exact * exact;
  }
  return static_cast<double>(std::sqrt(differences / squares));
}

/// `roundoff` is that of the sums, and `last_roundoff` that of storing one.
template <class T>
int run(Sizes size, const std::string& type, double roundoff, double last_roundoff) {
  const double start = now();
  const cleat::Context ctx = cleat::create_some_context();
  const cleat::Queue queue(ctx);
  const cleat::Array<T> a = random_matrix<T>(queue, size.m, size.k, 1), b = random_matrix<T>(queue, size.k, size.n, 2);
  const cleat::Array<T> c = cleat::empty<T>(queue, {size.m, size.n});

  const auto multiply = [&] {
    const double before = now();
    cleat::gemm(1, a, b, 0, c).wait();
    return now() - before;
  };
  // Some drivers finish compiling at the first launch.
  const double first = multiply(), ready = now() - start;
  std::vector<double> seconds;
  for (const double end = now() + 0.5; seconds.size() < 3 || now() < end;) seconds.push_back(multiply());
  std::sort(seconds.begin(), seconds.end());
  const double median = seconds[seconds.size() / 2];

  const double error = error_of(a.get(), b.get(), c.get(), size);
  const bool right = error <= 4 * roundoff * std::sqrt(static_cast<double>(size.k) + 16) + last_roundoff;
  std::printf("Device:       %s\n", ctx.device().name().c_str());
  std::printf("Product:      %zu x %zu x %zu in %s, on the %s kernel\n", size.m, size.n, size.k, type.c_str(),
              to_string(cleat::gemm_kernel(a, b)).c_str());
  std::printf("Compile time: %.3f s (first result after %.3f s)\n", std::max(0.0, first - median), ready);
  std::printf("Run time:     %.3f ms\n", 1e3 * median);
  std::printf("Speed:        %.1f GFLOP/s\n",
              2e-9 * static_cast<double>(c.size()) * static_cast<double>(size.k) / median);
  std::printf("Error:        %.1e against the host%s\n", error, right ? "" : ", which is WRONG");
  return right ? 0 : 1;
}

int main(int argc, char** argv) try {
  std::vector<size_t> sizes;
  std::string type = "float";
  bool understood = true;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word == "float" || word == "double" || word == "half") {
      type = word;
    } else if (!word.empty() && word.size() < 16 && word.find_first_not_of("0123456789") == std::string::npos &&
               std::stoull(word) > 0) {
      sizes.push_back(std::stoull(word));
    } else {
      understood = false;
    }
  }
  if (sizes.size() <= 1) sizes = std::vector<size_t>(3, sizes.empty() ? 1024 : sizes[0]);
  if (!understood || sizes.size() != 3) {
    std::fprintf(stderr, "usage: gemm [M [N K]] [float | double | half], with sizes of 1 or more\n");
    return 2;
  }
  const Sizes size{sizes[0], sizes[1], sizes[2]};
  if (type == "half") return run<cleat::half>(size, type, 0x1p-23, 0x1p-10);
  return type == "double" ? run<double>(size, type, 0x1p-53, 0) : run<float>(size, type, 0x1p-24, 0);
} catch (const cleat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
