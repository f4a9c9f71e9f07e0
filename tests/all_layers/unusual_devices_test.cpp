// Every layer on two devices at once, and on small devices. Drivers read such wishes at start-up, so a child works.
#include <algorithm>
#include <cleat/device/device_state.hpp>
#include <cleat/tile.hpp>
#include <cstdio>
#include <numeric>
#include <vector>

#include "runtime/pocl.hpp"
#include "support/support.hpp"

namespace {

std::vector<float> square_of(const std::vector<float>& a, size_t side) {
  std::vector<float> product(a.size());
  for (size_t i = 0; i < side; ++i)
    for (size_t j = 0; j < side; ++j)
      for (size_t k = 0; k < side; ++k) product[i * side + j] += a[i * side + k] * a[k * side + j];
  return product;
}

}  // namespace

// Small whole numbers make every result exact. Objects made once from the context serve both of its devices.
TEST_CHILD(use_every_layer) {
  const cleat::Context context = test::new_context();
  const cleat::Queue queues[] = {cleat::Queue(context), cleat::Queue(context, context.devices().back())};
  const cleat::ElementwiseKernel twice(context, "const float *x, float *y", "y[i] = 2 * x[i]");
  const cleat::tile::Function product(context,
                                      "function (B[X,Z], C[Z,Y]) -> (A) { A[x,y : X,Y] = +(B[x,z] * C[z,y]); }");
  // Either size takes several work-groups. The simulator spends as long on each group of 1 as on a full one.
  const size_t group = cleat::detail::info(context.device()).max_group_size;
  const size_t side = group == 1 ? test::size_or_simulated(37, 9) : 37;
  const std::vector<int> whole = test::random_vector<int>(side * side, 1, -9, 9);
  const std::vector<float> host(whole.begin(), whole.end());
  std::vector<float> doubled = host, running(host.size());
  for (float& value : doubled) value *= 2;
  std::vector<float> sorted = host;
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(host.begin(), host.end(), running.begin());

  int failures = 0;
  const auto expect = [&](const char* what, const test::Verdict& verdict) {
    if (!verdict) failures += std::printf("%s: %s\n", what, verdict.complaint.c_str()) > 0 ? 1 : 0;
  };
  for (size_t here = 0; here < context.devices().size(); ++here) {
    const cleat::Array<float> far = cleat::to_device(queues[1 - here], host, {side, side}), near = far.to(queues[here]);
    if (near.queue().device() != queues[here].device()) return 2;
    expect("an expression over both devices", test::same((near + far).get(), doubled));
    expect("sum", test::same(cleat::sum(near).get(), {running.back()}));
    expect("cumsum", test::same(cleat::cumsum(near.reshape({-1})).get(), running));
    expect("sort", test::same(cleat::sort(near.reshape({-1})).get(), sorted));
    expect("matmul", test::same(cleat::matmul(near, far).get(), square_of(host, side)));
    expect("Tile", test::same(product(near, far)[0].get(), square_of(host, side)));
    twice(near.copy(), far);
    expect("a template that writes on the other device", test::same(far.get(), doubled));
  }
  std::printf("%zu devices, groups of %zu\n", context.devices().size(), group);
  return failures;
}

TEST_CASE("arrays, templates, scan, sort, GEMM and Tile work on each device of one context") {
  SKIP_IF(!test::can_configure_pocl(), "needs PoCL's two devices");
  test::ProcessOptions options;
  options.variables = {{"POCL_DEVICES", "pthread basic"}, {"CLEAT_TEST_DEVICE", "portable:0,1"}};
  const test::ProcessResult result = test::run_child("use_every_layer", {}, options);
  CAPTURE(result.out);
  CAPTURE(result.err);
  CHECK(result.status == 0);
  CHECK(test::contains(result.out, "2 devices"));
}

// On Oclgrind this reaches the kernels that are shaped for GPUs.
TEST_CASE("the results are the same with work-groups limited to 1, 32 and 64") {
  SKIP_IF(!test::can_configure_pocl() && !test::on_simulator(), "the driver's limit cannot be set");
  for (const std::string limit : {"1", "32", "64"}) {
    if (limit == "64" && test::on_simulator()) continue;  // the size of its groups in every other test
    test::ProcessOptions options;
    options.variables = {{"POCL_MAX_WORK_GROUP_SIZE", limit}, {"OCLGRIND_MAX_WGSIZE", limit}};
    const test::ProcessResult result = test::run_child("use_every_layer", {}, options);
    CAPTURE(result.out);
    CAPTURE(result.err);
    CHECK(result.status == 0);
    CHECK(test::contains(result.out, "groups of " + limit));
  }
}
