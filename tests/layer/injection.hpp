// Fails the OpenCL calls of a piece of work one at a time, and checks what cleat makes of each failure.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "layer.hpp"
#include "support/support.hpp"

namespace injection {

/// Null unless the loader has loaded the layer.
inline test_layer::Controls* controls() {
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
  void* layer = dlopen(TEST_LAYER, RTLD_NOW | RTLD_NOLOAD);
  return static_cast<test_layer::Controls*>(layer != nullptr ? dlsym(layer, test_layer::controls_symbol) : nullptr);
}

/// Calls are told apart by their function and stack, and by how often the attempt has been there before. Counting
/// calls instead would miss some, since an attempt fills caches and so shortens the next.
class Injector {
 public:
  explicit Injector(cl_int status) : status_(status) {}

  /// Runs `work` with one call failing that has not failed before. Returns its name, or nothing if there was none.
  std::string attempt(const std::function<void()>& work) {
    failed_ = {};
    visits_.clear();
    active = this;
    controls()->fault = [](const char* function) { return active->decide(function); };
    try {
      work();
    } catch (const cleat::Error& error) {
      controls()->fault = nullptr;
      CHECK_MESSAGE(!failed_.empty(), "an error without a fault: ", std::string(error.what()));
      ++errors;
    } catch (...) {
      controls()->fault = nullptr;
      FAIL("a failure of ", failed_, " became an exception that is no cleat::Error");
    }
    controls()->fault = nullptr;
    return failed_;
  }

  int errors = 0;

 private:
  using Path = std::pair<std::vector<void*>, const char*>;
  static constexpr size_t turns_of_a_loop = 2;

  cl_int decide(const char* function) {
    if (!failed_.empty()) return CL_SUCCESS;
    void* frames[64];
    const Path path{{frames, frames + backtrace(frames, 64)}, function};
    const size_t turn = visits_.count(path);
    visits_.insert(path);
    if (turn >= turns_of_a_loop || !tried_.emplace(path, turn).second) return CL_SUCCESS;
    failed_ = function;
    return status_;
  }

  static inline Injector* active = nullptr;
  cl_int status_;
  std::string failed_;
  std::multiset<Path> visits_;
  std::set<std::pair<Path, size_t>> tried_;
};

/// What a piece of work starts from.
struct Scene {
  cleat::Context context = test::new_context();
  cleat::Queue queue{context};
  std::vector<float> host = test::random_vector<float>(1001, 1);
  cleat::Buffer<float> earlier{context, host};
};

/// `work` returns whether its results are right. A fault must end in a cleat::Error or be overcome, and either way
/// leave earlier data intact, the context usable, and no memory or handle behind.
inline void check_survives_faults(const std::function<bool(const Scene&)>& work) {
  REQUIRE_MESSAGE(controls() != nullptr, "set OPENCL_LAYERS=" TEST_LAYER);
  // cleat answers the second status by freeing memory and trying again.
  for (const cl_int status : {CL_OUT_OF_RESOURCES, CL_MEM_OBJECT_ALLOCATION_FAILURE}) {
    const long references = controls()->references;
    {
      const Scene scene;
      const auto bytes = scene.context.stats().bytes_in_use;
      Injector injector(status);
      for (std::string failed = "nothing yet"; !failed.empty();) {
        bool right = true;
        failed = injector.attempt([&] { right = work(scene); });
        INFO("after ", failed, " failed with ", status);
        REQUIRE(right);
        REQUIRE(test::same(scene.earlier.get(scene.queue), scene.host));
        REQUIRE(scene.context.stats().bytes_in_use == bytes);
      }
      CHECK(injector.errors > 0);
      CHECK(work(scene));
    }
    CHECK(controls()->references == references);
  }
}

}  // namespace injection
