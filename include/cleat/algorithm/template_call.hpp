// Binds the arguments of one call of a kernel template.
#pragma once

#include <cleat/algorithm/signature.hpp>
#include <cleat/array/array.hpp>
#include <cleat/runtime/binding.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace cleat::detail {

/// An array, an evaluated expression, a buffer or a host value. It points into the last two.
struct TemplateArgument {
  TemplateArgument(const View& given) : view(given) {}
  template <class A, std::enable_if_t<is_array_like<A>, int> = 0>
  TemplateArgument(const A& given) : view(view_of(given)), is_expression(!is_array<A>) {}
  template <class T, std::enable_if_t<!is_array_like<T>, int> = 0>
  TemplateArgument(const T& given) : plain(AsArgument<T>::get(given)) {}

  std::optional<View> view;
  bool is_expression = false;
  KernelArgument plain;
};

using TemplateArguments = std::initializer_list<TemplateArgument>;

/// How the arguments reach a kernel, a character each. Calls with the same variant share their kernels.
namespace variant {
inline constexpr char value = 'v', device_value = 'd', contiguous = 'c';
inline constexpr char strided = 'A', huge = '0';      // plus the number of axes; `huge` has over 2^32 elements
inline constexpr char distinct = 'r', aliased = 's';  // a last character: whether the pointers may be `restrict`
}  // namespace variant

/// The variant of a call with contiguous, separate arrays and host values.
CLEAT_COLD inline std::string plain_variant(const Signature& signature) {
  std::string letters;
  for (const Declaration& declaration : signature.declarations)
    letters += declaration.is_array ? variant::contiguous : variant::value;
  return letters += variant::distinct;
}

/// The same elements in the same order, on as few axes as can be.
inline Layout with_merged_axes(const Layout& from) {
  Layout to;
  to.offset = from.offset;
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    if (from.shape[axis] == 1) continue;
    if (to.rank() > 0 && to.strides.back() == from.shape[axis] * from.strides[axis]) {
      to.shape[to.rank() - 1] *= from.shape[axis];
      to.strides[to.rank() - 1] = from.strides[axis];
    } else {
      to.add_axis(from.shape[axis], from.strides[axis]);
    }
  }
  return to;
}

/// Checks everything on construction, before any array of the caller's is written. It must not outlive the arguments.
class TemplateCall {
 public:
  /// A user's template gives the `context` that it was made for.
  CLEAT_NOINLINE TemplateCall(const Signature& signature, TemplateArguments given, const Context* context = nullptr)
      : signature_(signature), queue_(queue_of(signature, given)), arrays_(given.size()) {
    if (context != nullptr) require_same_context(*context, queue_.context(), signature.name());
    for (size_t k = 0; k < given.size(); ++k) accept(k, given.begin()[k]);
    check_sizes();
    const bool aliased = separate_inputs();
    for (size_t k = 0; k < given.size(); ++k) bind(k, given.begin()[k]);
    variant_ += aliased ? variant::aliased : variant::distinct;
    arguments_.push_back(value<cl_long>(static_cast<cl_long>(size_)));
  }
  TemplateCall(const TemplateCall&) = delete;
  TemplateCall& operator=(const TemplateCall&) = delete;

  const Queue& queue() const { return queue_; }
  size_t size() const { return size_; }
  const std::string& variant() const { return variant_; }

  /// Launches a kernel whose parameters are CLEAT_PARAMS and then `more`.
  CLEAT_NOINLINE void run(BuiltKernel& kernel, const Grid& grid, std::initializer_list<Argument> more,
                          Event* done) const {
    std::vector<Argument> all_arguments = arguments_;
    for (const Argument& argument : more) all_arguments.push_back(argument);
    launch(queue_, kernel, grid, all_arguments, done);
  }

  /// Returns to the caller's views what the kernels wrote to their contiguous stand-ins.
  CLEAT_NOINLINE void finish(Event* done) const {
    for (const Bound& array : arrays_)
      if (array.original) copy_elements(*array.original, *array.view, done);
  }

 private:
  struct Bound {
    std::optional<View> view, original;
  };

  static const Queue& queue_of(const Signature& signature, TemplateArguments given) {
    if (given.size() != signature.parameters.size()) refuse_count(signature.name(), signature.parameters, given.size());
    for (size_t k = 0; k < given.size(); ++k)
      if (given.begin()[k].view && signature.declarations[k].is_array) return given.begin()[k].view->queue;
    refuse({"kernel '", signature.name(), "' runs on the queue of its first Array, and was given none for a pointer. ",
            "Wrap a buffer as Array<T>(queue, buffer, {size})."});
  }

  void accept(size_t k, const TemplateArgument& given) {
    const Parameter& parameter = signature_.parameters[k];
    const std::string& name = signature_.name();
    std::optional<View>& view = arrays_[k].view;
    if (!given.view) {
      if (given.plain.form == KernelArgument::Form::native) refuse_argument(name, parameter, {"a native handle"});
      check_form(given.plain, parameter, name);
      if (given.plain.storage == nullptr) return;
      view =
          View{row_major({given.plain.bytes / given.plain.type.size}), queue_, *given.plain.storage, given.plain.type};
    } else {
      view = given.view;
    }
    require_same_context(queue_.context(), view->storage.context(), name);
    if (parameter.passing == Passing::value) return accept_device_value(*view, parameter);
    if (!types_match(view->dtype, parameter.type))
      refuse_argument(name, parameter, {"an array of ", describe(view->dtype)});
    if (given.is_expression && signature_.uses[k].written)
      refuse_argument(name, parameter,
                      {"an expression, and may write it. Pass an Array, or declare the parameter const."});
  }

  void accept_device_value(View& view, const Parameter& parameter) const {
    if (view.rank() != 0)
      refuse_argument(signature_.name(), parameter,
                      {"an array of shape ", to_string(view.shape), ", and only one of rank 0 is a scalar"});
    if (types_match(view.dtype, parameter.type)) return;
    const DType from = view.dtype, to = parameter.type;
    const bool is_whole = from.is_integer() || from.kind == Kind::boolean;
    if (!is_number(from) || !is_number(to) || (from.kind == Kind::complex && to.kind != Kind::complex) ||
        (!is_whole && (to.is_integer() || to.kind == Kind::boolean)))
      refuse_argument(signature_.name(), parameter, {"an array of ", describe(from), ". Use cast or item()."});
    view = converted(view, to);
  }

  void check_sizes() {
    const Parameter* first = nullptr;
    for (size_t k = 0; k < arrays_.size(); ++k) {
      const Parameter& parameter = signature_.parameters[k];
      if (parameter.passing == Passing::value) continue;
      const size_t size = arrays_[k].view->size();
      if (first == nullptr) {
        first = &parameter;
        size_ = size;
      } else if (signature_.uses[k].at_i && size != size_) {
        refuse_argument(signature_.name(), parameter,
                        {size, " elements. It is indexed as ", parameter.name, "[i], so it needs the ", size_, " of '",
                         first->name, "'."});
      }
    }
  }

  /// Copies each input that a write could change before it is read. Returns whether any overlap remains.
  bool separate_inputs() {
    bool aliased = false;
    for (size_t out = 0; out < arrays_.size(); ++out) {
      if (!signature_.uses[out].written) continue;
      for (size_t in = 0; in < arrays_.size(); ++in) {
        if (in == out || !arrays_[in].view || !may_overlap(*arrays_[in].view, *arrays_[out].view)) continue;
        if (!signature_.uses[in].written && !in_step(in, out)) {
          arrays_[in].view = copy_of(*arrays_[in].view);
        } else if (needs_stand_in(out)) {
          refuse_argument(signature_.name(), signature_.parameters[out],
                          {"a view with gaps that overlaps '", signature_.parameters[in].name,
                           "', and the kernel may write both. Declare one const, or pass contiguous arrays."});
        } else {
          aliased = true;
        }
      }
    }
    return aliased;
  }

  /// Whether the two are the same elements, each of which only its own work-item touches.
  bool in_step(size_t a, size_t b) const {
    const View &first = *arrays_[a].view, &second = *arrays_[b].view;
    const Layout p = with_merged_axes(first), q = with_merged_axes(second);
    return signature_.declarations[a].is_array && !signature_.uses[a].elsewhere && !signature_.uses[b].elsewhere &&
           first.dtype.size == second.dtype.size && p.offset == q.offset && p.shape == q.shape &&
           p.strides == q.strides;
  }

  bool needs_stand_in(size_t k) const { return signature_.uses[k].as_pointer && !arrays_[k].view->is_contiguous(); }

  void bind(size_t k, const TemplateArgument& given) {
    Bound& array = arrays_[k];
    if (!array.view) {
      arguments_.push_back(convert_value(given.plain, signature_.parameters[k], signature_.name()));
      variant_ += variant::value;
      return;
    }
    const bool written = signature_.uses[k].written;
    if (needs_stand_in(k)) {
      if (written) array.original = array.view;
      array.view = copy_of(*array.view);
    }
    arguments_.push_back(accesses(array.view->storage, written ? Access::write : Access::read));
    arguments_.push_back(value<cl_long>(array.view->offset));
    if (array.view->is_contiguous()) {
      variant_ += signature_.declarations[k].is_array ? variant::contiguous : variant::device_value;
      return;
    }
    const Layout layout = with_merged_axes(*array.view);
    variant_ += static_cast<char>((layout.size() > UINT32_MAX ? variant::huge : variant::strided) +
                                  static_cast<int>(layout.rank()));
    for (size_t axis = 0; axis < layout.rank(); ++axis) {
      // An axis's step is its stride less the span of the next axis, so that locating an element needs no remainders.
      const std::int64_t span = axis + 1 < layout.rank() ? layout.shape[axis + 1] * layout.strides[axis + 1] : 0;
      arguments_.push_back(value<cl_long>(layout.strides[axis] - span));
      if (axis > 0) arguments_.push_back(value<cl_long>(layout.shape[axis]));
    }
  }

  const Signature& signature_;
  Queue queue_;
  std::vector<Bound> arrays_;  // never resized, since `arguments_` points into it
  std::vector<Argument> arguments_;
  std::string variant_;
  size_t size_ = 0;
};

}  // namespace cleat::detail
