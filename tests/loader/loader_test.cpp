// A program with CLEAT_DYNAMIC_LOADER whose loader is missing. The `cleat` command's tests cover one that is there.
#include <cleat/cleat.hpp>

#include "support/support.hpp"

TEST_CASE("with no loader there is no device, and the error says what to install") {
  CHECK(cleat::devices().empty());
  CHECK(
      test::throws<cleat::Error>([] { test::new_context(); }, "libNoSuchOpenCL.so, is missing", "ocl-icd-libopencl1"));
  cl_int status = CL_SUCCESS;
  CHECK(clCreateContext(nullptr, 0, nullptr, nullptr, nullptr, &status) == nullptr);
  CHECK(status == CL_INVALID_PLATFORM);
}
