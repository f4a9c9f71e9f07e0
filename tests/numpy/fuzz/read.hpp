// What the fuzzer and its seeded twin in the tests do with the start of a file.
#pragma once

#include <cleat/numpy/npy/header.hpp>

#include <stdexcept>
#include <string_view>

namespace npy_fuzz {

/// False if it is refused. What is accepted must be read alike once cleat has written it.
inline bool reads(std::string_view bytes) {
  using namespace cleat::detail;
  NpyHeader header;
  try {
    header = NpyHeaderReader(bytes, "fuzz").read();
  } catch (const cleat::InvalidArgument&) {
    return false;
  }
  const std::string written = npy_header_bytes(header.type, header.shape);
  const NpyHeader again = NpyHeaderReader(written, "fuzz").read();
  if (header.length > bytes.size() || again.type != header.type || again.shape != header.shape)
    throw std::logic_error("a header did not survive being written");
  return true;
}

}  // namespace npy_fuzz
