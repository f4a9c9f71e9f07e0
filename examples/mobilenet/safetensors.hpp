// Reads float tensors from a .safetensors file: a length, a JSON table of contents, then little-endian data.
#pragma once

#include <cleat/base/half.hpp>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace mobilenet {

inline std::string read_whole_file(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read '" + path + "': " + error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw std::runtime_error("cannot read '" + path + "'");
  }
  return bytes;
}

class Safetensors {
 public:
  explicit Safetensors(std::string path) : path_(std::move(path)), bytes_(read_whole_file(path_)) {
    constexpr size_t prefix = 8;
    if (bytes_.size() >= prefix && number_at(0, prefix) <= bytes_.size() - prefix) {
      data_ = prefix + number_at(0, prefix);
      contents_ = nlohmann::json::parse(bytes_.data() + prefix, bytes_.data() + data_, nullptr, false);
    }
    if (!contents_.is_object()) fail("it is not a .safetensors file, or it is cut short");
  }

  [[noreturn]] void fail(const std::string& reason) const { throw std::runtime_error("'" + path_ + "': " + reason); }

  bool has(const std::string& name) const { return contents_.contains(name); }

  /// The size of a tensor's first axis.
  size_t rows(const std::string& name) const {
    const auto shape = field<std::vector<size_t>>(name, "shape");
    if (shape.empty() || shape[0] == 0 || shape[0] > bytes_.size()) fail("the tensor '" + name + "' has a bad shape");
    return shape[0];
  }

  /// A tensor that must have this shape.
  std::vector<float> floats(const std::string& name, const std::vector<size_t>& shape) const {
    const nlohmann::json found = field<std::vector<size_t>>(name, "shape"), wanted = shape;
    if (found != wanted) fail("the tensor '" + name + "' has the shape " + found.dump() + ", not " + wanted.dump());
    const auto type = field<std::string>(name, "dtype");
    if (type != "F32" && type != "F16" && type != "BF16")
      fail("the tensor '" + name + "' holds " + type + ", not floats");
    const size_t width = type == "F32" ? 4 : 2;
    const bool is_half = type == "F16";  // otherwise the top bits of a float
    size_t count = 1;
    for (const size_t size : shape) count *= size;

    const auto range = field<std::vector<size_t>>(name, "data_offsets");
    if (range.size() != 2 || range[0] > range[1] || range[1] > bytes_.size() - data_ ||
        range[1] - range[0] != count * width) {
      fail("the data of the tensor '" + name + "' is not in the file. Is it cut short?");
    }
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) {
      const std::uint64_t bits = number_at(data_ + range[0] + i * width, width);
      values[i] = is_half ? static_cast<float>(from_bits<cleat::half>(static_cast<std::uint16_t>(bits)))
                          : from_bits<float>(static_cast<std::uint32_t>(bits << (32 - 8 * width)));
    }
    return values;
  }

 private:
  template <class T, class Bits>
  static T from_bits(Bits bits) {
    T value{};
    std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
  }

  std::uint64_t number_at(size_t at, size_t width) const {
    std::uint64_t number = 0;
    for (size_t i = width; i-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes_[at + i]);
    return number;
  }

  template <class T>
  T field(const std::string& name, const char* key) const {
    if (!has(name)) fail("it has no tensor '" + name + "'");
    try {
      return contents_.at(name).at(key).get<T>();
    } catch (const nlohmann::json::exception&) {
      fail("the tensor '" + name + "' has no valid '" + key + "'");
    }
  }

  std::string path_, bytes_;
  nlohmann::json contents_;
  size_t data_ = 0;
};

}  // namespace mobilenet
