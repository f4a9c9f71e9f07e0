// GEMM beside cuBLAS, OpenBLAS and CLBlast. A case is named gemm/TYPE/MxNxK/TRANSPOSES.
#include <string>
#include <vector>

#include "peers.hpp"

namespace gemm_bench {

enum class Runs { anywhere, on_gpu, on_cpu };

/// A product on cleat's arrays. C is kept, so that no allocation is timed.
template <class T>
struct Operands {
  cleat::Buffer<T> a, b, c;
  cleat::Array<T> a_view, b_view, c_view;

  explicit Operands(const Product<T>& p)
      : a(bench::context(), p.a, p.a_size),
        b(bench::context(), p.b, p.b_size),
        c(bench::context(), p.c_size),
        a_view(view(a, p.shape.batch, p.shape.m, p.shape.k, p.shape.transpose_a)),
        b_view(view(b, p.shape.batch, p.shape.k, p.shape.n, p.shape.transpose_b)),
        c_view(view(c, p.shape.batch, p.shape.m, p.shape.n, false)) {}

  static cleat::Array<T> view(const cleat::Buffer<T>& buffer, size_t batch, size_t rows, size_t cols, bool transposed) {
    if (!transposed) return {bench::queue(), buffer, {batch, rows, cols}};
    return cleat::Array<T>(bench::queue(), buffer, {batch, cols, rows}).transpose({0, 2, 1});
  }
};

template <class T>
void add_cleat(bench::Comparison& comparison, const Product<T>& product, const Operands<T>& on_device,
               const cleat::GemmOptions& options, const std::string& type) {
  const std::string name =
      "cleat " + type + " " + to_string(cleat::gemm_kernel(on_device.a_view, on_device.b_view, options));
  comparison.add(
      name, [&on_device, options] { cleat::gemm(1, on_device.a_view, on_device.b_view, 0, on_device.c_view, options); },
      product.check(comparison, name, options.allow_tf32, entries_of(on_device.c)));
}

template <class T>
void add_case(const std::string& type, Shape shape, Runs runs, cleat::GemmOptions options = {}) {
  bench::add("gemm/" + type + "/" + shape.name(), [=](bench::Comparison& comparison) {
    const cleat::Device& device = bench::context().device();
    if (runs == (device.is_gpu() ? Runs::on_cpu : Runs::on_gpu)) return;
    if (cleat::detail::dtype_of<T>().needs_fp64() && !device.has_fp64()) return;
    const Product<T> product{shape};
    if (2 * sizeof(T) * (product.a_size + product.b_size + product.c_size) > device.global_memory() / 2) return;

    const Operands<T> on_device(product);
    comparison.work((test::is_complex<T> ? 8e-9 : 2e-9) * shape.multiply_adds(), "GFLOP/s");
    add_cleat(comparison, product, on_device, options, type.substr(0, type.find('-')));
    if constexpr (std::is_same_v<T, cleat::df64>) {
      const Product<float> in_float{shape};
      const Operands<float> floats(in_float);
      add_cleat(comparison, in_float, floats,
                {device.is_gpu() ? cleat::GemmKernel::portable : cleat::GemmKernel::automatic}, "f32");
      comparison.run();
    } else {
      add_peers(comparison, product, on_device.a, on_device.b, options);
      comparison.run();
    }
  });
}

template <class T>
void add_cases(const std::string& type) {
  for (const Shape shape :
       {Shape{256, 256, 256}, Shape{1024, 1024, 1024}, Shape{64, 64, 262144}, Shape{16384, 64, 4096},
        Shape{64, 64, 64, 1000}, Shape{8192, 1, 8192}, Shape{1, 8192, 8192}})
    add_case<T>(type, shape, sizeof(T) == 2 ? Runs::on_gpu : Runs::anywhere);
  for (const Shape shape :
       {Shape{512, 512, 512}, Shape{1023, 1023, 1023}, Shape{2048, 2048, 2048}, Shape{4096, 64, 1024}})
    add_case<T>(type, shape, Runs::on_cpu);
  add_case<T>(type, {4097, 4097, 4097}, Runs::on_gpu);
  for (const size_t n : {4096U, 8192U})
    for (const bool transpose_a : {false, true})
      for (const bool transpose_b : {false, true})
        add_case<T>(type, {n, n, n, 1, transpose_a, transpose_b}, Runs::on_gpu);
}

/// The device memory that a product takes beyond its operands.
template <class T>
void add_scratch_case(const std::string& type, Shape shape, Runs runs) {
  bench::add("gemm-scratch/" + type + "/" + shape.name(), [=](bench::Comparison& comparison) {
    if (runs == (bench::context().device().is_gpu() ? Runs::on_cpu : Runs::on_gpu)) return;
    const cleat::Queue queue(cleat::Context(bench::context().device()));
    const auto a = cleat::full<T>(queue, {shape.m, shape.k}, 1), b = cleat::full<T>(queue, {shape.k, shape.n}, 0.125);
    const auto c = cleat::empty<T>(queue, {shape.m, shape.n});
    const std::uint64_t operands = queue.context().stats().bytes_in_use;
    cleat::gemm(1, a, b, 0, c);
    if (c(-1, -1).item() != T(static_cast<double>(shape.k) / 8)) throw std::runtime_error("cleat gave a wrong result");
    comparison.note("scratch: " + cleat::detail::byte_count(queue.context().stats().bytes_peak - operands));
  });
}

}  // namespace gemm_bench

int main(int argc, char** argv) {
  using namespace gemm_bench;
  add_cases<float>("f32");
  add_cases<double>("f64");
  add_cases<cleat::half>("f16");
  constexpr Shape large{4096, 4096, 4096}, medium{1024, 1024, 1024};
  add_case<float>("f32-portable", large, Runs::on_gpu, {cleat::GemmKernel::portable});
  add_case<float>("tf32", large, Runs::on_gpu, {cleat::GemmKernel::automatic, true});
  for (const Runs runs : {Runs::on_gpu, Runs::on_cpu}) {
    add_case<std::complex<float>>("c64", runs == Runs::on_gpu ? large : medium, runs);
    add_case<std::complex<double>>("c128", runs == Runs::on_gpu ? large : medium, runs);
    add_case<cleat::df64>("df64", runs == Runs::on_gpu ? large : Shape{256, 256, 256}, runs);
  }
  add_scratch_case<float>("f32", {4097, 4097, 4097}, Runs::anywhere);
  add_scratch_case<float>("f32", {64, 64, 262144}, Runs::anywhere);
  add_scratch_case<cleat::half>("f16", {16385, 16385, 16385}, Runs::on_gpu);
  return bench::main(argc, argv);
}
