// GEMM beside cuBLAS, OpenBLAS and CLBlast. A case is named gemm/TYPE/MxNxK/TRANSPOSES.
#include <cleat/kernels/gemm/catalogue.hpp>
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

/// Sizes whose logarithms are even, in any layout. Every other product has multiples of 8, as networks do.
void add_sample_of_halves() {
  test::Random random(16);
  for (int count = 0; count < 100;) {
    const auto size = [&] {
      const auto drawn = static_cast<size_t>(std::exp2(random.real(0, 20)));
      return count % 2 == 0 ? cleat::detail::round_up(drawn, 8) : drawn;
    };
    const Shape shape{size(), size(), size(), 1, random.index(2) == 0, random.index(2) == 0};
    // What takes an H100 from 10 us to a few milliseconds.
    const auto elements = static_cast<double>(shape.m * shape.k + shape.k * shape.n + shape.m * shape.n);
    if (elements > 15e7 || shape.multiply_adds() > 1e12 || (elements < 15e6 && shape.multiply_adds() < 4e9)) continue;
    add_case<cleat::half>("f16-sample", shape, Runs::on_gpu);
    ++count;
  }
}

/// A product by residues and on the FP64 tensor cores, on data that the guard rejects or accepts.
template <class T>
void add_guard_case(const std::string& type, size_t n, bool is_rejected) {
  const std::string data = is_rejected ? "rejected" : "heavy-tailed";
  bench::add(cleat::detail::cat({"gemm-guard/", type, "/", n, "/", data}), [=](bench::Comparison& comparison) {
    if (!cleat::detail::tensor_cores(cleat::detail::info(bench::context().device())).fp64_beats_fp32) return;
    cleat::Philox random(1);
    const auto normal = [&] { return random.normal<T>(bench::queue(), {n, n}); };
    const cleat::Array<T> a = normal() * exp(normal()), b = normal() * exp(normal());
    // Each row's one large element meets a zero.
    if (is_rejected) a(cleat::all, 0).fill(T(1e15)), b(0).fill(0);
    comparison.work(2e-9 * std::pow(n, 3), "GFLOP/s");
    const std::vector<T> host_a = a.get(), host_b = b.get();
    Product<T> product{{n, n, n}};
    product.a = host_a.data(), product.b = host_b.data();
    const Operands<T> on_device(product);
    for (const auto kernel : {cleat::GemmKernel::residue, cleat::GemmKernel::tensor})
      add_cleat(comparison, product, on_device, {kernel}, type);
    add_peers(comparison, product, on_device.a, on_device.b, {});
    comparison.run();
  });
}

/// As a GeForce would run it, on a context whose tiles for bytes are those of mma.sync.
void add_df64_without_wgmma(Shape shape) {
  bench::add("gemm/df64-mma.sync/" + shape.name(), [=](bench::Comparison& comparison) {
    namespace core = cleat::detail;
    if (!core::has_hopper_instructions(core::info(bench::context().device()))) return;
    core::GemmCatalogue& catalogue = core::gemm_catalogue(bench::queue());
    const std::vector<core::GemmTile> all = catalogue.tiles(core::GemmMath::i8);
    std::vector<core::GemmTile> older;
    std::copy_if(all.begin(), all.end(), std::back_inserter(older),
                 [](const core::GemmTile& tile) { return tile.family != cleat::GemmKernel::warpgroup; });
    catalogue.set_tiles(core::GemmMath::i8, older);
    const Product<cleat::df64> product{shape};
    const Operands<cleat::df64> on_device(product);
    comparison.work(2e-9 * shape.multiply_adds(), "GFLOP/s");
    add_cleat(comparison, product, on_device, {}, "df64");
    comparison.run();
    catalogue.set_tiles(core::GemmMath::i8, all);
  });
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
  add_df64_without_wgmma({8192, 8192, 8192});
  for (const size_t n : {2048U, 3072U, 4096U}) {
    add_case<float>("f32-residue", {n, n, n}, Runs::on_gpu, {cleat::GemmKernel::residue});
    add_case<double>("f64-residue", {n, n, n}, Runs::on_gpu, {cleat::GemmKernel::residue});
  }
  for (const bool is_rejected : {false, true}) {
    for (const size_t n : {4096U, 8192U})
      add_guard_case<float>("f32", n, is_rejected), add_guard_case<double>("f64", n, is_rejected);
  }
  add_case<double>("f64", {1920, 2112, 1984}, Runs::on_cpu);
  add_case<double>("f64", {1000000, 32, 32}, Runs::on_gpu);
  for (const Shape shape : {Shape{3000, 5000, 2000}, Shape{1536, 1536, 1536}, Shape{8, 11008, 4096},
                            Shape{1000000, 32, 32}, Shape{10000, 10000, 16}, Shape{100, 100, 500000}})
    add_case<cleat::half>("f16-hard", shape, Runs::on_gpu);
  add_sample_of_halves();
  add_scratch_case<double>("f64", {16384, 16384, 16384}, Runs::on_gpu);
  add_scratch_case<float>("f32", {4097, 4097, 4097}, Runs::anywhere);
  add_scratch_case<float>("f32", {64, 64, 262144}, Runs::anywhere);
  add_scratch_case<cleat::half>("f16", {16385, 16385, 16385}, Runs::on_gpu);
  return bench::main(argc, argv);
}
