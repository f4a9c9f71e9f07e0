// The names of a model's classes.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "safetensors.hpp"

namespace mobilenet {

/// Reads one name a line, or the `id2label` of a Transformers config.json.
inline std::vector<std::string> load_labels(const std::string& path, size_t classes) {
  const std::string text = read_whole_file(path);
  const nlohmann::json config = nlohmann::json::parse(text, nullptr, false);
  std::vector<std::string> labels;
  if (config.is_object()) {
    const nlohmann::json names = config.value("id2label", nlohmann::json());
    while (names.contains(std::to_string(labels.size()))) labels.push_back(names[std::to_string(labels.size())]);
  } else {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) labels.push_back(line.substr(0, line.find('\r')));
  }
  if (labels.size() != classes) {
    throw std::runtime_error("'" + path + "' names " + std::to_string(labels.size()) + " classes, but the model has " +
                             std::to_string(classes));
  }
  return labels;
}

}  // namespace mobilenet
