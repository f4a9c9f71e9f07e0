// The same product in whichever other libraries are installed and suit the device.
#pragma once

#include <cleat/device/device_state.hpp>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "product.hpp"

#ifdef CLEAT_BENCH_HAS_CLBLAST
#include <clblast.h>
#endif
#ifdef CLEAT_BENCH_HAS_CUBLAS
#include <cublas_v2.h>
#include <cuda_runtime.h>
#endif
#ifdef CLEAT_BENCH_HAS_OPENBLAS
#include <cblas.h>
#endif

namespace gemm_bench {

#ifdef CLEAT_BENCH_HAS_CUBLAS
template <class T>
void add_cublas(bench::Comparison& comparison, const Product<T>& product, bool tf32) {
  const auto require = [](int status) {
    if (status != 0) throw std::runtime_error("CUDA gave status " + std::to_string(status));
  };
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) require(cublasCreate(&handle));
  // Half is summed in float throughout, as cleat does.
  require(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  const auto on_device = [&](const T* host, size_t count) {
    void* memory = nullptr;
    require(cudaMalloc(&memory, count * sizeof(T)));
    if (host != nullptr) require(cudaMemcpy(memory, host, count * sizeof(T), cudaMemcpyHostToDevice));
    return std::shared_ptr<T>(static_cast<T*>(memory), cudaFree);
  };
  const auto a = on_device(product.a, product.a_size), b = on_device(product.b, product.b_size);
  const auto c = on_device(nullptr, product.c_size);

  const auto call = [=, s = product.shape] {
    constexpr bool is_double = cleat::detail::dtype_of<T>().needs_fp64();
    constexpr cudaDataType type = test::is_complex<T> ? (is_double ? CUDA_C_64F : CUDA_C_32F)
                                  : sizeof(T) == 2    ? CUDA_R_16F
                                                      : (is_double ? CUDA_R_64F : CUDA_R_32F);
    const cublasComputeType_t compute = is_double ? CUBLAS_COMPUTE_64F
                                        : tf32    ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                  : CUBLAS_COMPUTE_32F;
    const std::conditional_t<sizeof(T) == 2, float, T> one = 1, zero = 0;
    const auto op = [](bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const auto i = [](size_t x) { return static_cast<int>(x); };
    // cuBLAS is column-major, so it computes C' = B' A'.
    require(s.batch == 1 ? cublasGemmEx(handle, op(s.transpose_b), op(s.transpose_a), i(s.n), i(s.m), i(s.k), &one,
                                        b.get(), type, i(s.ldb()), a.get(), type, i(s.lda()), &zero, c.get(), type,
                                        i(s.n), compute, CUBLAS_GEMM_DEFAULT)
                         : cublasGemmStridedBatchedEx(handle, op(s.transpose_b), op(s.transpose_a), i(s.n), i(s.m),
                                                      i(s.k), &one, b.get(), type, i(s.ldb()), i(s.k * s.n), a.get(),
                                                      type, i(s.lda()), i(s.m * s.k), &zero, c.get(), type, i(s.n),
                                                      i(s.m * s.n), i(s.batch), compute, CUBLAS_GEMM_DEFAULT));
  };
  const auto entry = [=](size_t at) {
    T x;
    require(cudaMemcpy(&x, c.get() + at, sizeof x, cudaMemcpyDeviceToHost));
    return x;
  };
  comparison.add("cuBLAS", call, product.check(comparison, "cuBLAS", tf32, entry),
                 [=] { require(cudaDeviceSynchronize()); });
}
#endif

#ifdef CLEAT_BENCH_HAS_OPENBLAS
template <class T>
void add_openblas(bench::Comparison& comparison, const Product<T>& product) {
  const auto c = std::make_shared<std::vector<T>>(product.c_size);
  const auto call = [c, &product, s = product.shape] {
    const auto op = [](bool transpose) { return transpose ? CblasTrans : CblasNoTrans; };
    const auto i = [](size_t x) { return static_cast<blasint>(x); };
    const auto run = [&](auto routine) {
      routine(CblasRowMajor, op(s.transpose_a), op(s.transpose_b), i(s.m), i(s.n), i(s.k), 1, product.a, i(s.lda()),
              product.b, i(s.ldb()), 0, c->data(), i(s.n));
    };
    if constexpr (std::is_same_v<T, float>) {
      run(cblas_sgemm);
    } else {
      run(cblas_dgemm);
    }
  };
  const std::string name = std::string("OpenBLAS ") + openblas_get_corename();
  comparison.add(name, call, product.check(comparison, name, false, [c](size_t at) { return (*c)[at]; }), [] {});
}
#endif

#ifdef CLEAT_BENCH_HAS_CLBLAST
template <class T>
void add_clblast(bench::Comparison& comparison, const Product<T>& product, const cleat::Buffer<T>& a,
                 const cleat::Buffer<T>& b) {
  const cleat::Buffer<T> c(bench::context(), product.c_size);
  const auto call = [=, s = product.shape, queue = bench::queue().native()] {
    const auto op = [](bool transpose) { return transpose ? clblast::Transpose::kYes : clblast::Transpose::kNo; };
    cl_command_queue raw = queue();
    if (clblast::Gemm<T>(clblast::Layout::kRowMajor, op(s.transpose_a), op(s.transpose_b), s.m, s.n, s.k, 1,
                         a.native()(), 0, s.lda(), b.native()(), 0, s.ldb(), 0, c.native()(), 0, s.n,
                         &raw) != clblast::StatusCode::kSuccess)
      throw std::runtime_error("CLBlast failed");
  };
  comparison.add("CLBlast", call, product.check(comparison, "CLBlast", false, entries_of(c)));
}
#endif

template <class T>
void add_peers([[maybe_unused]] bench::Comparison& comparison, [[maybe_unused]] const Product<T>& product,
               [[maybe_unused]] const cleat::Buffer<T>& a, [[maybe_unused]] const cleat::Buffer<T>& b,
               [[maybe_unused]] const cleat::GemmOptions& options) {
  [[maybe_unused]] const Shape& shape = product.shape;
#ifdef CLEAT_BENCH_HAS_CUBLAS
  if constexpr (!std::is_same_v<T, cleat::df64>) {
    if (cleat::detail::info(bench::context().device()).nvidia_capability != 0)
      add_cublas(comparison, product, options.allow_tf32);
  }
#endif
  if constexpr (std::is_floating_point_v<T>) {
#ifdef CLEAT_BENCH_HAS_OPENBLAS
    if (!bench::context().device().is_gpu() && shape.batch == 1) add_openblas(comparison, product);
#endif
#ifdef CLEAT_BENCH_HAS_CLBLAST
    if (shape.batch == 1 && !shape.transpose_a && !shape.transpose_b && !options.allow_tf32)
      add_clblast(comparison, product, a, b);
#endif
  }
}

}  // namespace gemm_bench
