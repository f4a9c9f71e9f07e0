// Users' own OpenCL C: programs, and the three kernel templates.
#include <deque>
#include <functional>

#include "array.hpp"

namespace pycleat {
namespace {

struct LocalMemory {
  size_t count;
  DType type;
};

/// The arguments of one call. Any array that can be written may be, so each first gets memory that is its own.
class Arguments {
 public:
  explicit Arguments(const nb::args& given) {
    if (Recording::current() != 0)
      core::refuse({"a kernel of your own cannot be called under compile or grad, which would not see its work"});
    for (const nb::handle object : given) {
      Entry& entry = entries_.emplace_back();
      if (nb::isinstance<Array>(object)) {
        entry.array = nb::cast<const Array&>(object);
      } else if (nb::isinstance<LocalMemory>(object)) {
        const auto& local = nb::cast<const LocalMemory&>(object);
        entry.plain = {Form::local, local.type, nullptr,
                       nullptr,     0,          core::saturating_multiply(local.count, local.type.size)};
      } else if (const std::optional<Scalar> number = number_of(object)) {
        entry.bytes = core::bytes_of(as_element(*number, number->type), number->type);
        entry.plain = {Form::value, number->type, entry.bytes.data};
      } else {
        raise(PyExc_TypeError,
              {"a kernel takes arrays, numbers and Local, and was given ", nb::inst_name(object).c_str()});
      }
    }
  }

  /// Calls `launch` once every array has its view.
  void run(const std::function<void()>& launch, size_t next = 0) {
    while (next < entries_.size() && (!entries_[next].array || entries_[next].view)) ++next;
    if (next == entries_.size()) return launch();
    const Array& array = *entries_[next].array;
    if (!array.is_writable()) {
      entries_[next].view = core::evaluate(array.value());
      return run(launch, next);
    }
    array.in_place([&](const core::View& all) {
      for (Entry& entry : entries_)
        if (entry.array && entry.array->identity() == array.identity() && entry.array->is_writable())
          entry.view = all.with(entry.array->layout());
      run(launch, next);
    });
  }

  std::vector<core::KernelArgument> for_kernel() const {
    std::vector<core::KernelArgument> list;
    list.reserve(entries_.size());
    for (const Entry& entry : entries_) list.push_back(entry.view ? core::argument_for(*entry.view) : entry.plain);
    return list;
  }

  std::vector<core::TemplateArgument> for_template() const {
    std::vector<core::TemplateArgument> list;
    list.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      list.push_back(entry.view ? core::TemplateArgument(*entry.view) : core::TemplateArgument(entry.plain));
      list.back().is_expression = entry.array && !entry.array->is_writable();
    }
    return list;
  }

 private:
  using Form = core::KernelArgument::Form;
  struct Entry {
    std::optional<Array> array;
    std::optional<core::View> view;
    core::ScalarBytes bytes{};
    core::KernelArgument plain;  // may point at `bytes`
  };

  std::deque<Entry> entries_;
};

struct BoundKernel {
  cleat::Kernel kernel;
  cleat::Queue queue;
};

cleat::Grid grid_of(const Shape& global, const std::optional<Shape>& local) {
  const auto spread = [](const Shape& sizes, const auto& take) {
    if (sizes.empty() || sizes.rank() > 3)
      core::refuse({"a grid has one to three sizes, and was given ", to_string(sizes)});
    return sizes.rank() == 1   ? take(sizes[0])
           : sizes.rank() == 2 ? take(sizes[0], sizes[1])
                               : take(sizes[0], sizes[1], sizes[2]);
  };
  const cleat::Grid grid = spread(global, [](auto... sizes) { return cleat::Grid(sizes...); });
  return local ? spread(*local, [&](auto... sizes) { return grid.local(sizes...); }) : grid;
}

/// A template, with the call that runs it and the queue of its device.
template <int kind>
struct Template {
  std::function<std::optional<Array>(core::TemplateArguments)> call;
  cleat::Queue queue;

  std::optional<Array> operator()(const nb::args& given) const {
    std::optional<Array> result;
    Arguments arguments(given);
    arguments.run([&] { result = call(arguments.for_template()); });
    Queues::instance().pace(queue);
    return result;
  }
};

template <class Build>
auto built_without_gil(const Build& build) {
  const nb::gil_scoped_release released;
  return build();
}

void bind_programs(nb::module_& module) {
  nb::class_<LocalMemory>(module, "Local", "Room for so many elements in each work-group, for a __local parameter.")
      .def(nb::init<size_t, DType>(), "count"_a, "dtype"_a);
  nb::class_<BoundKernel>(module, "Kernel", "A kernel of a Program.")
      .def(
          "__call__",
          [](const BoundKernel& self, const Shape& global, const std::optional<Shape>& local, const nb::args& given) {
            const cleat::Grid grid = grid_of(global, local);
            Arguments arguments(given);
            arguments.run([&] { core::KernelCaller::call(self.kernel, self.queue, grid, arguments.for_kernel()); });
            Queues::instance().pace(self.queue);
          },
          "global_size"_a, "local_size"_a.none(), "args"_a,
          nb::sig("def __call__(self, global_size: int | tuple[int, ...], local_size: int | tuple[int, ...] | None, "
                  "*args: Array | Local | complex) -> None"));
  nb::class_<cleat::Program>(module, "Program", "OpenCL C that has been built for a device.")
      .def(
          "__init__",
          [](cleat::Program* self, Text source, Text options, const OptionalDevice& device) {
            const cleat::Context& context = queue_for(device).context();
            new (self) cleat::Program(built_without_gil([&] { return cleat::Program(context, source, options); }));
          },
          "source"_a, "options"_a = "", nb::kw_only(), "device"_a = nb::none())
      .def(
          "kernel",
          [](const cleat::Program& self, Text name) {
            return BoundKernel{self.kernel(name), queue_for(self.context().device())};
          },
          "name"_a);
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_programs(module);
  const auto name = "name"_a = "", preamble = "preamble"_a = "";
  const auto device = "device"_a = nb::none();
  nb::class_<Template<0>>(module, "ElementwiseKernel", "Runs an operation for each index i of its arrays.")
      .def(
          "__init__",
          [](Template<0>* self, Text arguments, Text operation, Text own, Text first, const OptionalDevice& on) {
            const cleat::Queue& queue = queue_for(on);
            const auto made = built_without_gil([&] {
              return core::make_elementwise(queue.context(), arguments, operation, {own, first});
            });
            new (self) Template<0>{
                [made](core::TemplateArguments given) { return core::call_elementwise(made, given), std::nullopt; },
                queue};
          },
          "arguments"_a, "operation"_a, nb::kw_only(), name, preamble, device)
      .def(
          "__call__", [](const Template<0>& self, const nb::args& given) { self(given); },
          nb::sig("def __call__(self, *args: Array | complex) -> None"));
  nb::class_<Template<1>>(module, "ReductionKernel",
                          "Combines map_expr over each index i by reduce_expr, an expression in a and b.")
      .def(
          "__init__",
          [](Template<1>* self, DType type, Text neutral, Text reduce, Text map, Text arguments, Text own, Text first,
             const OptionalDevice& on) {
            const cleat::Queue& queue = queue_for(on);
            const auto made = built_without_gil([&] {
              return core::make_fold(queue.context(), type, {arguments, map, reduce, neutral}, {own, first});
            });
            new (self) Template<1>{[made](core::TemplateArguments given) {
                                     return Array(core::load_node(core::call_reduction(made, given)));
                                   },
                                   queue};
          },
          "dtype"_a, "neutral"_a, "reduce_expr"_a, "map_expr"_a, "arguments"_a, nb::kw_only(), name, preamble, device)
      .def(
          "__call__", [](const Template<1>& self, const nb::args& given) { return *self(given); },
          nb::sig("def __call__(self, *args: Array | complex) -> Array"));
  nb::class_<Template<2>>(module, "ScanKernel",
                          "Scans input_expr by scan_expr, and runs output_statement for each index i.")
      .def(
          "__init__",
          [](Template<2>* self, DType type, Text arguments, Text input, Text scan, Text neutral, Text output,
             Text segments, Text own, Text first, const OptionalDevice& on) {
            const cleat::Queue& queue = queue_for(on);
            const auto made = built_without_gil([&] {
              return core::make_fold(queue.context(), type, {arguments, input, scan, neutral, output, segments},
                                     {own, first});
            });
            new (self) Template<2>{
                [made](core::TemplateArguments given) { return core::call_scan(made, given), std::nullopt; }, queue};
          },
          "dtype"_a, "arguments"_a, "input_expr"_a, "scan_expr"_a, "neutral"_a, "output_statement"_a, nb::kw_only(),
          "is_segment_start_expr"_a = "", name, preamble, device)
      .def(
          "__call__", [](const Template<2>& self, const nb::args& given) { self(given); },
          nb::sig("def __call__(self, *args: Array | complex) -> None"));
}

}  // namespace pycleat
