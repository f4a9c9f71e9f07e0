// What a source's directives bring in: its files, for a cache to tell when one has changed, and its macros.
#pragma once

#include <cleat/base/builtin_headers.hpp>
#include <cleat/base/files.hpp>
#include <cleat/base/hash.hpp>
#include <cleat/base/tokenizer.hpp>
#include <cleat/runtime/source/build_options.hpp>
#include <cleat/runtime/source/user_text.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace cleat::detail {

using Names = std::unordered_set<std::string>;

/// It does not preprocess. It reads every file that any directive could mean, and notes every macro of every branch.
class IncludeScan {
 public:
  IncludeScan(std::string_view text, std::string_view options) : folders_(option_values(options, "-I")) {
    folders_.emplace_back(".");
    for (const char* option : {"-include", "-imacros", "-isystem", "-iquote", "-idirafter"})
      reads_options_ &= option_values(options, option).empty();
    for (const char* flag : {"-D", "-U"})
      for (const std::string& definition : option_values(options, flag)) macros_.emplace(defined_name(definition));
    scan(spliced(text), ".", 0);
  }

  /// A line with the path and hash of each file. Empty if no file is included.
  const std::string& summary() const { return summary_; }
  /// False if the program may depend on something that the summary does not cover.
  bool complete() const { return knows_all_macros() && !is_volatile_; }
  /// False if an option brings in text, or changes where files are found, in a way that is not followed here.
  bool reads_options() const { return reads_options_; }
  bool knows_all_macros() const { return reads_options_ && found_all_; }
  bool has_macros() const { return !macros_.empty() || !knows_all_macros(); }
  /// Whether a `#define`, an `#undef` or an option that has been seen names it.
  bool may_define(std::string_view name) const { return macros_.count(std::string(name)) != 0; }

  bool includes(const char* builtin_header) const { return builtins_.count(builtin_header) != 0; }
  /// Whether a file includes a built-in header, which the compiler would then look for in vain.
  bool has_builtin_in_file() const { return has_builtin_in_file_; }

  /// Text that has been scanned, spliced and with the files in place of their `#include`s. One that was not found is
  /// left to the compiler, or else is an `#error`.
  std::string inlined(std::string_view text, bool must_be_whole = false) const {
    Inlining state{{}, {}, must_be_whole};
    inline_files(spliced(text), "source", ".", state);
    return std::move(state.out);
  }

 private:
  struct File {
    std::string folder, text;
  };

  void scan(std::string_view text, const std::string& own_folder, unsigned depth) {
    for_each_identifier(text, [&](std::string_view name) {
      if (name[0] == '_') is_volatile_ |= is_one_of(name, "__has_include __DATE__ __TIME__ __TIMESTAMP__");
    });
    Tokenizer tokens(text);
    while (const CToken token = tokens.next()) {
      if (!token.is_directive()) continue;
      Tokenizer inner(token);
      if (inner.next().is("define undef")) macros_.emplace(inner.next().text);
      const IncludedName included = included_by(token);
      if (is_builtin_header(included.name)) {
        builtins_.emplace(included.name);
        has_builtin_in_file_ |= depth > 0;
      } else if (included.is_include) {
        bool found = false;
        for (const std::string& path : places_of(included, own_folder)) found |= visit(path, depth);
        found_all_ &= found;
      }
    }
  }

  /// Where the file may be, in the order in which compilers look.
  std::vector<std::string> places_of(const IncludedName& included, const std::string& own_folder) const {
    std::vector<std::string> paths;
    if (included.name.empty()) return paths;
    if (included.is_quoted) paths.push_back(cat({own_folder, "/", included.name}));
    for (const std::string& folder : folders_) paths.push_back(cat({folder, "/", included.name}));
    paths.emplace_back(included.name);
    return paths;
  }

  bool visit(const std::string& path, unsigned depth) {
    constexpr unsigned deepest = 200;
    const std::string real = real_path(path);
    if (real.empty() || !fs::is_regular_file(file_status(real))) return false;
    if (files_.count(real) != 0) return true;
    const FileContents contents = read_file(real, largest_source);
    if (contents.error || depth == deepest) return false;
    append(summary_, {hash_of(contents.bytes), " ", real, "\n"});
    const File& file =
        files_[real] = {real_path(parent_folder(path)), spliced(without_byte_order_marks(contents.bytes))};
    check_nesting(file.text, real);
    scan(file.text, file.folder, depth + 1);
    return true;
  }

  struct Inlining {
    std::string out;
    std::unordered_map<std::string, unsigned> copies;  // of each file so far
    bool must_be_whole;
  };

  void inline_files(std::string_view text, std::string_view name, const std::string& folder, Inlining& state) const {
    size_t copied = 0;
    LineCounter lines(text, name);
    Tokenizer tokens(text);
    while (const CToken token = tokens.next()) {
      if (!token.is_directive()) continue;
      const IncludedName included = included_by(token);
      Tokenizer inner(token);
      const bool is_once = inner.next().is("pragma") && inner.next().is("once");
      if (!is_once && (!included.is_include || is_builtin_header(included.name))) continue;
      state.out += text.substr(copied, token.begin - copied);
      copied = token.end;
      if (is_once) {
        append(state.out, {"#define CLEAT_ONCE_", hash_of(name)});
      } else if (!inline_file(included, folder, state)) {
        state.out += state.must_be_whole ? "#error" : text.substr(token.begin, token.end - token.begin);
      } else {
        lines.move_to(token.end);
        append(state.out, {"#line ", lines.line() + 1, " \"", lines.file(), "\""});
      }
    }
    state.out += text.substr(copied);
  }

  bool inline_file(const IncludedName& included, const std::string& folder, Inlining& state) const {
    // Headers that include each other would multiply. By now a guard has been passed, so the compiler skips the file.
    constexpr unsigned most_copies = 8;
    for (const std::string& path : places_of(included, folder)) {
      const auto found = files_.find(real_path(path));
      if (found == files_.end()) continue;
      std::string name = found->first;
      for (char& c : name) c = c == '\\' || c == '"' || c == '\n' ? '/' : c;
      append(state.out, {"#ifndef CLEAT_ONCE_", hash_of(name), "\n"});
      if (++state.copies[name] > most_copies) {
        append(state.out, {"#include \"", found->first, "\""});
      } else {
        append(state.out, {"#line 1 \"", name, "\"\n"});
        inline_files(found->second.text, name, found->second.folder, state);
      }
      state.out += "\n#endif\n";
      return true;
    }
    return false;
  }

  std::vector<std::string> folders_;
  std::unordered_map<std::string, File> files_;  // by their real paths
  Names macros_, builtins_;
  std::string summary_;
  bool reads_options_ = true, found_all_ = true, is_volatile_ = false, has_builtin_in_file_ = false;
};

}  // namespace cleat::detail
