// Arrays in NumPy's .npy files. Paths are UTF-8, and are used as they are given.
#pragma once

#include <cleat/numpy/result.hpp>

#include <optional>
#include <string>

namespace cleat {
namespace detail {

CLEAT_API void save_view(const std::string& path, const View& view);
CLEAT_API View loaded_view(const Queue& queue, const std::string& path, std::optional<DType> type);

}  // namespace detail

/// Replaces the file, or else leaves it as it was. `bfloat16` is saved as `float`, and `df64` as `double`. Blocks.
template <class A, detail::if_array_or_tensor<A> = 0>
void save(const std::string& path, const A& x) {
  detail::save_view(path, detail::view_of(detail::node_of(eval(Tensor(x)))));
}

/// A new contiguous array. The file may hold another type of the same kind, if `T` holds each of its values exactly.
template <class T>
Array<T> load(const Queue& queue, const std::string& path) {
  static_assert(detail::is_host_number<T>, "cleat: a .npy file holds numbers");
  return detail::array_of<T>(detail::loaded_view(queue, path, dtype_of<T>()));
}

/// With the file's own type.
inline Tensor load(const Queue& queue, const std::string& path) {
  return detail::as_tensor(detail::load_node(detail::loaded_view(queue, path, std::nullopt)));
}

}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/base/files.hpp>
#include <cleat/numpy/npy/header.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>

namespace cleat::detail {

/// Converts elements on the host, where `double` needs no FP64. `check(before, after)` sees each.
template <class Check>
std::string converted_elements(const std::string& bytes, DType from, DType to, const Check& check) {
  const size_t count = bytes.size() / from.size;
  std::string result(count * to.size, '\0');
  for (size_t i = 0; i < count; ++i) {
    const Scalar before = scalar_at(from, &bytes[i * from.size]), after = converted(before, to);
    check(before, after);
    std::memcpy(&result[i * to.size], bytes_of(after, to).data, to.size);
  }
  return result;
}

CLEAT_API void save_view(const std::string& path, const View& view) {
  std::string bytes(view.bytes(), '\0');
  read_view(view, bytes.data());
  const DType type = view.dtype == bfloat_type           ? float_type
                     : view.dtype.kind == Kind::extended ? double_type
                                                         : view.dtype;
  if (type != view.dtype) bytes = converted_elements(bytes, view.dtype, type, [](const Scalar&, const Scalar&) {});

  // A file that is replaced keeps its permissions, and a link goes on leading to it.
  const fs::file_status old = file_status(path);
  if (contains(path, {"\0", 1}) || (fs::exists(old) && !fs::is_regular_file(old)))
    refuse({"cannot save to '", path, "': it is not the name of a file"});
  const auto create = [&](const std::string& name) {
    std::FILE* const file = fs::exists(old) ? create_private_file(name) : open_file(name, "wbx");
    std::error_code ignored;  // some file systems have none
    if (file != nullptr && fs::exists(old)) fs::permissions(to_path(name), old.permissions(), ignored);
    return file;
  };
  if (const std::error_code error =
          replace_file(fs::exists(old) ? real_path(path) : path, {npy_header_bytes(type, view.shape), bytes}, create))
    refuse({"cannot save to '", path, "': ", error.message()});
}

/// The header, and the elements in the host's byte order.
inline std::pair<NpyHeader, std::string> read_npy(const std::string& path) {
  const auto reject = [&](std::string_view reason) { refuse({"cannot load '", path, "': ", reason}); };
  if (contains(path, {"\0", 1})) reject("it is not the name of a file");
  std::error_code error;
  const std::uintmax_t size = fs::file_size(to_path(path), error);
  if (error) reject(error.message());
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(open_file(path, "rb"), close);
  if (!file) reject(last_error().message());
  const auto read = [&](size_t first, size_t count) {
    std::string bytes(count, '\0');
    if (std::fseek(file.get(), static_cast<long>(first), SEEK_SET) != 0 ||
        std::fread(bytes.data(), 1, count, file.get()) != count)
      reject(std::feof(file.get()) != 0 ? "it is cut short" : last_error().message());
    return bytes;
  };

  const NpyHeader header = NpyHeaderReader(read(0, std::min<std::uintmax_t>(size, longest_npy_header)), path).read();
  const size_t needed = saturating_multiply(element_count(header.shape), header.type.size);
  if (needed > size - header.length)
    reject(cat({"it is cut short or damaged: the shape ", to_string(header.shape), " of ", describe(header.type),
                " needs more than the ", size - header.length, " bytes that follow its header"}));
  std::string bytes = read(header.length, needed);
  const size_t word = real_type(header.type).size;
  for (size_t at = 0; header.is_swapped && at < needed; at += word) std::reverse(&bytes[at], &bytes[at] + word);
  if (header.type == bool_type)
    for (char& flag : bytes) flag = flag != 0 ? 1 : 0;
  return {header, std::move(bytes)};
}

CLEAT_API View loaded_view(const Queue& queue, const std::string& path, std::optional<DType> wanted) {
  auto [header, bytes] = read_npy(path);
  const DType stored = header.type, type = wanted.value_or(stored);
  const auto reject = [&](std::string_view what) {
    refuse({"cannot load '", path, "' as ", describe(type), ": it holds ", what, ". To convert it, cast what ",
            "cleat::load gives with no type, or for doubles cleat::load<cleat::df64>."});
  };
  const auto kind_of = [](DType of) { return std::array{of.is_integer(), of == bool_type, of.kind == Kind::complex}; };
  if (kind_of(stored) != kind_of(type)) reject(describe(stored));
  const auto check = [&](const Scalar& before, const Scalar& after) {
    const auto same = [](double a, double b) { return a == b || std::isnan(a); };
    if (!holds(type, before) || !same(before.real, after.real) || !same(before.imag, after.imag))
      reject(cat({describe(stored), ", and the value ", describe(before), " would change"}));
  };
  if (type != stored) bytes = converted_elements(bytes, stored, type, check);

  const View view =
      allocate_view(queue, type, header.is_fortran ? transposed(row_major(header.shape)).shape : header.shape);
  write_view(view, bytes.data());
  return header.is_fortran ? contiguous(view.with(transposed(view))) : view;
}

}  // namespace cleat::detail
#endif
