// The files that a program includes, so that a cache can tell when one has changed.
#pragma once

#include <cleat/base/files.hpp>
#include <cleat/base/hash.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail {

/// The folders of the -I options, which may be in double quotes.
CLEAT_COLD inline std::vector<std::string> include_folders(std::string_view options) {
  std::vector<std::string> folders;
  std::string word;
  bool quoted = false;
  for (const char c : cat({options, " "})) {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || !is_space(c)) {
      word.push_back(c);
    } else if (word != "-I") {
      if (starts_with(word, "-I")) folders.push_back(word.substr(2));
      word.clear();
    }
  }
  return folders;
}

/// It does not preprocess. It reads every file that any directive could mean, which errs toward rebuilding.
class IncludeScan {
 public:
  CLEAT_COLD IncludeScan(std::string_view text, std::string_view options) : folders_(include_folders(options)) {
    folders_.push_back(std::string("."));
    for (const char* option : {"-include", "-imacros", "-isystem", "-iquote", "-idirafter"})
      complete_ &= !contains(options, option);
    scan(text, ".", 0);
  }

  /// A line with the path and hash of each file. Empty if nothing is included.
  const std::string& summary() const { return summary_; }
  /// False if the program may depend on something that the summary does not cover.
  bool complete() const { return complete_; }

 private:
  CLEAT_COLD void scan(std::string_view source, const std::string& own_folder, unsigned depth) {
    for (const char* unknown : {"__has_include", "__DATE__", "__TIME"}) complete_ &= !contains(source, unknown);
    std::string text(source);
    for (const char* splice : {"\\\r\n", "\\\n"}) replace_all(text, splice, "");
    constexpr std::string_view keyword = "include";
    for (size_t at = text.find(keyword); at != std::string::npos; at = text.find(keyword, at + 1)) {
      const std::string_view before = trim(std::string_view(text).substr(0, at));
      if (!ends_with(before, "#") && !ends_with(before, "%:") && !ends_with(before, "*/")) continue;
      const std::string_view rest = trim(std::string_view(text).substr(at + keyword.size()));
      const size_t end = rest.find(starts_with(rest, "<") ? '>' : '"', 1);
      const bool is_literal = (starts_with(rest, "<") || starts_with(rest, "\"")) && end != std::string_view::npos;
      if (!is_literal || !follow(rest.substr(1, end - 1), own_folder, depth)) complete_ = false;
    }
  }

  CLEAT_COLD bool follow(std::string_view name, const std::string& own_folder, unsigned depth) {
    bool found = visit(std::string(name), depth);
    found |= visit(cat({own_folder, "/", name}), depth);
    for (const std::string& folder : folders_) found |= visit(cat({folder, "/", name}), depth);
    return found;
  }

  CLEAT_COLD bool visit(const std::string& path, unsigned depth) {
    constexpr size_t largest_file = size_t{64} << 20;
    constexpr unsigned deepest = 200;
    const std::string real = real_path(path);
    if (real.empty()) return false;
    if (contains(summary_, cat({" ", real, "\n"}))) return true;
    const FileContents file = read_file(real, largest_file);
    if (file.error != 0 || depth == deepest) return false;
    append(summary_, {hash_of(file.bytes), " ", real, "\n"});
    scan(file.bytes, parent_folder(path), depth + 1);
    return true;
  }

  std::vector<std::string> folders_;
  std::string summary_;
  bool complete_ = true;
};

}  // namespace cleat::detail
