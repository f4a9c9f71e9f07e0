// Sparse matrices as compressed rows, and their products.
#pragma once

#include <cleat/linalg/operands.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace cleat {
namespace detail {

struct CsrState;
using CsrPtr = std::shared_ptr<const CsrState>;

enum class CsrPart { offsets, indices, values };

CLEAT_API CsrPtr csr_of(const Tensor& values, const Tensor& rows, const Tensor& cols, const Shape& shape);
CLEAT_API CsrPtr csr_transposed(const CsrPtr& a);
CLEAT_API const Shape& csr_shape(const CsrPtr& a);
CLEAT_API View csr_part(const CsrPtr& a, CsrPart part);
CLEAT_API Tensor csr_dense(const CsrPtr& a);
CLEAT_API Tensor csr_times(const CsrPtr& a, const Tensor& x);

}  // namespace detail

namespace sparse {

/// A shared handle to a matrix that never changes. Its rows and entries together number less than 2^31.
template <class T>
class Csr {
  static_assert(detail::factored_type(dtype_of<T>()) == dtype_of<T>() && detail::is_number(dtype_of<T>()),
                "cleat: a sparse matrix has float, double, df64 or complex elements");

 public:
  /// From triplets in any order. Those at one place are added up. It waits, and refuses an index outside the shape.
  template <class Row, class Col>
  Csr(const Array<T>& values, const Array<Row>& rows, const Array<Col>& cols, const Shape& shape)
      : state_(detail::csr_of(values, rows, cols, shape)) {}
  template <class Row, class Col>
  Csr(const Queue& queue, const std::vector<T>& values, const std::vector<Row>& rows, const std::vector<Col>& cols,
      const Shape& shape)
      : Csr(to_device(queue, values), to_device(queue, rows), to_device(queue, cols), shape) {}

  const Shape& shape() const { return detail::csr_shape(state_); }
  size_t nnz() const { return detail::csr_part(state_, detail::CsrPart::values).size(); }

  /// Copies of SciPy's three arrays. The columns of each row rise.
  Array<std::int32_t> indptr() const { return part<std::int32_t>(detail::CsrPart::offsets); }
  Array<std::int32_t> indices() const { return part<std::int32_t>(detail::CsrPart::indices); }
  Array<T> data() const { return part<T>(detail::CsrPart::values); }

  /// It is made once, and kept with this one.
  Csr transpose() const { return Csr(detail::csr_transposed(state_)); }
  Array<T> to_dense() const { return detail::csr_dense(state_).as<T>(); }

 private:
  friend struct detail::Inside;
  const detail::CsrPtr& inside() const { return state_; }
  explicit Csr(detail::CsrPtr state) : state_(std::move(state)) {}

  template <class U>
  Array<U> part(detail::CsrPart which) const {
    return detail::array_of<U>(detail::csr_part(state_, which)).copy();
  }

  detail::CsrPtr state_;
};

/// The product with a vector or a matrix. Of a tensor it has a gradient.
template <class T, class X, detail::if_array_or_tensor<X> = 0>
auto matmul(const Csr<T>& a, const X& x) {
  return detail::result_of<detail::factored_type, Array<T>, X>(detail::csr_times(detail::Inside::of(a), x));
}

}  // namespace sparse
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/kernels/linalg/csr.hpp>
#include <cleat/numpy/indexing.hpp>

#include <mutex>

namespace cleat::detail {

struct CsrState {
  CsrState(const Shape& extents, dense::CsrViews arrays) : shape(extents), views(std::move(arrays)) {}

  Shape shape;
  dense::CsrViews views;
  mutable std::mutex mutex;
  mutable CsrPtr transposed;
};

inline const CsrState& csr_state(const CsrPtr& a) {
  if (!a) refuse_unset("Csr");
  return *a;
}

inline std::int64_t whole_value(const Tensor& x) { return cast(x, long_type).as<std::int64_t>().item(); }

inline Tensor checked_triplet_indices(const Tensor& given, std::int64_t extent, const char* name) {
  if (!given.dtype().is_integer())
    refuse({"Csr needs integers as ", name, "s, and was given ", to_string(given.dtype())});
  Tensor indices = cast(given, long_type);
  const Tensor is_stray = indices < 0 || indices >= extent;
  if (whole_value(any(is_stray)) == 0) return indices;
  const std::int64_t at = whole_value(argmax(is_stray));
  refuse({"Csr: triplet ", at, " has the ", name, " ", whole_value(indices(at)), ", and the matrix has ", extent, " ",
          name, "s"});
}

CLEAT_API CsrPtr csr_of(const Tensor& values, const Tensor& rows, const Tensor& cols, const Shape& shape) {
  if (shape.rank() != 2 || shape[0] < 0 || shape[1] < 0)
    refuse({"Csr needs rows and columns, and was given the shape ", to_string(shape)});
  if (values.ndim() != 1 || rows.shape() != values.shape() || cols.shape() != values.shape())
    refuse({"Csr needs three vectors of one length, and was given ", to_string(values.shape()), ", ",
            to_string(rows.shape()), " and ", to_string(cols.shape())});
  const std::int64_t height = shape[0], width = shape[1], chunk = dense::csr_chunk(values.queue());
  if (height > INT32_MAX - chunk - values.shape()[0] || width > INT32_MAX)
    refuse({"Csr of shape ", to_string(shape), " with ", values.size(),
            " triplets: the limit is 2^31 columns, and as many rows and triplets together"});
  Tensor keys = checked_triplet_indices(rows, height, "row") * width + checked_triplet_indices(cols, width, "column"),
         sums = values;
  if (values.size() != 0) {
    const Tensor order = eval(argsort(keys)), sorted = eval(take(keys, order));
    const Tensor slots = eval(cumsum(sorted != concatenate({sorted(Slice(0, 1)), sorted(Slice(0, -1))})));
    const Slice distinct(0, whole_value(slots(-1)) + 1);
    sums = add_at(zeros_like(values(distinct)), slots, take(values, order));
    keys = eval(put(zeros_like(sorted(distinct)), slots, sorted));
  }
  const Tensor numbers = counting(values, height + 1), offsets = searchsorted(keys, numbers * width);
  const std::int64_t steps = height + keys.shape()[0];
  const Tensor starts = searchsorted((offsets + numbers)(Slice(1, height + 1)),
                                     counting(values, (steps + chunk - 1) / chunk + 1) * chunk, Side::right);
  const Tensors parts = eval(
      {cast(offsets, int_type), cast(keys % std::max<std::int64_t>(width, 1), int_type), sums, cast(starts, int_type)});
  const auto view = [&](size_t k) { return contiguous(view_of(node_of(parts[k]))); };
  return std::make_shared<const CsrState>(shape, dense::CsrViews{view(0), view(1), view(2), view(3), chunk});
}

CLEAT_API const Shape& csr_shape(const CsrPtr& a) { return csr_state(a).shape; }

CLEAT_API View csr_part(const CsrPtr& a, CsrPart part) {
  const dense::CsrViews& views = csr_state(a).views;
  return part == CsrPart::offsets ? views.offsets : part == CsrPart::indices ? views.indices : views.values;
}

/// The values, rows and columns.
inline Tensors triplets_of(const CsrPtr& a) {
  const auto part = [&](CsrPart which) { return as_tensor(load_node(csr_part(a, which))); };
  const Tensor values = part(CsrPart::values);
  const Tensor rows =
      searchsorted(part(CsrPart::offsets), cast(counting(values, values.shape()[0]), int_type), Side::right) - 1;
  return {values, rows, part(CsrPart::indices)};
}

CLEAT_API CsrPtr csr_transposed(const CsrPtr& a) {
  const std::lock_guard<std::mutex> lock(csr_state(a).mutex);
  if (a->transposed) return a->transposed;
  const Tensors t = triplets_of(a);
  return a->transposed = csr_of(t[0], t[2], t[1], {a->shape[1], a->shape[0]});
}

CLEAT_API Tensor csr_dense(const CsrPtr& a) {
  const Tensors t = triplets_of(a);
  return put(as_tensor(full_node(scalar_node({t[0].dtype()}), a->shape, t[0].queue())), t[1] * a->shape[1] + t[2],
             t[0]);
}

CLEAT_API Tensor csr_times(const CsrPtr& a, const Tensor& x) {
  const Shape& shape = csr_shape(a);
  require_rank(x, 1, 2, "sparse::matmul", "a vector or a matrix");
  require_same_context(a->views.values.context(), x.queue().context(), "sparse::matmul");
  if (x.shape()[0] != shape[1])
    refuse({"sparse::matmul of ", to_string(shape), " and ", to_string(x.shape()), ": inner sizes ", shape[1], " and ",
            x.shape()[0], " differ"});
  const DType type = common_type({a->views.values.dtype}, {x.dtype()}).type;
  Shape result = x.shape();
  result[0] = shape[0];
  const auto run = [a, result, type](const std::vector<View>& v) {
    dense::CsrViews views = a->views;
    views.values = converted(views.values, type);
    return dense::csr_product(views, v[0]).with(row_major(result));
  };
  const auto pull_back = [a](const Backward& b) -> std::vector<NodePtr> {
    return {reshaped(node_of(conj(csr_times(csr_transposed(a), conj(as_tensor(b.cotangents[0]))))),
                     b.node->operands[0]->shape)};
  };
  const Tensor operand = cast(x, type).reshape({1, shape[1], x.ndim() == 1 ? 1 : x.shape()[1]});
  return as_tensor(routine_node("sparse::matmul", {result, type}, {node_of(operand)}, run, pull_back));
}

}  // namespace cleat::detail
#endif
