// Fills in a Config from the environment and from the settings file.
#pragma once

#include <cleat/base/error.hpp>
#include <cleat/base/files.hpp>
#include <cleat/base/log.hpp>
#include <cleat/device/config.hpp>
#include <cleat/device/settings_text.hpp>

#include <string>
#include <string_view>
#include <unordered_set>

namespace cleat::detail {

inline constexpr int settings_version = 1;
inline constexpr size_t max_settings_bytes = 1000000;

struct Settings {
  Config config;
  std::string device_origin;  // the selector and where it came from, such as "CTX='0:1'"
};

struct SettingKey {
  enum class Takes { selector, fraction, flag };
  const char* name;
  const char* variable;
  Takes takes;
  std::optional<bool> Config::*flag = nullptr;
};

// Of several variables for one key, the last that is set wins.
inline constexpr SettingKey setting_keys[] = {
    {"device", "PYOPENCL_CTX", SettingKey::Takes::selector},
    {"device", "CTX", SettingKey::Takes::selector},
    {"device", "CLEAT_DEVICE", SettingKey::Takes::selector},
    {"require_fp64", "CLEAT_REQUIRE_FP64", SettingKey::Takes::flag, &Config::require_fp64},
    {"interactive", "CLEAT_INTERACTIVE", SettingKey::Takes::flag, &Config::interactive},
    {"soft_placement", "CLEAT_SOFT_PLACEMENT", SettingKey::Takes::flag, &Config::soft_placement},
    {"log_placement", "CLEAT_LOG_PLACEMENT", SettingKey::Takes::flag, &Config::log_placement},
    {"memory_fraction", "CLEAT_MEMORY_FRACTION", SettingKey::Takes::fraction},
    {"allow_growth", "CLEAT_ALLOW_GROWTH", SettingKey::Takes::flag, &Config::allow_growth},
};

inline void check_fraction(std::optional<double> fraction, std::string_view origin) {
  if (fraction && *fraction > 0 && *fraction <= 1) return;
  refuse({origin, " is not a share of memory. Give a number above 0 and at most 1, such as 0.4 or 40%."});
}

/// Sets one field from text. `origin` quotes the setting and says where it stands.
inline void apply_setting(Settings& settings, const SettingKey& key, const std::string& value,
                          const std::string& origin) {
  if (key.takes == SettingKey::Takes::flag) {
    settings.config.*key.flag = parse_switch(value);
    if (!(settings.config.*key.flag))
      refuse({origin, " is neither yes nor no. Give true, yes, on or 1, or their opposite."});
  } else if (key.takes == SettingKey::Takes::selector) {
    settings.config.device = value;
    settings.device_origin = origin;
  } else {
    settings.config.memory_fraction = parse_number(value);
    check_fraction(settings.config.memory_fraction, origin);
  }
}

inline const SettingKey& nearest_key(std::string_view name) {
  const SettingKey* nearest = setting_keys;
  for (const SettingKey& key : setting_keys)
    if (edit_distance(name, key.name) < edit_distance(name, nearest->name)) nearest = &key;
  return *nearest;
}

/// Reads the contents of a settings file. Throws `InvalidArgument` at a bad line; adds to `warnings` for a doubtful
/// one.
inline Settings parse_settings(std::string_view bytes, const std::string& path, std::vector<std::string>& warnings) {
  Settings settings;
  std::unordered_set<std::string> seen;
  size_t number = 0;
  for (const std::string& text : split(decode_text(bytes), '\n')) {
    const SettingLine line = parse_setting_line(text);
    const std::string where = cat({path, ":", ++number, ": "});
    if (line.problem != nullptr) refuse({where, line.problem});
    if (line.key.empty()) continue;
    const std::string origin = cat({where, line.key, " = '", line.value, "'"});
    const SettingKey& key = nearest_key(line.key);
    if (line.key == "version") {
      if (parse_number(line.value) != settings_version)
        refuse({origin, " is not a format that this cleat reads. It reads version ", settings_version, "."});
    } else if (line.key != key.name) {
      const bool means_version = edit_distance(line.key, "version") < edit_distance(line.key, key.name);
      warnings.push_back(cat({where, "unknown key '", line.key, "' is ignored. Did you mean '",
                              means_version ? "version" : key.name, "'?"}));
    } else {
      if (!seen.emplace(line.key).second) warnings.push_back(cat({origin, " overrides an earlier line"}));
      apply_setting(settings, key, line.value, origin);
    }
  }
  return settings;
}

/// Where the settings file is, or would be. Empty if the user has no home.
inline std::string settings_path() {
  std::string path = path_from("CLEAT_CONFIG");
  if (!path.empty()) return path;
  const std::string folder = config_folder();
  return folder.empty() ? "" : folder + "/config";
}

/// The bytes of the settings file. A missing file is an empty one.
inline std::string read_settings_file(const std::string& path) {
  FileContents file = read_file(path, max_settings_bytes);
  if (file.error == std::errc::file_too_large)
    refuse({path, " is over 1 MB, too large for a settings file. Remove it, or set CLEAT_CONFIG."});
  // A service often runs with a HOME that it may not enter.
  const bool out_of_reach =
      file.error == std::errc::permission_denied && !fs::exists(file_status(path)) && path_from("CLEAT_CONFIG").empty();
  if (file.error && !file.is_missing() && !out_of_reach)
    refuse({"the settings file ", path, " cannot be read: ", file.error.message()});
  return std::move(file.bytes);
}

/// `config`, with each unset field taken from the environment, or else from the settings file.
inline Settings load_settings(const Config& config) {
  const std::string path = settings_path();
  std::vector<std::string> warnings;
  Settings settings = parse_settings(read_settings_file(path), path, warnings);
  for (const std::string& warning : warnings) warn_once({warning});

  for (const SettingKey& key : setting_keys) {
    const std::optional<std::string> value = environment(key.variable);
    // An empty selector means the first device. Any other empty variable counts as not set.
    if (value && (!value->empty() || key.takes == SettingKey::Takes::selector))
      apply_setting(settings, key, *value, cat({key.variable, "='", *value, "'"}));
    if (key.flag != nullptr && config.*key.flag) settings.config.*key.flag = config.*key.flag;
  }
  if (config.device) {
    settings.config.device = config.device;
    settings.device_origin = cat({"Config::device '", *config.device, "'"});
  }
  if (config.memory_fraction) {
    check_fraction(config.memory_fraction, cat({"Config::memory_fraction ", *config.memory_fraction}));
    settings.config.memory_fraction = config.memory_fraction;
  }
  return settings;
}

/// As `load_settings`. A field that is set nowhere stays unset.
inline Config resolved(const Config& config) { return load_settings(config).config; }

}  // namespace cleat::detail
