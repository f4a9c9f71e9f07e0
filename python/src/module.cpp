// The extension module pycleat._core. Its public names are the package's; the rest serve the package's Python.
#include "array.hpp"

namespace pycleat {

void bind_devices(nb::module_& module) {
  using cleat::Device;
  const auto selected = [](const std::string& selector) {
    cleat::Config config;
    config.device = selector;
    return cleat::create_some_context(config).device();
  };
  nb::class_<Device>(module, "Device", "An OpenCL device, by a selector such as '0:1', 'nvidia' or 'gpu'.")
      .def(
          "__init__", [=](Device* self, const std::string& selector) { new (self) Device(selected(selector)); },
          "selector"_a)
      .def_prop_ro("id", &Device::id)
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("is_gpu", &Device::is_gpu)
      .def_prop_ro("has_fp64", &Device::has_fp64)
      .def_prop_ro("global_memory", &Device::global_memory)
      .def(
          "stats",
          [](const Device& self) {
            const cleat::Stats stats = queue_for(self).context().stats();
            nb::typed<nb::dict, nb::str, nb::int_> counts;
            counts["builds"] = stats.builds, counts["launches"] = stats.launches;
            counts["bytes_in_use"] = stats.bytes_in_use, counts["bytes_peak"] = stats.bytes_peak;
            return counts;
          },
          "What the device has done so far.")
      .def(
          "__eq__",
          [](const Device& self, nb::handle other) {
            return nb::isinstance<Device>(other) && core::raw(self) == core::raw(nb::cast<const Device&>(other));
          },
          nb::arg().none())
      .def("__hash__", [](const Device& self) { return std::hash<std::string>()(self.id()); })
      .def("__repr__", [](const Device& self) {
        return core::cat({"Device('", self.id(), "', ", self.name(), ")"});
      });
  module.def("devices", &cleat::devices, "The devices that may be used.");
  module.def(
      "default_device", [] { return Queues::instance().chosen().device(); },
      "The device that CTX, the settings or the prompt choose.");
  module.def(
      "synchronize", [] { Queues::instance().finish_all(); }, "Waits for all the work that has been started.");
}

namespace {

void bind_types(nb::module_& module) {
  nb::class_<DType>(module, "DType", "An element type.")
      .def_prop_ro("name", &name_of)
      .def_ro("itemsize", &DType::size)
      .def(
          "__eq__",
          [](DType self, nb::handle other) { return nb::isinstance<DType>(other) && self == nb::cast<DType>(other); },
          nb::arg().none())
      .def("__hash__", [](DType self) { return std::hash<std::string>()(name_of(self)); })
      .def("__repr__", [](DType self) { return "pycleat." + name_of(self); });
  std::vector<DType> all;
  for (const core::ElementType& row : core::element_types)
    if (row.type.kind != Kind::extended) all.push_back(row.type);
  module.def("_all_dtypes", [all] { return all; });
  module.def("_promote", [](DType a, nb::handle b) {
    if (nb::isinstance<DType>(b)) return promoted(a, nb::cast<DType>(b));
    const std::optional<Scalar> number = number_of(b);
    if (!number) raise(PyExc_TypeError, {"result_type takes arrays, types and numbers"});
    return promoted(a, *number);
  });
}

/// A later one is tried first, and each is a subclass of the nearest of Python's own.
void bind_errors(nb::module_& module) {
  const nb::exception<cleat::Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<cleat::BuildError> build(module, "BuildError", error);
  const nb::exception<cleat::DeviceNotFound> device(module, "DeviceNotFound", error);
  const nb::exception<cleat::Unsupported> unsupported(module, "Unsupported", error);
  const nb::exception<cleat::OutOfMemory> memory(module, "OutOfMemory", PyExc_MemoryError);
  const nb::exception<cleat::InvalidArgument> invalid(module, "InvalidArgument", PyExc_ValueError);
}

}  // namespace
}  // namespace pycleat

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace pycleat;
  nb::set_leak_warnings(false);  // a daemon thread or a traceback may well hold an array at exit
  module.attr("_version") = CLEAT_VERSION;
  bind_errors(module);
  bind_types(module);
  bind_devices(module);
  nb::class_<Array> array(module, "Array", "An array on a device, as the Python array API standard describes it.");
  bind_array(module, array);
  bind_elementwise(module, array);
  bind_indexing(module, array);
  bind_views(module, array);
  bind_functions(module, array);
  bind_linalg(module);
  bind_networks(module);
  bind_random(module);
  bind_kernels(module);
  bind_transforms(module);
  bind_control(module);
}
