// `cleat doctor`. This process never calls OpenCL: a child takes each step in which a driver could crash or hang.
#include <algorithm>
#include <cleat/base/files.hpp>
#include <cleat/device/settings.hpp>

#include "commands.hpp"
#include "host.hpp"
#include "properties.hpp"
#include "vendors.hpp"

namespace tool {
namespace {

namespace detail = cleat::detail;

/// Changes a variable for the children that start in this scope.
class ChildVariable {
 public:
  ChildVariable(const char* name, const std::optional<std::string>& value)
      : name_(name), old_(detail::environment(name)) {
    set_variable(name, value);
  }
  ChildVariable(const ChildVariable&) = delete;
  ChildVariable& operator=(const ChildVariable&) = delete;
  ~ChildVariable() { set_variable(name_, old_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

/// A child's message on one line, without the library's prefix.
std::string words_of(std::string message) {
  for (const char* prefix : {"cleat: warning: ", "cleat: "}) detail::replace_all(message, prefix, "");
  message = detail::trim(message);
  detail::replace_all(message, "\n", "\n         ");
  return message;
}

std::string what_happened(const ChildResult& child) {
  const std::string words = words_of(child.err);
  return cat({child.accident.empty() ? "failed" : child.accident, words.empty() ? "" : ": ", words});
}

/// The JSON of `cleat devices`, or null. Some drivers print to standard output around it.
Json listing_in(const ChildResult& child) {
  const std::string out = detail::decode_text(child.out);
  const size_t start = out.find("{\n  \"version\""), end = out.rfind("\n}");
  if (!child.accident.empty() || start == std::string::npos || end == std::string::npos) return nullptr;
  Json listing = Json::parse(out.substr(start, end + 2 - start), nullptr, false);
  return listing.is_object() ? listing : Json();
}

class Doctor {
 public:
  explicit Doctor(DoctorOptions options) : options_(std::move(options)) {}

  Status examine() {
    say({"Drivers"});
    check_registrations();
    const bool listed = list_all_devices();
    if (listed) {
      say({"Hardware"});
      check_hardware();
      say({"Devices"});
      for (const Json& device : listing_["devices"]) check_device(device);
      if (listing_["devices"].empty()) report_no_device();
    }
    say({"Settings"});
    check_settings(listed && !listing_["devices"].empty());
    say({"\n", faults_ == 0 ? "No fault found." : cat({faults_, faults_ == 1 ? " fault" : " faults", " found."})});
    return faults_ == 0 ? success : fault;
  }

 private:
  using Words = std::initializer_list<detail::Piece>;

  static void fine(Words finding) { say({"  ok     ", cat(finding)}); }
  static void note(Words finding) { say({"  note   ", cat(finding)}); }
  void report(Words cause, Words fix) {
    ++faults_;
    say({"  FAULT  ", cat(cause), "\n         Fix: ", cat(fix)});
  }

  ChildResult run(const std::vector<std::string>& arguments) const {
    return run_self(arguments, options_.timeout_seconds);
  }
  ChildResult run_listing() const { return run({"devices", "--json", "--verbose"}); }

  void check_registrations() {
    for (const Registration& entry : registry_.entries) {
      if (!entry.problem.empty()) {
        report({entry.place, " ", entry.problem},
               {"make it a readable file of one line, the name of the driver's library"});
        continue;
      }
      const ChildResult load = run({"probe-library", "--", entry.library});
      const std::string error = words_of(load.err), missing = missing_file(error);
      const std::string names = cat({entry.place, " names ", entry.library});
      if (load.succeeded()) {
        fine({names, ", which loads"});
      } else if (missing == entry.library) {
        report({names, ", which is missing"},
               {"reinstall that driver, add its folder to the library path, or remove the entry"});
      } else if (!missing.empty()) {
        report({names, ", which needs ", missing, ", and that is missing"},
               {"install the package that has ", missing, ", or add its folder to the library path"});
      } else {
        report({names, ", and loading it ", what_happened(load)}, {"reinstall that driver, or remove the entry"});
      }
    }
    if (registry_.entries.empty()) note({registry_.place, " registers no driver"});
  }

  /// The file that a loader's message says it cannot find, if that is what it says.
  static std::string missing_file(const std::string& error) {
    const size_t end = error.find(": cannot open shared object file");
    return end == std::string::npos || detail::contains(error, "Permission denied") ? "" : error.substr(0, end);
  }

  bool list_all_devices() {
    const ChildVariable unhidden("CLEAT_VISIBLE_DEVICES", std::nullopt), warnings("CLEAT_LOG", "warn");
    const ChildResult child = run_listing();
    for (const std::string& line : detail::split(child.err, '\n'))
      if (detail::contains(line, detail::cannot_list_devices))
        report({words_of(line)}, {"update or remove that driver"});
    listing_ = listing_in(child);
    if (!listing_.is_null()) return true;
    const int faults_before = faults_;
    for (const Registration& entry : registry_.entries) {  // one driver at a time, to find the culprit
      if (!registry_.can_be_overridden || entry.library.empty()) continue;
      // The first is for Debian's loader, and the second for Khronos's.
      const ChildVariable alone("OCL_ICD_VENDORS",
                                detail::ends_with(entry.place, ".icd") ? entry.place : entry.library);
      const ChildVariable only("OCL_ICD_FILENAMES", entry.library);
      const ChildResult single = run_listing();
      if (listing_in(single).is_null())
        report({"listing the devices of ", entry.place, " ", what_happened(single)},
               {"update that driver, or remove the entry: it stops every OpenCL program"});
    }
    if (faults_ == faults_before)
      report({"listing the devices ", what_happened(child)},
             {"update the drivers, or remove them one at a time to find which"});
    return false;
  }

  bool lists_gpu_of(const Vendor& vendor) const {
    return std::any_of(listing_["devices"].begin(), listing_["devices"].end(), [&](const Json& device) {
      const std::string maker = detail::lower(device["vendor"].get<std::string>());
      return device["is_gpu"] == true && (device["properties"]["vendor_id"] == vendor.pci_id ||
                                          detail::contains_word(maker, detail::lower(vendor.name)));
    });
  }

  /// The vendor's driver library, if it is installed and the loader has not been told of it. OCL_ICD_FILENAMES does not
  /// count, since some loaders ignore it.
  std::string unregistered_library(const Vendor& vendor) const {
    for (const Registration& entry : registry_.entries)
      if (entry.place != "OCL_ICD_FILENAMES" && detail::contains(entry.library, vendor.library_stem)) return {};
    for (const std::string& library : detail::split(vendor.libraries, ' '))
      if (run({"probe-library", "--", library}).succeeded()) return library;
    return {};
  }

  void report_unregistered(const Vendor& vendor, const std::string& library) {
    const std::string file = cat({"/", detail::lower(vendor.name), ".icd"});
    const std::string folder =
        std::filesystem::is_directory(detail::file_status(registry_.place)) ? registry_.place : "/etc/OpenCL/vendors";
    report({vendor.name, "'s driver ", library, " is installed, but no .icd file in ", registry_.place, " names it"},
           {"as root: mkdir -p '", folder, "' && echo ", library, " > '", folder, file, "'\n",
            "         or, for one shell: export OCL_ICD_VENDORS=$(mktemp -d)/; echo ", library, " > $OCL_ICD_VENDORS",
            file});
  }

  bool rusticl_is_off() const {
    const auto& platforms = listing_["platforms"];
    const auto& devices = listing_["devices"];
    return std::count(platforms.begin(), platforms.end(), "rusticl") != 0 &&
           detail::path_from("RUSTICL_ENABLE").empty() &&
           std::none_of(devices.begin(), devices.end(),
                        [](const Json& device) { return device["platform"] == "rusticl"; });
  }

  /// Gives the most specific cause that it can for each GPU that is not listed.
  void check_hardware() {
    const std::vector<Card> cards = installed_cards(options_.root);
    const std::vector<LockedNode> locked = locked_nodes(options_.root);
    bool any_gpu = false;
    for (const Vendor& vendor : gpu_vendors) {
      const auto card =
          std::find_if(cards.begin(), cards.end(), [&](const Card& c) { return c.vendor == vendor.pci_id; });
      if (lists_gpu_of(vendor)) {
        any_gpu = true;
        fine({"a GPU by ", vendor.name, " is listed"});
        continue;
      }
      const int faults_before = faults_;
      const std::string library = unregistered_library(vendor);
      if (!library.empty()) report_unregistered(vendor, library);
      for (const LockedNode& node : locked)
        if (node.vendor == vendor.pci_id) report_locked(node);
      if (card == cards.end()) continue;
      any_gpu = true;
      if (faults_ != faults_before) continue;
      const std::string cause =
          cat({"this machine has a GPU by ", vendor.name, " (", card->evidence, ") that no platform lists"});
      if (rusticl_is_off()) {
        report({cause, ", and rusticl is installed but not enabled"},
               {"export RUSTICL_ENABLE=", vendor.mesa_driver, ", or ", vendor.advice});
      } else {
        const std::string folder = detail::path_from("OCL_ICD_VENDORS");
        const bool lacks_slash =
            std::filesystem::is_directory(detail::file_status(folder)) && !detail::ends_with(folder, "/");
        report({cause},
               {vendor.advice, lacks_slash ? ". Older loaders also need a / at the end of OCL_ICD_VENDORS" : ""});
      }
    }
    for (const LockedNode& node : locked)
      if (node.vendor == 0) report_locked(node);
    if (!any_gpu) note({"found no GPU by NVIDIA, AMD, Intel or Arm"});
    if (rusticl_is_off() && !listing_["devices"].empty())
      note({"rusticl is installed but not enabled. RUSTICL_ENABLE=radeonsi, iris or llvmpipe gives it a device."});
  }

  void report_locked(const LockedNode& node) {
    report(
        {"no permission to read and write ", node.path, ": ", node.error},
        {"sudo usermod -aG ", node.group, " $USER, then log in again. In a container, add --group-add ", node.group});
  }

  void report_no_device() {
    if (detail::loaded_function("clGetPlatformIDs") == nullptr) {
      report({"the OpenCL loader, " CLEAT_LOADER_FILE ", is missing"}, {detail::loader_advice});
      return;
    }
    if (rusticl_is_off()) {
      report({"no platform has a device, and rusticl is installed but not enabled"},
             {"export RUSTICL_ENABLE=radeonsi (AMD), iris (Intel) or llvmpipe (the CPU)"});
      return;
    }
    const bool redirected = !detail::path_from("OCL_ICD_VENDORS").empty();
    report({registry_.entries.empty() ? "no OpenCL driver is registered" : "no driver has a device"},
           {redirected ? "unset OCL_ICD_VENDORS, or " : "",
            "install your GPU vendor's driver, or PoCL for the CPU (Debian and Ubuntu: apt install pocl-opencl-icd)"});
  }

  void check_device(const Json& device) {
    const std::string selector = device["selector"], version = device["opencl_version"];
    const std::string name = cat({selector, " ", device["name"].get<std::string>()});
    if (detail::starts_with(version, "OpenCL 1.0") || detail::starts_with(version, "OpenCL 1.1")) {
      report({name, " has ", version, ", and cleat needs 1.2"},
             {"install a newer driver. With Mesa, use rusticl in place of Clover."});
      return;
    }
    const ChildResult child = run({"probe-kernel", selector});
    if (child.succeeded()) return fine({name, " builds and runs a kernel"});
    report({"a test kernel on ", name, " ", what_happened(child)},
           {"update its driver. Until then, leave it out of CLEAT_VISIBLE_DEVICES."});
  }

  void check_settings(bool has_devices) {
    const std::string path = detail::settings_path();
    try {
      std::vector<std::string> warnings;
      detail::parse_settings(detail::read_settings_file(path), path, warnings);
      for (const std::string& warning : warnings) report({warning}, {"correct or remove that line"});
      const ChildVariable quiet("CLEAT_LOG", "off");
      detail::load_settings({});
    } catch (const cleat::InvalidArgument& error) {
      return report({words_of(error.what())}, {"correct or remove that setting"});
    }
    fine({std::filesystem::exists(detail::file_status(path)) ? path + " is valid"
                                                             : "there is no settings file. `cleat setup` makes one."});
    if (!has_devices) return;
    const ChildVariable strict("CLEAT_SOFT_PLACEMENT", "0");
    const Json listing = listing_in(run_listing());
    if (listing.is_null()) return report({"listing the devices worked once and then failed"}, {"update the drivers"});
    const std::string reason = words_of(listing["reason"]);
    if (listing["chosen"].is_null())
      return report({reason}, {"change or remove that setting. `cleat setup` saves a selector that works."});
    fine({"programs get device ", listing["chosen"].get<std::string>(), ", because ", reason});
  }

  DoctorOptions options_;
  Registry registry_ = registered_drivers();
  Json listing_;
  int faults_ = 0;
};

}  // namespace

Status doctor(const DoctorOptions& options) { return Doctor(options).examine(); }

}  // namespace tool
