// The long list of a device's properties, as one table that serves both text and JSON.
#include "properties.hpp"

namespace tool {
namespace {

enum class Form { text, number, size, bytes, yes_no, sizes, flags, choice };

struct PropertyRow {
  const char* name;
  cl_device_info query;
  Form form;
  const char* words = "";  // the names of the bits, or of the values, from 0 up
};

constexpr const char* float_flags =
    "denormals inf_nan round_to_nearest round_to_zero round_to_inf fma soft_float "
    "correctly_rounded_divide_sqrt";

constexpr PropertyRow property_rows[] = {
    {"vendor_id", CL_DEVICE_VENDOR_ID, Form::number},
    {"profile", CL_DEVICE_PROFILE, Form::text},
    {"types", CL_DEVICE_TYPE, Form::flags, "default cpu gpu accelerator custom"},
    {"available", CL_DEVICE_AVAILABLE, Form::yes_no},
    {"compiler_available", CL_DEVICE_COMPILER_AVAILABLE, Form::yes_no},
    {"max_compute_units", CL_DEVICE_MAX_COMPUTE_UNITS, Form::number},
    {"max_clock_frequency_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY, Form::number},
    {"max_work_item_dimensions", CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, Form::number},
    {"max_work_item_sizes", CL_DEVICE_MAX_WORK_ITEM_SIZES, Form::sizes},
    {"max_work_group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE, Form::size},
    {"max_parameter_size", CL_DEVICE_MAX_PARAMETER_SIZE, Form::size},
    {"address_bits", CL_DEVICE_ADDRESS_BITS, Form::number},
    {"little_endian", CL_DEVICE_ENDIAN_LITTLE, Form::yes_no},
    {"global_mem_size", CL_DEVICE_GLOBAL_MEM_SIZE, Form::bytes},
    {"max_mem_alloc_size", CL_DEVICE_MAX_MEM_ALLOC_SIZE, Form::bytes},
    {"global_mem_cache_size", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, Form::bytes},
    {"global_mem_cacheline_size", CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, Form::number},
    {"mem_base_addr_align_bits", CL_DEVICE_MEM_BASE_ADDR_ALIGN, Form::number},
    {"host_unified_memory", CL_DEVICE_HOST_UNIFIED_MEMORY, Form::yes_no},
    {"error_correction_support", CL_DEVICE_ERROR_CORRECTION_SUPPORT, Form::yes_no},
    {"local_mem_type", CL_DEVICE_LOCAL_MEM_TYPE, Form::choice, "none local global"},
    {"local_mem_size", CL_DEVICE_LOCAL_MEM_SIZE, Form::bytes},
    {"max_constant_buffer_size", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, Form::bytes},
    {"queue_properties", CL_DEVICE_QUEUE_PROPERTIES, Form::flags, "out_of_order profiling"},
    {"profiling_timer_resolution_ns", CL_DEVICE_PROFILING_TIMER_RESOLUTION, Form::size},
    {"single_fp_config", CL_DEVICE_SINGLE_FP_CONFIG, Form::flags, float_flags},
    {"double_fp_config", CL_DEVICE_DOUBLE_FP_CONFIG, Form::flags, float_flags},
    {"image_support", CL_DEVICE_IMAGE_SUPPORT, Form::yes_no},
    {"max_read_image_args", CL_DEVICE_MAX_READ_IMAGE_ARGS, Form::number},
    {"max_write_image_args", CL_DEVICE_MAX_WRITE_IMAGE_ARGS, Form::number},
    {"image2d_max_width", CL_DEVICE_IMAGE2D_MAX_WIDTH, Form::size},
    {"image2d_max_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT, Form::size},
    {"image3d_max_width", CL_DEVICE_IMAGE3D_MAX_WIDTH, Form::size},
    {"image3d_max_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT, Form::size},
    {"image3d_max_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH, Form::size},
    {"preferred_vector_width_char", CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, Form::number},
    {"preferred_vector_width_short", CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, Form::number},
    {"preferred_vector_width_int", CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, Form::number},
    {"preferred_vector_width_long", CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, Form::number},
    {"preferred_vector_width_float", CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, Form::number},
    {"preferred_vector_width_double", CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, Form::number},
    {"extensions", CL_DEVICE_EXTENSIONS, Form::text},
};

// From cl_nv_device_attribute_query.
constexpr PropertyRow nvidia_rows[] = {
    {"compute_capability_major", 0x4000, Form::number},
    {"compute_capability_minor", 0x4001, Form::number},
    {"registers_per_block", 0x4002, Form::number},
    {"warp_size", 0x4003, Form::number},
    {"gpu_overlap", 0x4004, Form::yes_no},
    {"kernel_exec_timeout", 0x4005, Form::yes_no},
    {"integrated_memory", 0x4006, Form::yes_no},
};

Json ask_driver(cl_device_id device, const PropertyRow& row) {
  using cleat::detail::query;
  const std::vector<std::string> words = cleat::detail::split(row.words, ' ');
  switch (row.form) {
    case Form::text:
      return cleat::detail::query_text(clGetDeviceInfo, device, row.query);
    case Form::number:
      return query<cl_uint>(clGetDeviceInfo, device, row.query);
    case Form::size:
      return query<size_t>(clGetDeviceInfo, device, row.query);
    case Form::bytes:
      return query<cl_ulong>(clGetDeviceInfo, device, row.query);
    case Form::yes_no:
      return query<cl_bool>(clGetDeviceInfo, device, row.query) != 0;
    case Form::sizes:
      return cleat::detail::query_list<size_t>(clGetDeviceInfo, device, row.query);
    case Form::choice:
      return words[query<cl_uint>(clGetDeviceInfo, device, row.query) % words.size()];
    case Form::flags:
      break;
  }
  const auto bits = query<cl_ulong>(clGetDeviceInfo, device, row.query);
  Json set = Json::array();
  for (size_t bit = 0; bit < words.size(); ++bit)
    if ((bits >> bit & 1) != 0) set.push_back(words[bit]);
  return set;
}

std::string as_words(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.empty()) return value.is_null() ? "not reported" : "none";
  if (!value.is_array()) return value.dump();
  std::vector<std::string> words;
  for (const Json& element : value) words.push_back(as_words(element));
  return cleat::detail::join(words, ", ");
}

}  // namespace

std::vector<Property> properties_of(const cleat::Device& device) {
  std::vector<PropertyRow> rows(std::begin(property_rows), std::end(property_rows));
  if (device.has_extension("cl_nv_device_attribute_query"))
    rows.insert(rows.end() - 1, std::begin(nvidia_rows), std::end(nvidia_rows));
  std::vector<Property> properties;
  for (const PropertyRow& row : rows) {
    Json value;
    try {
      value = ask_driver(cleat::detail::raw(device), row);
    } catch (const cleat::Error&) {
      value = nullptr;  // a driver may refuse a query about a feature that it lacks
    }
    const bool is_bytes = row.form == Form::bytes && value.is_number();
    properties.push_back({row.name, value, is_bytes ? cleat::detail::byte_count(value) : as_words(value)});
  }
  return properties;
}

}  // namespace tool
