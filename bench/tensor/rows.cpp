// Normalisations of rows, written from primitives and compiled. peers.py times PyTorch or NumPy on the same cases.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "cases.hpp"
#include "support/random.hpp"

namespace {

using cleat::keepdims;
using cleat::Tensor;
using cleat::Tensors;
using Row = std::vector<double>;

Tensor softmax_of(const Tensors& in) {
  const Tensor x = cleat::cast<float>(in[0]), powers = exp(x - max(x, -1, keepdims));
  return cast(powers / sum(powers, -1, keepdims), in[0].dtype());
}

Row softmax_on_host(Row row) {
  double total = 0;
  for (double& e : row) total += e = std::exp(e);
  for (double& e : row) e /= total;
  return row;
}

Tensor layer_norm_of(const Tensors& in) {
  const Tensor x = cleat::cast<float>(in[0]), centred = x - mean(x, -1, keepdims);
  return cast(centred * rsqrt(mean(centred * centred, -1, keepdims) + 1e-5F) * in[1] + in[2], in[0].dtype());
}

/// With a gain of 2 and a bias of 1.
Row layer_norm_on_host(Row row) {
  const auto count = static_cast<double>(row.size());
  const double centre = std::accumulate(row.begin(), row.end(), 0.0) / count;
  double squares = 0;
  for (double& e : row) squares += std::pow(e -= centre, 2);
  for (double& e : row) e = 2 * e / std::sqrt(squares / count + 1e-5) + 1;
  return row;
}

Tensor argmax_of(const Tensors& in) { return argmax(in[0], -1, keepdims); }

Row argmax_on_host(Row row) { return {static_cast<double>(std::max_element(row.begin(), row.end()) - row.begin())}; }

struct Work {
  const char* name;
  Tensor (*on_device)(const Tensors&);
  Row (*on_host)(Row);
  double passes;  // over memory, at the least
};

Row last_row(const Tensor& x) {
  const std::vector<float> row = cleat::cast<float>(x(-1)).as<float>().get();
  return {row.begin(), row.end()};
}

template <class T>
void compare(bench::Comparison& c, const Work& work, size_t rows_on_gpu, size_t length) {
  const cleat::Queue& queue = bench::queue();
  const size_t rows = queue.device().is_gpu() ? rows_on_gpu : std::max<size_t>(rows_on_gpu / 4, 1);
  const Tensors inputs = eval(Tensors{cleat::cast<T>(cleat::Philox(1).normal<float>(queue, {rows, length})),
                                      cleat::full<T>(queue, {length}, 2), cleat::full<T>(queue, {length}, 1)});
  const cleat::Compiled function = cleat::compile([&](const Tensors& in) { return Tensors{work.on_device(in)}; });
  const auto is_right = [&] {
    const Row got = last_row(function(inputs)[0]), expected = work.on_host(last_row(inputs[0]));
    const double tolerance = sizeof(T) == 2 ? 1e-3 : 1e-5;
    return std::equal(got.begin(), got.end(), expected.begin(), expected.end(),
                      [=](double a, double b) { return std::abs(a - b) <= tolerance * (std::abs(b) + 0.1); });
  };
  c.work(1e-9 * work.passes * static_cast<double>(rows * length * sizeof(T)), "GB/s");
  c.add(
      "cleat", [&] { function(inputs); }, is_right);
  c.run();
}

}  // namespace

void add_row_cases() {
  static constexpr Work works[] = {{"softmax", softmax_of, softmax_on_host, 2},
                                   {"layer_norm", layer_norm_of, layer_norm_on_host, 2},
                                   {"argmax", argmax_of, argmax_on_host, 1}};
  std::vector<std::pair<size_t, size_t>> shapes{{64, 1000}, {4096, 4096}, {32, 100000}};
  for (const size_t length : {16U, 50U, 128U, 333U, 1024U, 3000U, 8192U, 20001U, 32768U, 50257U, 100000U})
    shapes.emplace_back((size_t{1} << 26) / length, length);
  for (const Work& work : works) {
    for (const auto& shape : shapes) {
      const std::string size = std::to_string(shape.first) + "x" + std::to_string(shape.second);
      bench::add(work.name + ("/float32/" + size),
                 [&work, shape](bench::Comparison& c) { compare<float>(c, work, shape.first, shape.second); });
      bench::add(work.name + ("/float16/" + size),
                 [&work, shape](bench::Comparison& c) { compare<cleat::half>(c, work, shape.first, shape.second); });
    }
  }
}
