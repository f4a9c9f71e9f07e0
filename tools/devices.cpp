// `cleat devices`
#include <cleat/device/choose.hpp>
#include <cleat/device/layer.hpp>

#include "commands.hpp"
#include "properties.hpp"

namespace tool {
namespace {

namespace detail = cleat::detail;

constexpr int listing_version = 1;

/// The machine, and what a program that asks no question would get.
struct Survey {
  std::vector<cleat::Device> listed = detail::all_devices();
  detail::Machine machine = detail::describe_machine(listed);
  detail::Choice choice;
  std::string error;
  Status status = success;

  Survey() {
    try {
      choice = detail::choose(machine, detail::load_settings({}), nullptr);
    } catch (const cleat::DeviceNotFound& refusal) {
      error = refusal.what();
      status = no_device;
    } catch (const cleat::InvalidArgument& refusal) {
      error = refusal.what();
      status = bad_usage;
    }
  }

  bool shows(const cleat::Device& device) const { return detail::is_visible(machine, detail::info(device)); }
  bool chooses(const cleat::Device& device) const {
    return std::count(choice.devices.begin(), choice.devices.end(), &detail::info(device)) != 0;
  }
};

Json device_as_json(const Survey& survey, const cleat::Device& device, bool verbose) {
  const detail::DeviceInfo& info = detail::info(device);
  Json entry = {{"id", info.id},
                {"selector", detail::selector_of({&info})},
                {"name", info.name},
                {"board_name", info.board_name},
                {"vendor", info.vendor},
                {"platform", info.platform_name},
                {"type", detail::class_of(info).name},
                {"is_gpu", device.is_gpu()},
                {"opencl_version", info.version},
                {"opencl_c_version", info.c_version},
                {"driver_version", info.driver_version},
                {"global_memory", info.global_memory},
                {"fp64", device.has_fp64()},
                {"fp16", device.has_fp16()},
                {"experimental", !detail::traits(device).tested},
                {"chosen", survey.chooses(device)}};
  if (verbose)
    for (const Property& property : properties_of(device)) entry["properties"][property.name] = property.value;
  return entry;
}

void print_json(const Survey& survey, bool verbose) {
  Json listing = {{"version", listing_version}, {"platforms", survey.machine.platforms}, {"devices", Json::array()}};
  for (const cleat::Device& device : survey.listed)
    if (survey.shows(device)) listing["devices"].push_back(device_as_json(survey, device, verbose));
  const bool chosen = survey.status == success;
  listing["chosen"] = chosen ? Json(detail::selector_of(survey.choice.devices)) : Json();
  listing["reason"] = chosen ? survey.choice.reason : survey.error;
  say({listing.dump(2, ' ', false, Json::error_handler_t::replace)});
}

void print_device(const Survey& survey, const cleat::Device& device, bool verbose) {
  const detail::DeviceInfo& info = detail::info(device);
  const auto row = [verbose](const std::string& name, std::initializer_list<detail::Piece> value) {
    say({"    ", padded(name, verbose ? 31 : 10), cat(value)});
  };
  say({survey.chooses(device) ? "* " : "  ", detail::listed_name(info)});
  row("selector", {detail::selector_of({&info})});
  row("id", {info.id});
  row("type", {detail::class_of(info).name, ", by ", info.vendor});
  row("driver", {info.platform_name, " ", info.driver_version,
                 detail::traits(device).tested ? "" : " (experimental: cleat's tests have not run on this family)"});
  row("OpenCL", {info.version});
  row("OpenCL C", {info.c_version});
  row("memory", {detail::byte_count(info.global_memory)});
  row("FP64", {device.has_fp64() ? "yes" : "no"});
  row("FP16", {device.has_fp16() ? "yes" : "no"});
  if (verbose) {
    row("platform_version", {device.platform().version()});
    for (const Property& property : properties_of(device)) row(property.name, {property.text});
  }
  say({});
}

void print_text(const Survey& survey, bool verbose) {
  size_t hidden = 0;
  std::vector<bool> has_device(survey.machine.platforms.size());
  for (const cleat::Device& device : survey.listed) {
    has_device[detail::info(device).platform_index] = true;
    if (survey.shows(device)) {
      print_device(survey, device, verbose);
    } else {
      ++hidden;
    }
  }
  for (size_t index = 0; index < has_device.size(); ++index)
    if (!has_device[index]) say({"Platform ", index, " (", survey.machine.platforms[index], ") has no device."});
  if (hidden != 0) say({"CLEAT_VISIBLE_DEVICES hides ", hidden, " of ", survey.listed.size(), " devices."});
  if (survey.status != success) return;
  const detail::Choice& choice = survey.choice;
  say({"Chosen (*): ", detail::selector_of(choice.devices), ", because ", choice.reason, "."});
  const std::string warning =
      detail::idle_gpu_warning(survey.machine, choice, detail::sign_of_gpu(detail::path_from("SystemRoot")));
  if (!warning.empty()) detail::warn({warning});
}

}  // namespace

Status list_devices(const DevicesOptions& options) {
  const Survey survey;
  if (options.json) {
    print_json(survey, options.verbose);
  } else {
    print_text(survey, options.verbose);
  }
  if (survey.status != success) std::fprintf(stderr, "%s\n", survey.error.c_str());
  return survey.status;
}

}  // namespace tool
