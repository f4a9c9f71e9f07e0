// Products that cleat makes up itself, to check a kernel or to time it.
#pragma once

#include <cleat/kernels/gemm/choose.hpp>
#include <cleat/kernels/gemm/enqueue.hpp>
#include <cleat/kernels/gemm/tuning/tiles.hpp>
#include <cleat/runtime/launch/argument.hpp>
#include <cleat/runtime/memory/transfer.hpp>

#include <complex>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace cleat::detail {

/// Looks random, and is a whole number from `-most` to `most`.
inline int sample_number(size_t index, unsigned most) {
  const auto mixed = static_cast<std::uint32_t>(index) * 2654435761U;
  return static_cast<int>(((mixed ^ (mixed >> 15)) * 2246822519U >> 8) % (2 * most + 1)) - static_cast<int>(most);
}

/// Element `index` of the sample data. Exact ones are small whole numbers, whose products no type rounds.
inline std::complex<double> sample_element(DType type, size_t index, bool exact) {
  const unsigned most = exact ? 2 : 1000003;
  const std::complex<double> whole(sample_number(2 * index, most),
                                   type.kind == Kind::complex ? sample_number(2 * index + 1, most) : 0);
  return exact ? whole : whole / double{1000003};
}

/// The first `count` elements of the sample data.
inline Storage sample_data(const Queue& queue, DType type, size_t count, bool exact) {
  std::string bytes(count * type.size, '\0');
  for (size_t i = 0; i < count; ++i)
    std::memcpy(&bytes[i * type.size], bytes_of(scalar_of(sample_element(type, i, exact)), type).data, type.size);
  return allocate_exactly(queue.context(), bytes.size(), CL_MEM_COPY_HOST_PTR, bytes.data());
}

/// The real numbers in a storage, which may be null. Blocks.
inline std::vector<double> downloaded_numbers(const Queue& queue, const Storage& storage, DType type) {
  std::string bytes(storage ? storage.bytes() : 0, '\0');
  if (storage) download(queue, storage, 0, bytes.data(), bytes.size());
  std::vector<double> numbers(bytes.size() / type.size);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = scalar_at(type, &bytes[i * type.size]).real;
  return numbers;
}

/// Row-major matrices, with A and then B taken from the sample data.
inline GemmProblem sample_problem(const Queue& queue, GemmMath math, size_t m, size_t n, size_t k, bool exact,
                                  bool in_bfloat = false) {
  GemmProblem p;
  p.type = in_bfloat ? bfloat_type : info(math).type;
  p.options.allow_tf32 = math == GemmMath::tf32;
  p.m = m, p.n = n, p.k = k;
  const Storage inputs = sample_data(queue, p.type, (m + n) * k, exact);
  const auto index = [](size_t i) { return static_cast<std::int64_t>(i); };
  p.a = {inputs, 0, index(k), 1};
  p.b = {inputs, index(m * k), index(n), 1};
  p.c = {allocate_exactly(queue.context(), m * n * p.type.size, CL_MEM_READ_WRITE), 0, index(n), 1};
  return p;
}

/// Whether C is the product of an exact sample problem. Blocks.
inline bool holds_exact_product(const Queue& queue, const GemmProblem& p) {
  const size_t m = p.m, n = p.n, k = p.k;
  std::string c(p.c.storage.bytes(), '\0');
  download(queue, p.c.storage, 0, c.data(), c.size());

  // Each row of C is compared as a sum with weights, which takes the host m k + k n steps and not m n k.
  const auto weight = [](size_t col) { return static_cast<double>(col + 1); };
  std::vector<std::complex<double>> b_sums(k);
  for (size_t i = 0; i < k * n; ++i) b_sums[i / n] += weight(i % n) * sample_element(p.type, m * k + i, true);
  for (size_t row = 0; row < m; ++row) {
    std::complex<double> difference = 0;
    for (size_t d = 0; d < k; ++d) difference += sample_element(p.type, row * k + d, true) * b_sums[d];
    for (size_t col = 0; col < n; ++col) {
      const Scalar got = scalar_at(p.type, &c[(row * n + col) * p.type.size]);
      difference -= weight(col) * std::complex<double>(got.real, got.imag);
    }
    if (difference != 0.0) return false;
  }
  return true;
}

/// Whether a tile gives the same lowest bytes as the direct family. Blocks.
inline bool multiplies_bytes_rightly(const Queue& queue, const GemmTile& tile) {
  GemmProblem p = sample_problem(queue, GemmMath::i8, 136, 272, 228, true);
  p.a.storage = p.b.storage = sample_data(queue, float_type, (p.m + p.n) * p.k, false);
  p.b.row_stride = 1, p.b.col_stride = to_index(p.k), p.stores_bytes = true;
  const auto result_by = [&](const GemmTile& own) {
    std::string bytes(p.outputs(), '\0');
    upload(queue, p.c.storage, 0, bytes.data(), bytes.size());
    enqueue_plan(queue, p, {own, 1, round_up(p.k, own.k)}, nullptr);
    download(queue, p.c.storage, 0, bytes.data(), bytes.size());
    return bytes;
  };
  return result_by(tile) == result_by(GemmTile{});
}

/// Whether the tile gives the host's result on a product that has edges and that goes round any pipeline. Blocks.
inline bool gives_right_result(const Queue& queue, GemmMath math, const GemmTile& tile, bool in_bfloat = false) {
  if (math == GemmMath::i8) return multiplies_bytes_rightly(queue, tile);
  const GemmProblem p = sample_problem(queue, math, 136, 264, 456, true, in_bfloat);
  const std::string not_a_number(p.type.size, '\xff');
  fill_bytes(queue, p.c.storage, 0, p.outputs(), not_a_number.data(), p.type.size);
  enqueue_plan(queue, p, with_needed_copies(p, {tile, 1, round_up(p.k, tile.k)}), nullptr);
  return holds_exact_product(queue, p);
}

}  // namespace cleat::detail
