// Level 1 of the BLAS, on buffers. A vector is a buffer, an offset and an increment, which count elements. With a
// negative increment the vector runs backwards, and the offset is still that of the lowest address.
#pragma once

#include <cleat/gemm/blas.hpp>
#include <cleat/tensor/operations.hpp>

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>

namespace cleat {
namespace detail {

struct BlasVector {
  char name;
  const Storage& storage;
  size_t offset;
  std::int64_t increment;
  size_t count;
};

/// What is the same for all the operands of a call.
struct BlasCall {
  const Queue& queue;
  const char* routine;
  DType type;
  blas::Layout layout;

  /// These check an operand against its buffer. Only a vector that `may_repeat` may have an increment of 0.
  CLEAT_API View vector(const BlasVector& x, bool may_repeat = false) const;
  View matrix(const BlasMatrix& x) const { return blas_view(queue, type, layout, x, routine); }
};

template <class T>
BlasCall blas_call(const Queue& queue, const char* routine, blas::Layout layout = blas::Layout::row_major) {
  constexpr DType type = dtype_of<T>();
  static_assert(real_type(type) == float_type || real_type(type) == double_type,
                "cleat: this routine needs float or double elements, real or complex");
  require_type(queue.device(), type, routine);
  return {queue, routine, type, layout};
}

template <class T>
using RealOf = decltype(std::abs(T()));

enum class BlasFold { dotu, dotc, nrm2, asum, iamax };

CLEAT_API Event blas_scale(std::complex<double> alpha, const View& x);
/// `y = alpha * x`, or that added to `y`.
CLEAT_API Event blas_add(std::complex<double> alpha, const View& x, const View& y, bool adds);
/// Multiplies each pair of elements by a matrix, which is given by rows. With none, it exchanges them.
CLEAT_API Event blas_turn(const View& x, const View& y, const std::array<double, 4>* matrix);
CLEAT_API Event blas_fold(BlasFold fold, const View& x, const View& y, const View& result);

template <class T, class R>
Event blas_fold(const Queue& queue, const char* routine, BlasFold fold, const BlasVector& x, const BlasVector& y,
                const Buffer<R>& result, size_t offset) {
  BlasCall call = blas_call<T>(queue, routine);
  const View first = call.vector(x, true), second = call.vector(y, true);
  call.type = dtype_of<R>();
  return blas_fold(fold, first, second, call.vector({'r', storage_of(result), offset, 1, 1}));
}

}  // namespace detail

namespace blas {

// NOLINTBEGIN(bugprone-macro-parentheses): these are lists of parameters and of arguments
#define CLEAT_VECTOR(x) const Buffer<T>&x, size_t x##_offset, std::int64_t inc##x
#define CLEAT_VECTOR_OF(x, count) \
  detail::BlasVector { #x[0], detail::storage_of(x), x##_offset, inc##x, count }
// NOLINTEND(bugprone-macro-parentheses)

/// `x = alpha * x`.
template <class T>
Event scal(const Queue& queue, size_t n, detail::GemmFactor<T> alpha, CLEAT_VECTOR(x)) {
  return detail::blas_scale(alpha, detail::blas_call<T>(queue, "blas::scal").vector(CLEAT_VECTOR_OF(x, n)));
}

/// `y = alpha * x + y`.
template <class T>
Event axpy(const Queue& queue, size_t n, detail::GemmFactor<T> alpha, CLEAT_VECTOR(x), CLEAT_VECTOR(y)) {
  const auto call = detail::blas_call<T>(queue, "blas::axpy");
  return detail::blas_add(alpha, call.vector(CLEAT_VECTOR_OF(x, n), true), call.vector(CLEAT_VECTOR_OF(y, n)), true);
}

/// `y = x`. With an increment of 0, `y` gets the last element.
template <class T>
Event copy(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y)) {
  const auto call = detail::blas_call<T>(queue, "blas::copy");
  return detail::blas_add(1, call.vector(CLEAT_VECTOR_OF(x, n), true), call.vector(CLEAT_VECTOR_OF(y, n), true), false);
}

template <class T>
Event swap(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y)) {
  const auto call = detail::blas_call<T>(queue, "blas::swap");
  return detail::blas_turn(call.vector(CLEAT_VECTOR_OF(x, n)), call.vector(CLEAT_VECTOR_OF(y, n)), nullptr);
}

/// `x, y = c * x + s * y, c * y - s * x`.
template <class T>
Event rot(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y), double c, double s) {
  const auto call = detail::blas_call<T>(queue, "blas::rot");
  const std::array<double, 4> matrix{c, s, -s, c};
  return detail::blas_turn(call.vector(CLEAT_VECTOR_OF(x, n)), call.vector(CLEAT_VECTOR_OF(y, n)), &matrix);
}

/// The modified rotation. `parameters` are the flag, h11, h21, h12 and h22.
template <class T>
Event rotm(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y), const std::array<double, 5>& parameters) {
  const auto call = detail::blas_call<T>(queue, "blas::rotm");
  const auto [flag, h11, h21, h12, h22] = parameters;
  const std::array<double, 4> matrix{flag == 0 ? 1 : h11, flag > 0 ? 1 : h12, flag > 0 ? -1 : h21, flag == 0 ? 1 : h22};
  const size_t count = flag == -2 ? 0 : n;
  return detail::blas_turn(call.vector(CLEAT_VECTOR_OF(x, count)), call.vector(CLEAT_VECTOR_OF(y, count)), &matrix);
}

/// These store one number in `result`, and do not wait. `dotc` conjugates `x`.
template <class T>
Event dot(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y), const Buffer<T>& result,
          size_t result_offset = 0) {
  return detail::blas_fold<T>(queue, "blas::dot", detail::BlasFold::dotu, CLEAT_VECTOR_OF(x, n), CLEAT_VECTOR_OF(y, n),
                              result, result_offset);
}
template <class T>
Event dotc(const Queue& queue, size_t n, CLEAT_VECTOR(x), CLEAT_VECTOR(y), const Buffer<T>& result,
           size_t result_offset = 0) {
  return detail::blas_fold<T>(queue, "blas::dotc", detail::BlasFold::dotc, CLEAT_VECTOR_OF(x, n), CLEAT_VECTOR_OF(y, n),
                              result, result_offset);
}
template <class T>
Event nrm2(const Queue& queue, size_t n, CLEAT_VECTOR(x), const Buffer<detail::RealOf<T>>& result,
           size_t result_offset = 0) {
  const auto vector = CLEAT_VECTOR_OF(x, n);
  return detail::blas_fold<T>(queue, "blas::nrm2", detail::BlasFold::nrm2, vector, vector, result, result_offset);
}

/// In these two the size of a complex number is |re| + |im|. The index counts from 0, and is -1 for no elements.
template <class T>
Event asum(const Queue& queue, size_t n, CLEAT_VECTOR(x), const Buffer<detail::RealOf<T>>& result,
           size_t result_offset = 0) {
  const auto vector = CLEAT_VECTOR_OF(x, n);
  return detail::blas_fold<T>(queue, "blas::asum", detail::BlasFold::asum, vector, vector, result, result_offset);
}
template <class T>
Event iamax(const Queue& queue, size_t n, CLEAT_VECTOR(x), const Buffer<std::int64_t>& result,
            size_t result_offset = 0) {
  const auto vector = CLEAT_VECTOR_OF(x, n);
  return detail::blas_fold<T>(queue, "blas::iamax", detail::BlasFold::iamax, vector, vector, result, result_offset);
}

}  // namespace blas
}  // namespace cleat

#if CLEAT_DEFINES_API
namespace cleat::detail {

CLEAT_API View BlasCall::vector(const BlasVector& x, bool may_repeat) const {
  require_same_context(queue.context(), x.storage.context(), routine);
  if (std::max(x.count, x.offset) > size_t{INT64_MAX})
    refuse({routine, ": the size or the offset of ", x.name, " is negative"});
  if (x.increment == 0 && !may_repeat) refuse({routine, ": inc", x.name, " is 0"});
  const size_t span =
      saturating_multiply(x.count - 1, static_cast<size_t>(magnitude(std::max(x.increment, -INT64_MAX))));
  const size_t end = saturating_add(x.offset + 1, span), size = x.storage.bytes() / type.size;
  if (x.count != 0 && end > size)
    refuse({routine, ": ", x.name, ", which has ", x.count, " elements with offset ", x.offset, " and increment ",
            x.increment, ", needs ", end, " elements, and its buffer has ", size});
  const size_t first = x.count == 0 ? 0 : x.offset + (x.increment < 0 ? span : 0);
  return {{x.count, x.count > 1 ? x.increment : 1, to_index(first)}, queue, x.storage, type};
}

inline Tensor tensor_over(const View& x) { return as_tensor(load_node(x)); }

/// A real factor must not turn Inf into NaN.
inline Tensor scaled_by(std::complex<double> alpha, const Tensor& x) {
  return alpha == 1.0 ? x : alpha.imag() == 0 ? x * alpha.real() : x * alpha;
}

inline Event stored(const View& target, const Tensor& value) {
  Event done;
  assign(target, node_of(value), &done);
  return or_marker(target.queue, done);
}

CLEAT_API Event blas_scale(std::complex<double> alpha, const View& x) {
  return stored(x, scaled_by(alpha, tensor_over(x)));
}

CLEAT_API Event blas_add(std::complex<double> alpha, const View& x, const View& y, bool adds) {
  if (alpha == 0.0) return y.queue.marker();
  const Tensor term = scaled_by(alpha, tensor_over(x));
  if (y.strides[0] == 0) return stored(y.with(row_major({}, y.offset)), term(-1));
  return stored(y, adds ? tensor_over(y) + term : term);
}

CLEAT_API Event blas_turn(const View& x, const View& y, const std::array<double, 4>* matrix) {
  const Tensor first = tensor_over(copy_of(x));
  const auto row = [&](size_t k) { return first * (*matrix)[2 * k] + tensor_over(y) * (*matrix)[2 * k + 1]; };
  stored(x, matrix != nullptr ? row(0) : tensor_over(y));
  return stored(y, matrix != nullptr ? row(1) : first);
}

CLEAT_API Event blas_fold(BlasFold fold, const View& x, const View& y, const View& result) {
  const Tensor a = tensor_over(x);
  if (fold == BlasFold::nrm2) return stored(result, norm(a));
  if (fold == BlasFold::dotu || fold == BlasFold::dotc)
    return stored(result, sum((fold == BlasFold::dotc ? conj(a) : a) * tensor_over(y)));
  const Tensor sizes = x.dtype.kind == Kind::complex ? abs(real(a)) + abs(imag(a)) : abs(a);
  if (fold == BlasFold::asum) return stored(result, sum(sizes));
  return stored(result, x.size() == 0 ? as_tensor(node_of(-1)) : argmax(sizes));
}

}  // namespace cleat::detail
#endif
