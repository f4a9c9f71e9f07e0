// cleat and CLBlast on one queue and one buffer, with no wait between them, beside cleat alone.
#include <cleat/cleat.hpp>
#include <vector>

#include "harness.hpp"
#include "support/random.hpp"

#ifdef CLEAT_BENCH_HAS_CLBLAST
#include <clblast.h>
#endif

namespace {

void compare_with_shared_queue(bench::Comparison& c) {
  constexpr size_t count = 1000003;
  const std::vector<float> host = test::random_vector<float>(count, 1);
  std::vector<float> expected = host;
  for (float& value : expected) value = -(2 * (value + 1));
  const cleat::Array<float> x = cleat::to_device(bench::queue(), host);

  // The middle step depends on the first, and the last on the middle.
  const auto add = [&](const char* name, auto double_in_place) {
    const cleat::Array<float> y = cleat::empty<float>(bench::queue(), {count});
    const auto call = [=] {
      y.assign(x + 1);
      double_in_place(y);
      y.assign(-y);
    };
    c.add(name, call, [y, &expected] { return y.get() == expected; });
  };
  add("cleat", [](const cleat::Array<float>& y) { y.assign(2 * y); });
#ifdef CLEAT_BENCH_HAS_CLBLAST
  add("cleat around CLBlast", [](const cleat::Array<float>& y) {
    cl_command_queue queue = y.queue().native().get();
    clblast::Scal(y.size(), 2.f, y.buffer().native().get(), 0, 1, &queue);
  });
#endif
  c.run();
}

}  // namespace

int main(int argc, char** argv) {
  bench::add("shared_queue", compare_with_shared_queue);
  return bench::main(argc, argv);
}
