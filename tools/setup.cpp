// `cleat setup`
#include <cleat/tile.hpp>
#include <random>
#include <vector>

#include "commands.hpp"
#include "selection.hpp"

namespace tool {
namespace {

namespace detail = cleat::detail;

constexpr char product_source[] = "function (B[X,Z], C[Z,Y]) -> (A) { A[x,y : X,Y] = +(B[x,z] * C[z,y]); }";

/// Throws if the device's product differs from the host's. Small integers make every sum exact.
void check_product(const cleat::Device& device) {
  constexpr size_t rows = 65, depth = 47, columns = 63;
  std::mt19937 random(1);
  std::vector<float> b(rows * depth), c(depth * columns), expected(rows * columns);
  for (std::vector<float>* matrix : {&b, &c})
    for (float& value : *matrix) value = static_cast<float>(random() % 19) - 9;
  for (size_t x = 0; x < rows; ++x)
    for (size_t z = 0; z < depth; ++z)
      for (size_t y = 0; y < columns; ++y) expected[x * columns + y] += b[x * depth + z] * c[z * columns + y];

  say({"Multiplying two matrices on ", device.name(), " with this Tile code:\n\n    ", product_source, "\n"});
  const cleat::Queue queue{cleat::Context(device)};
  const cleat::tile::Function product(queue.context(), product_source);
  if (product(cleat::to_device(queue, b, {rows, depth}), cleat::to_device(queue, c, {depth, columns}))[0].get() !=
      expected)
    throw cleat::Error("the product differs from the host's. Nothing was saved. Try `cleat doctor`.", CL_INVALID_VALUE);
  say({"The result matches the host's."});
}

/// Ids, unlike numbers, stay the same when another driver is installed.
std::string lasting_selector(const std::vector<cleat::Device>& devices) {
  if (devices.size() == 1) return devices[0].id();
  const std::string platform = detail::info(devices[0]).platform_name;
  std::string selector = platform.substr(0, platform.find_first_of(":#;/'\""));
  for (const cleat::Device& device : devices) detail::append(selector, {device == devices[0] ? ':' : ',', device.id()});
  return selector;
}

/// The file's text with its `device` line set and all others kept.
std::string with_device(const std::string& bytes, const std::string& selector) {
  std::vector<std::string> lines;
  if (!bytes.empty()) lines = detail::split(detail::decode_text(bytes), '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();

  std::vector<std::string> edited;
  bool has_version = false, has_device = false;
  for (const std::string& line : lines) {
    const detail::SettingLine setting = detail::parse_setting_line(line);
    has_version |= setting.key == "version";
    if (setting.key != "device") {
      edited.push_back(line);
    } else if (!std::exchange(has_device, true)) {
      edited.push_back(cat({"device = ", selector, setting.comment.empty() ? "" : "  ", setting.comment}));
    }
  }
  if (!has_version) edited.push_back(cat({"version = ", detail::settings_version}));
  if (!has_device) edited.push_back("device = " + selector);
  const char* const ending = detail::contains(bytes, "\r") ? "\r\n" : "\n";
  return detail::join(edited, ending) + ending;
}

std::vector<cleat::Device> pick_from_menu() {
  selected_devices(std::nullopt);  // throws if there is nothing to pick
  const std::vector<cleat::Device> listed = detail::all_devices();
  detail::Machine machine = detail::describe_machine(listed);
  machine.require_fp64 = detail::resolved({}).require_fp64.value_or(false);
  if (!detail::has_terminal())
    detail::refuse({"setup has no terminal to ask at. Give --device SELECTOR, with `auto` or one of:",
                    detail::list_choices(machine)});
  return detail::devices_among(listed, detail::ask_for_devices(machine, {stdin, stderr}));
}

}  // namespace

Status setup(const Selector& selector) {
  const std::string named = detail::settings_path(), target = detail::real_path(named);
  const std::string path = target.empty() ? named : target;  // a link to the file stays a link
  if (path.empty()) detail::refuse({"there is no home folder to keep settings in. Set CLEAT_CONFIG to a file."});
  if (std::filesystem::exists(detail::file_status(path)) &&
      !std::filesystem::is_regular_file(detail::file_status(path)))
    detail::refuse({path, " is not a plain file. Set CLEAT_CONFIG to one."});

  const std::vector<cleat::Device> chosen = selector ? selected_devices(selector) : pick_from_menu();
  for (const cleat::Device& device : chosen) check_product(device);

  const std::string saved = lasting_selector(chosen);
  if (const std::error_code error =
          detail::write_file_atomically(path, with_device(detail::read_settings_file(path), saved)))
    throw cleat::Error(cat({"cannot write ", path, ": ", error.message()}), CL_INVALID_VALUE);
  say({"Saved 'device = ", saved, "' in ", path, "."});
  const detail::Settings now = detail::load_settings({});
  if (now.config.device != saved) say({"Note: ", now.device_origin, " overrides it for as long as it is set."});
  return success;
}

}  // namespace tool
