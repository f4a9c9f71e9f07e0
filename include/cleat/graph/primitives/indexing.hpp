// Indexing by masks and by arrays of integers. For an array a stray index is refused at the call, which blocks.
#pragma once

#include <cleat/graph/primitives/calls.hpp>
#include <cleat/kernels/index/compact.hpp>

#include <optional>
#include <vector>

namespace cleat::detail {

/// For a shape or a check that depends on a value.
inline View value_now(const NodePtr& node) {
  if (node->trace != 0) refuse_traced_value();
  return view_of(node);
}

/// The indices as `int64_t` places from 0.
inline NodePtr places_node(const NodePtr& indices, size_t extent, const char* operation, Front front) {
  require_indices(indices->type, operation);
  const auto run = [=](const std::vector<View>& v) {
    const Strays strays = front == Front::expr ? Strays::refused : Strays::posted;
    return places_view(v[0].queue, v[0], {extent}, long_type, strays, operation).with(row_major(v[0].shape));
  };
  return front == Front::expr ? load_node(run({view_of(indices)}))
                              : routine_node(operation, {indices->shape, long_type}, {guarded_indices(indices)}, run);
}

inline constexpr char requirement_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long i) {
  zero_at(0) = 0;
  if (is_broken_at(0)) POST_STRAY(0, 0);
}
)CLC";

/// The integers `result`, which mean nothing if any of `faults` is true. The complaint is then an `InvalidArgument`.
inline NodePtr unless(const NodePtr& faults, const char* complaint, const NodePtr& result, Front front) {
  const NodePtr is_broken = reduction_node(reducers::any, faults, {}, Front::tensor);
  if (front == Front::expr) {
    bool broken = false;
    read_view(view_of(is_broken), &broken);
    if (broken) refuse({complaint});
    return result;
  }
  const auto run = [complaint](const std::vector<View>& v) {
    View zero = allocate_view(v[0].queue, bool_type, {});
    Routine routine(v[0].queue, "requirement", {requirement_source});
    run_each(routine.input("is_broken", v[0]).output("zero", zero).posts_strays(complaint, nullptr), 1);
    return zero;
  };
  const NodePtr zero = routine_node("a check", {{}, bool_type}, {guarded_indices(is_broken)}, run);
  return cast_node(promoted_node({Op::add, "a check"}, result, zero), result->type);
}

inline NodePtr taken_node(const NodePtr& x, const NodePtr& indices, AxisOrFlat axis, Front front) {
  if (front == Front::tensor) return take_node(x, indices, axis);
  return load_node(take_view(view_of(x), view_of(indices), axis, Strays::refused));
}

/// The row-major positions of the elements that are not zero. Blocks.
inline NodePtr true_positions(const NodePtr& x) {
  const View mask = value_now(cast_node(x, bool_type));
  return load_node(compact_view(view_of(positions_in(x)), mask));
}

/// NumPy's advanced indexing: a view by the plain subscripts, and then one `take` along the others' axes, merged.
class Gatherer {
 public:
  Gatherer(const NodePtr& x, Front front) : x_(x), front_(front) {}

  NodePtr run(const std::vector<Subscript>& subscripts) {
    size_t named = 0;
    for (const Subscript& subscript : subscripts) named += axes_named_by(subscript);
    if (named > x_->shape.rank()) refuse({named, " indices are too many for the shape ", to_string(x_->shape)});
    for (const Subscript& subscript : subscripts) add(subscript, x_->shape.rank() - named);

    NodePtr view = view_node(x_, indexed(row_major(x_->shape), plain_), front_);
    if (parts_.empty()) return view;
    const size_t at = is_scattered_ ? 0 : static_cast<size_t>(picked_axes_[0]);
    Shape order, merged;
    for (size_t axis = 0; axis < view->shape.rank(); ++axis)
      if (std::count(picked_axes_.begin(), picked_axes_.end(), to_index(axis)) == 0)
        order.push_back(to_index(axis)), merged.push_back(view->shape[axis]);
    size_t extent = 1;
    for (const Part& part : parts_) extent *= part.extent;
    order = with_axes_inserted(order, at, picked_axes_);
    view = reshaped(transposed(view, &order, front_), with_axes_inserted(merged, at, extent), front_);
    return taken_node(view, merged_indices(), to_index(at), front_);
  }

 private:
  struct Part {
    NodePtr indices;
    size_t extent;
  };

  static size_t axes_named_by(const Subscript& subscript) {
    if (subscript.array) return subscript.array->type == bool_type ? subscript.array->shape.rank() : 1;
    return subscript.index.form == Index::Form::position || subscript.index.form == Index::Form::slice ? 1 : 0;
  }

  void add(const Subscript& subscript, size_t unnamed) {
    const NodePtr& array = subscript.array;
    const bool picks = array || subscript.index.form == Index::Form::position;
    is_scattered_ |= picks && has_picked_ && !last_picks_;
    has_picked_ |= last_picks_ = picks;
    const size_t count = axes_named_by(subscript);
    if (!array) {
      plain_.push_back(subscript.index);
      const bool is_rest = subscript.index.form == Index::Form::rest;
      source_axis_ += is_rest ? unnamed : count;
      view_axis_ += is_rest ? unnamed : picks ? 0 : 1;
      return;
    }
    Shape extents;
    for (size_t k = 0; k < count; ++k) extents.push_back(x_->shape[source_axis_++]);
    for (size_t k = 0; k < std::max<size_t>(count, 1); ++k) {
      plain_.push_back(count == 0 ? Index(newaxis) : Index(all));
      picked_axes_.push_back(to_index(view_axis_++));
    }
    if (array->type != bool_type && !array->type.is_integer())
      refuse({"an array that is used as an index must hold integers or bools, and this is of ", describe(array->type)});
    if (array->type == bool_type && array->shape != extents)
      refuse({"a mask of shape ", to_string(array->shape), " does not match the axes ", to_string(extents),
              " that it indexes in ", to_string(x_->shape)});
    parts_.push_back({array->type == bool_type ? true_positions(array) : array, element_count(extents)});
  }

  NodePtr merged_indices() const {
    if (parts_.size() == 1) return parts_[0].indices;
    Shape shape;
    for (const Part& part : parts_) shape = broadcast_shapes(shape, part.indices->shape, "indexing by arrays");
    NodePtr flat;
    for (const Part& part : parts_) {
      const NodePtr places = places_node(part.indices, part.extent, "indexing", front_);
      const NodePtr before =
          flat ? promoted_node({Op::multiply, "indexing"}, flat, constant_node(to_index(part.extent))) : nullptr;
      flat = flat ? promoted_node({Op::add, "indexing"}, before, places) : places;
    }
    return flat;
  }

  const NodePtr& x_;
  Front front_;
  std::vector<Index> plain_;
  std::vector<Part> parts_;
  Shape picked_axes_;  // of the view
  size_t source_axis_ = 0, view_axis_ = 0;
  // If a slice stands between two arrays or integers, their axes come first in the result.
  bool has_picked_ = false, last_picks_ = false, is_scattered_ = false;
};

#if CLEAT_DEFINES_API
CLEAT_API NodePtr gathered_node(const NodePtr& x, const std::vector<Subscript>& subscripts, Front front) {
  const NodePtr mask = subscripts.size() == 1 ? subscripts[0].array : nullptr;
  if (front == Front::expr && mask && mask->type == bool_type && mask->shape == x->shape)
    return load_node(compact_view(view_of(x), view_of(mask)));
  return Gatherer(x, front).run(subscripts);
}

CLEAT_API NodePtr retyped_node(const NodePtr& x, DType type) {
  const Shape shape = retyped(row_major(x->shape), x->type, type).shape;
  return routine_node("view", {shape, type}, {x}, [=](const std::vector<View>& v) {
    return reinterpreted(copy_of(v[0]).with(row_major(shape)), type);
  });
}
#endif

}  // namespace cleat::detail
