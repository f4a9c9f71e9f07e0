// The header of NumPy's .npy format, versions 1 to 3. These are pure functions.
#pragma once

#include <cleat/base/dtype.hpp>
#include <cleat/core/shape.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <string_view>

namespace cleat::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// Of all that comes before the elements. NumPy itself reads at most 10,000 bytes unless it is told to.
inline constexpr size_t longest_npy_header = size_t{1} << 20;

inline char host_byte_order() {
  const std::uint16_t one = 1;
  char first = 0;
  std::memcpy(&first, &one, 1);
  return first == 1 ? '<' : '>';
}

/// Such as `f4`. Empty for a type that NumPy lacks.
inline std::string npy_code(DType type) {
  constexpr std::pair<Kind, char> letters[] = {{Kind::boolean, 'b'},
                                               {Kind::signed_integer, 'i'},
                                               {Kind::unsigned_integer, 'u'},
                                               {Kind::real, 'f'},
                                               {Kind::complex, 'c'}};
  for (const auto& [kind, letter] : letters)
    if (kind == type.kind && type.lanes == 1) return cat({letter, type.size});
  return {};
}

struct NpyHeader {
  DType type;
  Shape shape;
  bool is_swapped = false, is_fortran = false;
  size_t length = 0;  // of all that comes before the elements
};

/// Version 1, padded as NumPy pads it.
inline std::string npy_header_bytes(DType type, const Shape& shape) {
  std::string text = cat({"{'descr': '", type.size == 1 ? '|' : host_byte_order(), npy_code(type),
                          "', 'fortran_order': False, 'shape': ", to_string(shape), ", }"});
  text.resize(round_up(text.size() + 11, 64) - 11, ' ');
  text += '\n';
  return cat(
      {npy_magic, '\x01', '\0', static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256), text});
}

/// Reads the dictionary that NumPy writes, with its keys in any order and either kind of quotes.
class NpyHeaderReader {
 public:
  /// `start` is the start of the file, and `name` stands for it in messages.
  NpyHeaderReader(std::string_view start, std::string_view name) : rest_(start), name_(name) {}

  NpyHeader read() {
    read_preamble();
    expect("{");
    std::set<std::string_view> keys;
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) damaged("a key is there twice");
      if (key == "descr") {
        read_type();
      } else if (key == "shape") {
        read_shape();
      } else if (key != "fortran_order") {
        damaged("it has a key that the format lacks");
      } else if (header_.is_fortran = accept("True"); !header_.is_fortran) {
        expect("False");
      }
      if (!accept(",") && !starts_with(rest_, "}")) expect("}");
    }
    if (keys.size() != 3) damaged("it lacks the type, the order or the shape");
    if (!trim(rest_).empty()) damaged("text follows its end");
    return header_;
  }

 private:
  [[noreturn]] void reject(std::string_view reason) const { refuse({"cannot load '", name_, "': ", reason}); }
  [[noreturn]] void damaged(std::string_view reason) const { reject(cat({"its header is damaged: ", reason})); }

  void read_preamble() {
    if (starts_with(rest_, "PK")) reject("it is a zip archive, such as .npz. Save each array with numpy.save.");
    if (starts_with(rest_, "\x80")) reject("it is a pickle, which cleat does not run. Save the array with numpy.save.");
    if (rest_.substr(0, npy_magic.size()) != npy_magic.substr(0, rest_.size())) reject("it is not a .npy file");
    if (rest_.size() < 12) reject("it is cut short");
    const auto byte = [this](size_t at) { return size_t{static_cast<unsigned char>(rest_[at])}; };
    if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0)
      reject(cat({"it is of version ", byte(6), ".", byte(7), " of the format, and cleat reads 1.0 to 3.0"}));
    const size_t first = byte(6) == 1 ? 10 : 12;
    size_t count = 0;
    for (size_t at = first; at-- > 8;) count = count << 8 | byte(at);
    if (count > longest_npy_header - first) damaged(cat({"it claims to be ", count, " bytes long"}));
    if (count > rest_.size() - first) reject("it is cut short, within its header");
    header_.length = first + count;
    rest_ = rest_.substr(first, count);
  }

  bool accept(std::string_view word) {
    while (!rest_.empty() && is_space(rest_[0])) rest_.remove_prefix(1);
    if (!starts_with(rest_, word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void expect(std::string_view word) {
    if (!accept(word)) damaged(cat({"'", word, "' is missing"}));
  }

  std::string_view quoted() {
    accept("u");  // from Python 2
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) damaged("a quoted word is missing");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_type() {
    if (accept("[")) reject("it holds records. Save each field as an array of its own.");
    std::string_view code = quoted();
    const char order = !code.empty() && contains("<>|=", code.substr(0, 1)) ? code[0] : '\0';
    code.remove_prefix(order == '\0' ? 0 : 1);
    header_.is_swapped = (order == '<' || order == '>') && order != host_byte_order();
    if (starts_with(code, "O")) reject("it holds pickled objects, which cleat does not run. Save an array of numbers.");
    for (const ElementType& row : element_types)
      if (!code.empty() && npy_code(row.type) == code) header_.type = row.type;
    if (header_.type.size != 0) return;
    const bool is_plain =
        code.size() <= 16 && std::all_of(code.begin(), code.end(), [](char c) { return c > ' ' && c <= '~'; });
    reject(cat({"cleat has no type for its elements", is_plain ? cat({", which are '", code, "'"}) : ""}));
  }

  void read_shape() {
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) damaged("an extent is no count");
      if (header_.shape.rank() == Shape::max_rank) reject(cat({"it has more than ", Shape::max_rank, " axes"}));
      header_.shape.push_back(extent);
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      accept("L");  // from Python 2
      if (!accept(",") && !starts_with(rest_, ")")) expect(")");
    }
  }

  std::string_view rest_, name_;
  NpyHeader header_;
};

}  // namespace cleat::detail
