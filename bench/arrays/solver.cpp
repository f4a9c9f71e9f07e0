// Conjugate gradients on the five-point Laplacian, with expressions and with hand-written kernels.
// Both keep their scalars on the device, and read the residual back once in each iteration.
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "support/random.hpp"

namespace {

using cleat::Array;
using cleat::Slice;

constexpr int iterations = 50;

// The grids have a border of zeros.
constexpr char solver_source[] = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FOUR(p) ((global double4*)p)[i]
kernel void laplacian(global const double* p, global double* q) {
  const size_t n = get_global_size(0) + 2, at = (get_global_id(1) + 1) * n + get_global_id(0) + 1;
  q[at] = 4 * p[at] - p[at - n] - p[at + n] - p[at - 1] - p[at + 1];
}
kernel void advance(global const double* rr, global const double* pq, global const double* p, global const double* q,
                    global double* x, global double* r) {
  const size_t i = get_global_id(0);
  const double alpha = *rr / *pq;
  FOUR(x) += alpha * FOUR(p);
  FOUR(r) -= alpha * FOUR(q);
}
kernel void turn(global const double* next, global const double* rr, global const double* r, global double* p) {
  const size_t i = get_global_id(0);
  FOUR(p) = FOUR(r) + *next / *rr * FOUR(p);
}
// Each group sums the products in its share of the vectors.
kernel void products(int count, global const double* a, global const double* b, global double* sums) {
  local double shared[GROUP];
  const int id = get_local_id(0), share = (count + get_num_groups(0) - 1) / get_num_groups(0);
  const int first = get_group_id(0) * share, end = min(count, first + share);
  double4 sum = 0;
  for (int i = first + id; i < end; i += GROUP) sum += FOUR(a) * FOUR(b);
  shared[id] = sum.x + sum.y + sum.z + sum.w;
  for (int gap = GROUP / 2; gap > 0; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < gap) shared[id] += shared[id + gap];
  }
  if (id == 0) sums[get_group_id(0)] = shared[0];
}
)";

class HandWritten {
 public:
  explicit HandWritten(const Array<double>& b) : b_(b) {}

  Array<double> solve() {
    Array<double> x = zeros_like(b_), r = b_.copy(), p = b_.copy(), q = zeros_like(b_);
    const cleat::Grid vectors(b_.size() / 4), inside(b_.shape()[0] - 2, b_.shape()[0] - 2);
    dot(r, r, rr_);
    for (int i = 0; i < iterations; ++i) {
      laplacian_(queue_, inside, p, q);
      dot(p, q, pq_);
      advance_(queue_, vectors, rr_, pq_, p, q, x, r);
      dot(r, r, next_);
      turn_(queue_, vectors, next_, rr_, r, p);
      std::swap(rr_, next_);
      if (rr_.item() == 0) break;
    }
    return x;
  }

 private:
  void dot(const Array<double>& a, const Array<double>& b, const Array<double>& result) {
    const bool is_short = a.size() < 32768;
    const size_t groups = is_short ? 1 : sums_.size();
    products_(queue_, cleat::Grid(groups * group_).local(group_), a.size() / 4, a, b, is_short ? result : sums_);
    if (!is_short) products_(queue_, cleat::Grid(group_).local(group_), groups / 4, sums_, ones_, result);
  }

  Array<double> b_;
  cleat::Queue queue_ = bench::queue();
  size_t group_ = on_gpu() ? 256 : 1;
  cleat::Program program_{bench::context(), solver_source, "-DGROUP=" + std::to_string(group_)};
  cleat::Kernel laplacian_ = program_.kernel("laplacian"), advance_ = program_.kernel("advance"),
                turn_ = program_.kernel("turn"), products_ = program_.kernel("products");
  Array<double> rr_ = cleat::empty<double>(queue_, 1), pq_ = empty_like(rr_), next_ = empty_like(rr_);
  Array<double> sums_ = cleat::empty<double>(queue_, on_gpu() ? 1024 : 16), ones_ = ones_like(sums_);
};

Array<double> solve_with_expressions(const Array<double>& b) {
  Array<double> x = zeros_like(b), r = b.copy(), p = b.copy(), q = zeros_like(b);
  const Slice mid(1, -1), low({}, -2), high(2, {});
  Array<double> rr = sum(r * r);
  for (int i = 0; i < iterations; ++i) {
    q(mid, mid).assign(4 * p(mid, mid) - p(low, mid) - p(high, mid) - p(mid, low) - p(mid, high));
    const auto alpha = rr / sum(p * q);
    x += alpha * p;
    r -= alpha * q;
    const Array<double> next = sum(r * r);
    p.assign(r + next / rr * p);
    rr = next;
    if (rr.item() == 0) break;
  }
  return x;
}

std::vector<double> solve_on_host(const std::vector<double>& b, size_t n) {
  std::vector<double> x(b.size()), r = b, p = b, q = x;
  const auto dot = [](const std::vector<double>& u, const std::vector<double>& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  for (int step = 0; step < iterations; ++step) {
    for (size_t i = 1; i + 1 < n; ++i)
      for (size_t at = i * n + 1; at + 1 < (i + 1) * n; ++at)
        q[at] = 4 * p[at] - p[at - n] - p[at + n] - p[at - 1] - p[at + 1];
    const double rr = dot(r, r), alpha = rr / dot(p, q);
    for (size_t i = 0; i < b.size(); ++i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    const double beta = dot(r, r) / rr;
    for (size_t i = 0; i < b.size(); ++i) p[i] = r[i] + beta * p[i];
  }
  return x;
}

void solver(bench::Comparison& c, size_t side) {
  if (!bench::context().device().has_fp64()) return;
  const Array<double> b = cleat::zeros<double>(bench::queue(), {side + 2, side + 2});
  b(Slice(1, -1), Slice(1, -1)).set(test::random_vector<double>(side * side, 4));
  const std::vector<double> expected = solve_on_host(b.get(), side + 2);
  Array<double> x = b;
  const auto check = [&] { return is_near(x.get(), expected, 1e-8); };
  HandWritten by_hand(b);
  c.work(iterations, "iterations/s");
  c.add(
      "expressions", [&] { x = solve_with_expressions(b); }, check);
  c.add(
      "hand-written", [&] { x = by_hand.solve(); }, check);
  c.run();
}

}  // namespace

void add_solver_cases() {
  bench::add("cg/128", [](bench::Comparison& c) { solver(c, 128); });
  bench::add("cg/large", [](bench::Comparison& c) { solver(c, large_side() / 8); });
}
