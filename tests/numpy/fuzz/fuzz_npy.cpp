// The libFuzzer target. docs/testing.md says how to run it.
#include <cstddef>
#include <cstdint>

#include "read.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  npy_fuzz::reads({reinterpret_cast<const char*>(data), size});
  return 0;
}
