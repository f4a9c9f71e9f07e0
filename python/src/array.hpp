// Python's array: a mutable view, as in NumPy, of a value of the graph. All of it needs the GIL.
//
// Small expressions of elements stay lazy, and so fuse. Everything else starts at the call, unless `compile` or `grad`
// is recording. A write goes to memory that no other value reads, and so never changes or spoils a lazy one.
#pragma once

#include <cleat/core/rearrange.hpp>

#include <map>
#include <memory>
#include <unordered_set>
#include <vector>

#include "devices.hpp"

namespace pycleat {

/// The elements that an array and its views share.
class Elements {
 public:
  Elements(NodePtr value, std::uint64_t recording) : owner(recording) { set(std::move(value)); }
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;
  ~Elements() { borrowers().erase(this); }

  const NodePtr& node() const { return node_; }
  void set(NodePtr value) {
    node_ = std::move(value);
    const bool borrows = node_->op() != core::Op::load || node_->size() * node_->type.size < node_->storage.bytes();
    if (borrows && owner == 0) {
      borrowers().insert(this);
    } else {
      borrowers().erase(this);
    }
  }

  /// Whether they are in memory, in order, that nothing else reads.
  bool are_private() const {
    return node_->op() == core::Op::load && core::is_identity(node_->layout) && node_.use_count() == 1 &&
           node_->storage.is_unshared();
  }

  bool are_read_by(const NodePtr& value) const {
    bool found = false;
    core::for_each_node({value}, [&](const NodePtr& each) {
      found |= each->op() == core::Op::load && each->storage == node_->storage;
      return !found;
    });
    return found;
  }

  /// Computes the lazy values that read this memory, if that is less work than copying it. A loop that reads one row
  /// and writes another then copies no whole array.
  void dismiss_readers() {
    std::vector<Elements*> readers;
    size_t work = 0;
    for (Elements* other : borrowers())
      if (other != this && other->node_->trace == 0 && are_read_by(other->node_))
        readers.push_back(other), work += other->node_->size();
    if (work >= node_->size()) return;
    for (Elements* reader : readers) reader->set(core::load_node(core::evaluate(reader->node_)));
  }

  const std::uint64_t owner;  // the recording that may write them, or 0 outside all
  std::uint64_t version = 0;  // counts the writes

 private:
  /// Those whose values may be in the memory of others. Python may free an array after statics have been destroyed.
  static std::unordered_set<Elements*>& borrowers() {
    static auto* const all = new std::unordered_set<Elements*>;
    return *all;
  }

  NodePtr node_;
};

/// A call of a user's function by `compile` or `grad`, on this thread.
class Recording {
 public:
  /// The arrays from outside that the function has read, with their versions then.
  using Reads = std::map<std::weak_ptr<Elements>, std::uint64_t, std::owner_less<>>;

  Recording() : outer_(std::exchange(innermost, this)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    innermost = outer_;
    if (outer_ != nullptr) outer_->reads.insert(reads.begin(), reads.end());
  }

  static std::uint64_t current() { return innermost != nullptr ? innermost->serial_ : 0; }

  /// Refuses to give the host a floating-point value that a gradient would have to pass through.
  static void check_leaving(const NodePtr& value) {
    for (const Recording* each = innermost; each != nullptr; each = each->outer_) {
      const auto visit = [&](const NodePtr& node) {
        if (std::count(each->variables.begin(), each->variables.end(), node) != 0)
          core::refuse({"a value that is being differentiated was taken to the host, where its gradient would be ",
                        "lost. Use stop_gradient, or return it with has_aux."});
        const bool is_stopped = node->op() == core::Op::cast && node->pullback && node->sources.empty();
        return core::is_floating(node->type) && !is_stopped;
      };
      core::for_each_node({value}, visit, /*with_sources=*/true);
    }
  }

  static inline thread_local Recording* innermost = nullptr;
  Reads reads;
  std::vector<NodePtr> variables;  // of a gradient

 private:
  Recording* outer_;
  std::uint64_t serial_ = core::Node::next_serial();
};

inline core::Front current_front() { return Recording::current() != 0 ? core::Front::tensor : core::Front::expr; }

/// Starts to compute a node into new memory.
inline NodePtr started(const NodePtr& node) {
  if (node->trace != 0) core::refuse_traced_value();
  NodePtr load;
  {
    const nb::gil_scoped_release released;
    load = core::load_node(core::evaluate(node));
  }
  Queues::instance().pace(*load->queue);
  return load;
}

class Array {
 public:
  /// The node as it stands.
  explicit Array(NodePtr node, std::uint64_t owner = Recording::current())
      : elements_(std::make_shared<Elements>(std::move(node), owner)) {}

  /// A small expression stays lazy.
  static Array of(const NodePtr& node) {
    const std::uint64_t memory = node->queue->device().global_memory();
    if (node->size() > memory / node->type.size)
      core::fail<cleat::OutOfMemory>({"an array of shape ", to_string(node->shape), " and type ", name_of(node->type),
                                      " is larger than the device's ", core::byte_count(memory)});
    return Array(node->is_small || Recording::current() != 0 ? core::settled(node) : started(node));
  }
  static Array of(const Tensor& tensor) { return of(core::node_of(tensor)); }

  const Shape& shape() const { return layout_ ? layout_->shape : elements_->node()->shape; }
  DType dtype() const { return elements_->node()->type; }
  const cleat::Queue& queue() const { return *elements_->node()->queue; }
  /// Among the elements, in their row-major order.
  core::Layout layout() const { return layout_ ? *layout_ : core::row_major(shape()); }
  /// Whether it depends on the inputs of a function that is being traced, and so has no value yet.
  bool is_traced() const { return elements_->node()->trace != 0; }
  bool is_writable() const { return is_writable_; }

  Array view(const core::Layout& layout, bool is_writable = true) const {
    Array other = *this;
    other.layout_ = layout;
    other.is_writable_ &= is_writable;
    return other;
  }
  /// All the elements that this is a view of.
  Array whole() const {
    Array other = *this;
    other.layout_.reset();
    return other;
  }

  /// The value, as an operand. An expression that has been computed as a part of another is now stored.
  NodePtr value() const {
    if (Recording* const recording = Recording::innermost) {
      if (elements_->owner != Recording::current()) recording->reads.emplace(elements_, elements_->version);
    } else if (elements_->node()->was_computed || !elements_->node()->is_small) {
      store();
    }
    return layout_ ? core::view_node(elements_->node(), *layout_, current_front()) : elements_->node();
  }
  Tensor tensor() const { return core::as_tensor(value()); }

  /// Starts to compute the elements, unless that would cut a recording's graph.
  void store() const {
    const NodePtr node = elements_->node();
    if (Recording::current() != 0 || (node->op() == core::Op::load && core::is_identity(node->layout))) return;
    const NodePtr load = started(node);
    if (elements_->node() == node) elements_->set(load);  // another thread may have written meanwhile
  }

  /// The value in contiguous memory, once the device has computed it.
  core::View finished() const {
    store();
    const NodePtr node = value();
    const bool is_ready = node->op() == core::Op::load && node->layout.is_contiguous();
    core::View view = core::view_of(is_ready ? node : started(node));
    finish(view.queue);
    return view;
  }

  /// Sets the value, which has this array's type and broadcasts to it.
  void write(NodePtr value) const {
    check_writable();
    if (!core::broadcasts_to(value->shape, shape()))
      core::refuse({"a value of shape ", to_string(value->shape), " does not broadcast to ", to_string(shape())});
    if (value->queue) core::require_same_context(queue().context(), value->queue->context(), "an assignment");
    if (!layout_ || (core::is_identity(*layout_) && layout_->shape == elements_->node()->shape))
      return replace(value->on_host ? core::full_node(value, shape(), queue())
                                    : core::broadcast(value, shape(), "assign", current_front()));
    if (Recording::current() != 0) return scatter(positions(), value);
    if (elements_->are_read_by(value)) value = started(value);
    in_place([&](const core::View& all) { core::assign(all.with(*layout_), value, nullptr); });
  }

  /// The place of each element among all.
  NodePtr positions() const;
  /// Sets the elements at such places.
  void scatter(const NodePtr& places, const NodePtr& values) const;

  /// Calls `change` with the memory of all the elements, once no other value reads it.
  template <class Change>
  void in_place(const Change& change) const {
    check_writable();
    // This keeps the GIL, so that no other thread reads or writes the array halfway.
    if (!elements_->are_private()) elements_->dismiss_readers();
    const core::View all = private_memory();
    struct Renewal {
      ~Renewal() { array.renew(memory); }
      const Array& array;
      const core::View& memory;
    } const renewal{*this, all};
    change(all);
  }

  /// All the elements, in memory that no other value reads. Having changed it, call `renew`.
  core::View private_memory() const {
    return elements_->are_private() ? core::view_of(elements_->node()) : core::evaluate(checked_node());
  }
  void renew(const core::View& memory) const { elements_->set(core::load_node(memory)), ++elements_->version; }

  bool is_same_view(const Array& other) const { return elements_ == other.elements_ && layout() == other.layout(); }
  const Elements* identity() const { return elements_.get(); }

  void check_writable() const {
    if (!is_writable_) core::refuse({"this view repeats its elements, and so cannot be written. Copy it first."});
    if (Recording::current() != 0 && elements_->owner != Recording::current())
      core::refuse({"a function under compile or grad wrote to an argument, or to an array from outside. Write to a ",
                    "copy, and return it."});
  }

 private:
  const NodePtr& checked_node() const {
    if (elements_->node()->trace != 0) core::refuse_traced_value();
    return elements_->node();
  }

  void replace(const NodePtr& node) const {
    elements_->set(of(node).elements_->node());
    ++elements_->version;
  }

  std::shared_ptr<Elements> elements_;
  std::optional<core::Layout> layout_;
  bool is_writable_ = true;
};

using Arrays = std::vector<Array>;

inline Tensors tensors_of(const Arrays& arrays) {
  Tensors tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays) tensors.push_back(array.tensor());
  return tensors;
}

/// Outside a recording they are computed together.
inline Arrays arrays_of(const Tensors& tensors) {
  const bool computes = Recording::current() == 0;
  if (computes) {
    const nb::gil_scoped_release released;
    cleat::eval(tensors);
  }
  Arrays arrays;
  arrays.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    const NodePtr node = core::node_of(tensor);
    arrays.emplace_back(computes ? core::load_node(core::view_of(node)) : node);
  }
  if (computes && !arrays.empty()) Queues::instance().pace(arrays[0].queue());
  return arrays;
}

/// An array or a number, as either side of an operator.
struct Operand {
  /// Nothing if it is neither. A NumPy array is copied to the device of `beside`.
  static std::optional<Operand> from(nb::handle object, const Array& beside) {
    if (nb::isinstance<Array>(object)) return Operand{nb::cast<const Array&>(object)};
    if (const std::optional<Scalar> number = number_of(object)) return Operand{std::nullopt, *number};
    if (!nb::isinstance(object, nb::module_::import_("numpy").attr("ndarray"))) return std::nullopt;
    return Operand{uploaded(object, beside, nb::none())};
  }

  static Array uploaded(nb::handle object, const Array& beside, nb::handle dtype) {
    const nb::object asarray = nb::module_::import_("pycleat").attr("asarray");
    return nb::cast<Array>(asarray(object, "dtype"_a = dtype, "device"_a = beside.queue().device()));
  }

  NodePtr as(DType type) const {
    return array ? core::settled(core::cast_node(array->value(), type)) : core::scalar_node(as_element(number, type));
  }

  std::optional<Array> array;
  Scalar number{};
};

inline DType promoted(const Operand& a, const Operand& b) {
  if (a.array && b.array) return promoted(a.array->dtype(), b.array->dtype());
  if (a.array || b.array) return a.array ? promoted(a.array->dtype(), b.number) : promoted(b.array->dtype(), a.number);
  return promoted(default_type(a.number), b.number);
}

// The parts of the module.
void bind_devices(nb::module_& module);
void bind_array(nb::module_& module, nb::class_<Array>& array);
void bind_elementwise(nb::module_& module, nb::class_<Array>& array);
void bind_indexing(nb::module_& module, nb::class_<Array>& array);
void bind_views(nb::module_& module, nb::class_<Array>& array);
void bind_functions(nb::module_& module, nb::class_<Array>& array);
void bind_linalg(nb::module_& module);
void bind_networks(nb::module_& module);
void bind_random(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_control(nb::module_& module);

}  // namespace pycleat
