// What pycleat.linalg and pycleat.fft give out.
#include <cleat/linalg.hpp>

#include "lift.hpp"

#ifdef CLEAT_HAS_VKFFT
#include <cleat/fft.hpp>
#endif

namespace pycleat {
namespace {

namespace linalg = cleat::linalg;

void bind_fourier(nb::module_& module) {
  using Axes = const std::optional<Shape>&;
#ifdef CLEAT_HAS_VKFFT
  module.def("_fourier", lift(+[](const Tensor& x, Text name, Axes sizes, Axes axes, Text norm) {
               using cleat::fft::Norm;
               const bool is_inverse = name[0] == 'i', is_complex = name[is_inverse ? 1 : 0] == 'f';
               const bool takes_reals = name[0] == 'r' || name[1] == 'h';
               const auto signal = is_complex    ? core::Signal::complex
                                   : takes_reals ? core::Signal::real_input
                                                 : core::Signal::real_output;
               return core::fourier(
                   x,
                   {name.c_str(), is_inverse, signal, sizes, axes,
                    named<Norm>(norm, "norm",
                                {{"backward", Norm::backward}, {"ortho", Norm::ortho}, {"forward", Norm::forward}})});
             }),
#else
  module.def("_fourier", lift(+[](const Tensor&, Text name, Axes, Axes, Text) -> Tensor {
               core::fail<cleat::Unsupported>(
                   {name, ": pycleat was built without VkFFT. Install libvkfft-dev, and then pycleat again."});
             }),
#endif
             "x"_a, "name"_a, "sizes"_a.none(), "axes"_a.none(), "norm"_a);
}

}  // namespace

void bind_linalg(nb::module_& module) {
  constexpr Checks waits = Checks::indices;
  module.def("_solve", lift<waits>(+[](const Tensor& a, const Tensor& b) { return linalg::solve(a, b); }));
  module.def("_solve_triangular", lift<waits>(+[](const Tensor& a, const Tensor& b, bool lower, bool unit_diagonal) {
               return linalg::solve_triangular(a, b, {lower, unit_diagonal});
             }));
  module.def("_lu_factor", lift<waits>(+[](const Tensor& a) { return core::lu_factors_of(a); }));
  module.def("_lu_solve", lift<waits>(core::lu_solution));
  module.def("_inv", lift<waits>(core::inverse_of));
  module.def("_cholesky", lift<waits>(core::cholesky_of));
  module.def("_det", lift<waits>(core::determinant_of));
  module.def("_slogdet", lift<waits>(core::slogdet_of));
  module.def("_matrix_power", lift<waits>(core::matrix_power_of));
  module.def("_qr", lift<waits>(core::qr_of));
  module.def("_eig", lift<waits>(core::eig_of));
  module.def("_eigh", lift<waits>(core::eigh_of));
  module.def("_svd", lift<waits>(core::svd_of));
  module.def("_pinv", lift<waits>(core::pseudo_inverse), "a"_a, "rtol"_a.none());
  module.def("_matrix_rank", lift<waits>(core::rank_of), "a"_a, "rtol"_a.none());
  module.def("_lstsq", lift<waits>(core::least_squares), "a"_a, "b"_a, "rtol"_a.none());
  module.def("_matrix_norm", lift(+[](const Tensor& a, const std::string& order) {
               using linalg::Norm;
               return linalg::matrix_norm(a, named<Norm>(order, "ord",
                                                         {{"fro", Norm::frobenius},
                                                          {"nuc", Norm::nuclear},
                                                          {"1", Norm::one},
                                                          {"-1", Norm::minus_one},
                                                          {"2", Norm::two},
                                                          {"-2", Norm::minus_two},
                                                          {"inf", Norm::infinity},
                                                          {"-inf", Norm::minus_infinity}}));
             }));
  bind_fourier(module);
}

}  // namespace pycleat
