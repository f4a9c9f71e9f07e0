// Conjugate gradients and GMRES. All their numbers stay on the device, and the host looks only after a run of steps.
#pragma once

#include <cleat/linalg/solve.hpp>
#include <cleat/sparse/csr.hpp>
#include <cleat/tensor/compile.hpp>

#include <functional>
#include <optional>

namespace cleat {
namespace sparse {

struct SolveOptions {
  /// It has converged when the norm of the residual is at most the greater of `rtol * norm(b)` and `atol`.
  double rtol = 1e-5, atol = 0;
  /// The most steps, each of which is one product. By default, ten for each row.
  std::optional<std::int64_t> maxiter{};
  /// The steps of GMRES between restarts.
  std::int64_t restart = 20;
  /// The first guess, which is zero by default.
  std::optional<Tensor> x0{};
  /// Applies an approximate inverse to a vector. It is traced once, as a compiled function is.
  std::function<Tensor(const Tensor&)> preconditioner{};
};

template <class T>
struct Solution {
  Array<T> x;
  bool converged;
  std::int64_t iterations;
  double residual;  ///< The norm of `b - matmul(a, x)`, computed afresh.
};

}  // namespace sparse

namespace detail {

struct Iterated {
  Tensor x;
  bool converged;
  std::int64_t iterations;
  double residual;
};

CLEAT_API Iterated iterate(const CsrPtr& a, const Tensor& b, const sparse::SolveOptions& options, bool is_cg);

template <class T>
sparse::Solution<T> solution_of(const Iterated& found) {
  return {found.x.as<T>(), found.converged, found.iterations, found.residual};
}

}  // namespace detail

namespace sparse {

/// For a Hermitian positive definite matrix. One that turns out not to be is refused.
template <class T>
[[nodiscard]] Solution<T> cg(const Csr<T>& a, const Array<T>& b, const SolveOptions& options = {}) {
  return detail::solution_of<T>(detail::iterate(detail::Inside::of(a), b, options, true));
}

/// For any square matrix.
template <class T>
[[nodiscard]] Solution<T> gmres(const Csr<T>& a, const Array<T>& b, const SolveOptions& options = {}) {
  return detail::solution_of<T>(detail::iterate(detail::Inside::of(a), b, options, false));
}

}  // namespace sparse
}  // namespace cleat

#if CLEAT_DEFINES_API
#include <cleat/linalg/spectral.hpp>

namespace cleat::detail {

inline double real_value(const Tensor& x) {
  const View view = view_of(node_of(eval(x)));
  std::uint64_t bytes = 0;
  read_view(view, &bytes);
  return scalar_at(view.dtype, &bytes).real;
}

/// Each method solves for a correction, from a residual of norm 1, and gives it with the number of steps that it took.
class Krylov {
 public:
  Krylov(const CsrPtr& a, const sparse::SolveOptions& options) : a_(a), options_(options) {}

  /// Once it has reached the goal a step changes nothing, so the host need not look after each.
  std::pair<Tensor, std::int64_t> conjugate_gradients(const Tensor& residual, const Tensor& goal, std::int64_t most) {
    const auto step = [this](const Tensors& s) -> Tensors {
      const Tensor &x = s[0], &r = s[1], &p = s[2], &rho = s[3], &steps = s[4], &state = s[5], &least = s[6];
      const Tensor q = csr_times(a_, p), curvature = real(vdot(p, q)), goes_on = state == running && curvature > 0;
      const Tensor alpha = where(goes_on, rho / curvature, 0), next = r - alpha * q, z = preconditioned(next);
      const Tensor next_rho = real(vdot(next, z)),
                   squares = options_.preconditioner ? real(vdot(next, next)) : next_rho;
      return {x + alpha * p,
              next,
              z + where(goes_on, next_rho / rho, 0) * p,
              next_rho,
              steps + goes_on,
              where(goes_on, where(squares > least * least, running, reached), where(state == running, broken, state)),
              least};
    };
    if (!step_) step_ = Compiled(step);
    const Tensor z = preconditioned(residual), zero = cast(zeros_like(goal), int_type);
    Tensors s{zeros_like(residual), residual, z, real(vdot(residual, z)), cast(zero, long_type), zero + running, goal};
    std::int64_t state = running;
    for (std::int64_t done = 0; done < most && state == running; state = whole_value(s[5]))
      for (const std::int64_t end = std::min(done + 16, most); done < end; ++done) s = (*step_)(s);
    if (state == broken)
      refuse({"cg: the matrix or the preconditioner is not positive definite, or has NaN. Use gmres."});
    return {s[0], whole_value(s[4])};
  }

  /// One cycle, with Gram and Schmidt's method twice over. A vector that vanishes in it leaves zeros from there on.
  std::pair<Tensor, std::int64_t> minimal_residual(const Tensor& residual, std::int64_t most) const {
    using namespace dense;
    const Extent n = residual.shape()[0], steps = std::min({options_.restart, most, n});
    const View basis = allocate_view(residual.queue(), residual.dtype(), {steps + 1, n}),
               h = allocate_view(basis.queue, basis.dtype, {steps, steps + 1});
    const auto part = [](const View& x, Span<Index> at) { return x.with(indexed(x, at)); };
    const auto loaded = [&](Span<Index> at) { return as_tensor(load_node(part(basis, at))); };
    const double noise = std::ldexp(1.0, 2 - precision(basis.dtype));
    fill(h, 0);
    assign(part(basis, {Index(0)}), node_of(residual), nullptr);
    for (Extent j = 0; j < steps; ++j) {
      const Tensor v = loaded({Index(Slice(0, j + 1))}), w = eval(csr_times(a_, preconditioned(loaded({Index(j)}))));
      const Tensor first = conj(matmul(v, conj(w))), nearly = w - matmul(first, v),
                   second = conj(matmul(v, conj(nearly)));
      const Tensor rest = nearly - matmul(second, v), length = norm(rest), counts = length > noise * norm(first);
      const Tensors next =
          eval({where(counts, rest / length, 0), concatenate({first + second, where(counts, length, 0).reshape(1)})});
      assign(part(basis, {Index(j + 1)}), node_of(next[0]), nullptr);
      assign(part(h, {Index(j), Index(Slice(0, j + 2))}), node_of(next[1]), nullptr);
    }
    const Tensor y = least_squares(turned(as_tensor(load_node(h))), counting(residual, steps + 1) == 0,
                                   operand_tensor(noise / 4))[0];
    return {eval(preconditioned(matmul(y, loaded({Index(Slice(0, steps))})))), steps};
  }

 private:
  static constexpr int running = 0, reached = 1, broken = 2;

  Tensor preconditioned(const Tensor& x) const {
    if (!options_.preconditioner) return x;
    const Tensor z = options_.preconditioner(x);
    if (z.shape() != x.shape())
      refuse({"the preconditioner gave the shape ", to_string(z.shape()), " for ", to_string(x.shape())});
    return cast(z, x.dtype());
  }

  const CsrPtr& a_;
  const sparse::SolveOptions& options_;
  std::optional<Compiled> step_;
};

CLEAT_API Iterated iterate(const CsrPtr& a, const Tensor& b, const sparse::SolveOptions& options, bool is_cg) {
  const char* const name = is_cg ? "cg" : "gmres";
  const Shape& shape = csr_shape(a);
  if (shape[0] != shape[1] || b.shape() != Shape{shape[0]} || (options.x0 && options.x0->shape() != b.shape()))
    refuse({name, " needs a square matrix and vectors of its size, and was given ", to_string(shape), " and ",
            to_string(b.shape()), options.x0 ? ", with a guess of " + to_string(options.x0->shape()) : ""});
  if (!(options.rtol >= 0 && options.atol >= 0) || options.restart < 1 || options.maxiter.value_or(0) < 0)
    refuse({name, ": rtol, atol and maxiter must not be negative, and restart must be at least 1"});
  if (!is_cg && b.dtype().kind == Kind::extended) refuse({"gmres does not take df64"});
  const double size = real_value(norm(b)), goal = std::max(options.rtol * size, options.atol);
  const std::int64_t most = options.maxiter.value_or(10 * shape[0]);
  Iterated found{options.x0 && size != 0 ? cast(*options.x0, b.dtype()) + zeros_like(b) : zeros_like(b), false, 0,
                 INFINITY};
  Krylov krylov(a, options);
  // It goes on from the true residual, from which the methods' own drift away, until that stops falling.
  for (Tensor x = found.x;;) {
    x = eval(x);
    const Tensor residual = eval(b - csr_times(a, x)), length = eval(norm(residual));
    const double now = real_value(length);
    if (!std::isfinite(now)) refuse({name, ": the matrix, the right side or the guess has NaN or Inf"});
    const bool has_stalled = now >= found.residual;
    found = {x, now <= goal, found.iterations, now};
    if (found.converged || has_stalled || found.iterations >= most) return found;
    const Tensor unit = eval(residual / length);
    const double floor = std::ldexp(1.0, -precision(b.dtype()));
    const auto [correction, steps] =
        is_cg ? krylov.conjugate_gradients(unit, maximum(goal / length, floor), most - found.iterations)
              : krylov.minimal_residual(unit, most - found.iterations);
    x = x + correction * length;
    found.iterations += steps;
  }
}

}  // namespace cleat::detail
#endif
