// Binds the arguments of one call of a kernel template.
#pragma once

#include <cleat/algorithm/template/merge.hpp>
#include <cleat/algorithm/template/range.hpp>
#include <cleat/algorithm/template/variant.hpp>
#include <cleat/runtime/launch/binding.hpp>

#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace cleat::detail {

/// Checks everything on construction, before any array of the caller's is written. It must not outlive the arguments.
class TemplateCall {
 public:
  /// `context` is the one that the template was made for.
  TemplateCall(const Signature& signature, TemplateArguments all, const Context& context)
      : signature_(signature), queue_(queue_of(signature, all)), arrays_(signature.parameters.size()) {
    require_same_context(context, queue_.context(), signature.name());
    const TemplateArgument* const given = all.end() - arrays_.size();
    variant_.arguments.resize(arrays_.size());
    for (size_t k = 0; k < arrays_.size(); ++k) accept(k, given[k]);
    range_ = given == all.begin() ? range_of_arrays() : range_of(given - 1, signature.name());
    check_sizes();
    separate_overlaps();
    for (size_t k = 0; k < arrays_.size(); ++k) bind(k, given[k]);
    variant_.is_ranged = range_.start != 0 || range_.step != 1;
    if (variant_.is_ranged) arguments_.insert(arguments_.end(), {value(range_.start), value(range_.step)});
    if (signature.checks_indices) {
      open_report();
      arguments_.insert(arguments_.end(), {value(report_->memory()), value(site_)});
    }
    arguments_.push_back(value<cl_ulong>(range_.count));
  }
  TemplateCall(const TemplateCall&) = delete;
  TemplateCall& operator=(const TemplateCall&) = delete;

  const Queue& queue() const { return queue_; }
  size_t size() const { return range_.count; }
  const Variant& variant() const { return variant_; }
  /// The values of CLEAT_PARAMS.
  const std::vector<Argument>& arguments() const { return arguments_; }

  /// Returns to the caller's views what the kernels wrote to their stand-ins.
  void finish(Event* done) const {
    for (const Bound& array : arrays_)
      if (array.original && !array.before) copy_elements(*array.original, *array.view, done);
    for (size_t k = 0; k < arrays_.size(); ++k)
      if (const Bound& array = arrays_[k]; array.before)
        merge_changes(*array.original, *array.before, *array.view, report_->memory(), site_, k, done);
    if (report_) expect_report(queue_, report_, done);
  }

 private:
  struct Bound {
    std::optional<View> view;      // what the kernel gets
    std::optional<View> original;  // if that is a stand-in which it may write
    std::optional<View> before;    // if only the changes are to go back
    size_t lanes = 1;              // elements of the view for each of the parameter's vectors or rows
    size_t size() const { return view->size() / lanes; }
  };

  static const Queue& queue_of(const Signature& signature, TemplateArguments given) {
    const bool has_range = given.size() > 0 && given.begin()->queue != nullptr;
    if (has_range) range_of(given.size() > 1 ? given.begin() + 1 : nullptr, signature.name());
    const size_t count = given.size() - (has_range ? 2 : 0);
    if (count != signature.parameters.size()) refuse_count(signature.name(), signature.parameters, count);
    if (has_range) return *given.begin()->queue;
    for (size_t k = 0; k < count; ++k)
      if (given.begin()[k].view && signature.is_array(k)) return given.begin()[k].view->queue;
    refuse({"kernel '", signature.name(), "' runs on the queue of its first Array, and was given none for a pointer. ",
            "Call it as kernel(queue, count, arguments...), or wrap a buffer as Array<T>(queue, buffer, {size})."});
  }

  [[noreturn]] void reject(size_t k, std::initializer_list<Piece> given) const {
    refuse_argument(signature_.name(), signature_.parameters[k], given);
  }

  void accept(size_t k, const TemplateArgument& given) {
    const Parameter& parameter = signature_.parameters[k];
    std::optional<View>& view = arrays_[k].view;
    if (given.queue != nullptr || given.slice != nullptr) reject(k, {"a queue or a Slice, which come first"});
    if (!given.view) {
      const KernelArgument& plain = given.plain;
      if (plain.form == KernelArgument::Form::native) reject(k, {"a native handle"});
      check_form(plain, parameter, signature_.name());
      if (plain.storage == nullptr) return;
      view = View{row_major({plain.bytes / plain.type.size}), queue_, *plain.storage, plain.type};
    } else {
      view = given.view;
    }
    require_same_context(queue_.context(), view->storage.context(), signature_.name());
    view->queue = queue_;  // for any copy
    if (parameter.passing == Passing::value) return accept_device_value(k);
    if (!points_at(parameter, view->dtype)) reject(k, {"an array of ", describe(view->dtype)});
    const size_t lanes = arrays_[k].lanes = std::max<size_t>(parameter.type.size / view->dtype.size, 1);
    if (view->size() % lanes != 0) reject(k, {view->size(), " elements, which is no multiple of ", lanes});
    if (given.is_expression && signature_.uses[k].may_write)
      reject(k, {"an expression, and may write it. Pass an Array, or declare the parameter const."});
  }

  void accept_device_value(size_t k) {
    View& view = *arrays_[k].view;
    if (view.rank() != 0)
      reject(k, {"an array of shape ", to_string(view.shape), ", and only one of rank 0 is a scalar"});
    if (takes_as_it_is(signature_.parameters[k], view.dtype)) return;
    const DType from = view.dtype, to = signature_.parameters[k].type;
    const bool is_whole = from.is_integer() || from.kind == Kind::boolean;
    if (!is_number(from) || !is_number(to) || (from.kind == Kind::complex && to.kind != Kind::complex) ||
        (!is_whole && (to.is_integer() || to.kind == Kind::boolean)))
      reject(k, {"an array of ", describe(from), ". Use cast or item()."});
    view = converted(view, to);
  }

  /// An index for each element of the arrays that are used only at `[i]`, or else of the first.
  IndexRange range_of_arrays() const {
    size_t first = 0;
    while (!signature_.is_array(first)) ++first;
    size_t leader = first;
    while (leader < arrays_.size() && !signature_.uses[leader].only_at_i()) ++leader;
    // Nothing would stop a pointer at the end of a first array that is shorter.
    if (leader == arrays_.size() || (arrays_[first].size() < arrays_[leader].size() &&
                                     (signature_.uses[first].as_pointer || !signature_.checks_indices)))
      leader = first;
    const size_t count = arrays_[leader].size();
    for (size_t k = 0; k < arrays_.size(); ++k)
      if (const ArrayUse& use = signature_.uses[k]; use.only_at_i() && arrays_[k].size() != count)
        reject(k, {arrays_[k].size(), " elements. It is indexed as ", signature_.parameters[k].name,
                   "[i], so it needs the ", count, " of '", signature_.parameters[leader].name, "'."});
    return {0, 1, count};
  }

  void check_sizes() const {
    for (size_t k = 0; k < arrays_.size(); ++k)
      if (signature_.uses[k].at_i && !range_.lies_within(arrays_[k].size()))
        reject(k, {arrays_[k].size(), " elements. It is indexed as ", signature_.parameters[k].name,
                   "[i], and i goes from ", range_.start, " to ", range_.last(), "."});
  }

  /// Sees to it that no argument shows what the kernel writes through another.
  void separate_overlaps() {
    for (size_t out = 0; out < arrays_.size(); ++out)
      for (size_t in = 0; signature_.uses[out].may_write && in < arrays_.size(); ++in)
        if (in != out && arrays_[in].view && may_overlap(*arrays_[in].view, *arrays_[out].view)) separate(in, out);
  }

  void separate(size_t in, size_t out) {
    const ArrayUse &use = signature_.uses[in], &other = signature_.uses[out];
    Bound& array = arrays_[in];
    const bool can_share = !needs_stand_in(in) && !needs_stand_in(out);
    if (signature_.is_array(in) && !use.is_used()) return;
    if (!use.may_write) {
      const bool is_struct = signature_.parameters[in].type.kind == Kind::opaque;
      variant_.arguments[in].is_fetched = can_share && in_step(in, out) && !is_struct;
      variant_.is_aliased |= variant_.arguments[in].is_fetched;
      if (!variant_.arguments[in].is_fetched) array.view = copy_of(*array.view);
    } else if (can_share &&
               ((use.assigned && other.assigned && in_step(in, out)) || (!use.plainly && !other.plainly))) {
      variant_.is_aliased = true;
    } else {
      array.original = array.view;
      array.before = copy_of(*array.view);
      array.view = copy_of(*array.before);
      open_report();
    }
  }

  /// Whether the two are the same elements, each of which only its own work-item touches.
  bool in_step(size_t a, size_t b) const {
    const View &first = *arrays_[a].view, &second = *arrays_[b].view;
    const Layout p = with_merged_axes(first), q = with_merged_axes(second);
    return signature_.uses[a].only_at_i() && signature_.uses[b].only_at_i() &&
           same_memory(first.storage, second.storage) && first.dtype == second.dtype &&
           arrays_[a].lanes == arrays_[b].lanes && p.offset == q.offset && p.shape == q.shape && p.strides == q.strides;
  }

  bool needs_stand_in(size_t k) const {
    const Bound& array = arrays_[k];
    const bool is_untyped = signature_.is_untyped(k);
    if (!array.view->is_contiguous()) return signature_.uses[k].as_pointer || array.lanes > 1 || is_untyped;
    return array.view->offset % to_index(array.lanes) != 0 || (is_untyped && array.view->offset != 0);
  }

  void open_report() {
    if (report_) return;
    report_ = state(queue_).stream->checks().report(raw(queue_));
    site_ = report_->number_of(signature_.site);
    in_turn_ = report_->begin_call();
  }

  void bind(size_t k, const TemplateArgument& given) {
    Bound& array = arrays_[k];
    if (!array.view)
      return arguments_.push_back(convert_value(given.plain, signature_.parameters[k], signature_.name()));
    const bool may_write = signature_.uses[k].may_write;
    if (needs_stand_in(k)) {
      if (may_write) array.original = array.view;
      array.view = copy_of(*array.view);
    }
    Variant::Passed& passed = variant_.arguments[k];
    passed.in_memory = true;
    passed.holds_bools = array.view->dtype.kind == Kind::boolean && Variant::may_hold_bools(signature_, k);
    arguments_.push_back(accesses(array.view->storage, may_write ? Access::write : Access::read));
    arguments_.push_back(value<cl_long>(array.view->offset / to_index(array.lanes)));
    if (signature_.is_measured(k)) arguments_.push_back(value<cl_ulong>(array.size()));
    passed.locator = bind_locator(*array.view, arguments_);
  }

  const Signature& signature_;
  Queue queue_;
  std::vector<Bound> arrays_;  // never resized, since `arguments_` points into it
  std::vector<Argument> arguments_;
  Variant variant_;
  IndexRange range_;
  std::shared_ptr<IndexReport> report_;  // if a kernel may post to it
  cl_int site_ = 0;
  std::unique_lock<std::mutex> in_turn_;
};

}  // namespace cleat::detail
