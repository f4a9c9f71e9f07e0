// Eigenvectors and singular vectors by Jacobi's rotations, in blocks. A round pairs neighbouring blocks of rows, finds
// the rotations of each pair in local memory, and applies them by GEMM. The two blocks also change places, so that in a
// sweep, which has as many rounds as there are blocks, every two meet once.
#pragma once

#include <cleat/kernels/linalg/blocks.hpp>

namespace cleat::detail::dense {

// `g` is Hermitian: a block on the diagonal, or with IS_GRAM the products of the rows. In a step its rows are all
// paired off, and a work-item turns the four elements where two pairs cross. Rows of one block meet only in the first
// round of a sweep, and the others are `is_across`.
inline constexpr char jacobi_source[] = R"CLC(
#define TURN(x, y, h, s) { const T old = x; x -= h * old + times(s, y), y -= h * y - times(conjugate(s), old); }
#define FIRST(k) (is_across ? (k) : (k) == 0 ? n - 1 : step + (k) - (step + (k) >= n - 1 ? n - 1 : 0))
#define SECOND(k) (is_across ? SIDE / 2 + ((k) + step) % (SIDE / 2) : step - (k) + (step < (k) ? n - 1 : 0))
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T e[SIDE][SIDE + 1], u[SIDE][SIDE + 1], sines[SIDE / 2];
  __local Real versines[SIDE / 2], shifts[SIDE / 2];
  __local int last_turned;
  const long matrix = get_group_id(0) / pairs, pair = get_group_id(0) % pairs;
  const bool is_idle = has_edges && (pair == 0 || pair == pairs - 1);
  __global const T* const given = &g_at(matrix, 0, 0) + pair * pair_stride;
  SHARED(at, 0, n * n) {
    const int i = at / n, j = at % n;
    e[i][j] = (given[i * g_row + j * g_col] + conjugate(given[j * g_row + i * g_col])) / 2, u[i][j] = number(i == j);
  }
  if (get_local_id(0) == 0) last_turned = -1;
  SYNC;
  for (int sweep = 0; sweep < (is_idle ? 0 : sweeps); ++sweep) {
    bool has_turned = false;
    for (int step = 0; step < (is_across ? SIDE / 2 : n - 1); ++step) {
      SHARED(k, 0, n / 2) {
        const Real a = re(e[FIRST(k)][FIRST(k)]), d = re(e[SECOND(k)][SECOND(k)]);
        const T b = e[FIRST(k)][SECOND(k)];
        const Real r = modulus(b), zeta = (d - a) / (2 * r);
        const bool counts = IS_GRAM ? fmin(fabs(a), fabs(d)) > FLOOR * FLOOR : r > FLOOR;
        const bool turns = counts && r > tolerance * EPSILON * sqrt(fabs(a * d));
        const Real t = turns ? copysign(1 / (fabs(zeta) + sqrt(1 + zeta * zeta)), zeta) : 0, c = rsqrt(1 + t * t);
        sines[k] = turns ? t * c * (b / r) : number(0), versines[k] = t * c * t * c / (1 + c), shifts[k] = t * r;
        has_turned |= turns;
      }
      SYNC;
      SHARED(at, 0, SIDE / 2 * (n / 2)) {
        const int k = at / (SIDE / 2), l = at % (SIDE / 2);
        if (l >= n / 2) continue;
        const int p = FIRST(k), q = SECOND(k), x = FIRST(l), y = SECOND(l);
        T px = e[p][x], py = e[p][y], qx = e[q][x], qy = e[q][y];
        if (k != l) {
          TURN(px, qx, versines[k], sines[k]) TURN(py, qy, versines[k], sines[k])
          TURN(px, py, versines[l], conjugate(sines[l])) TURN(qx, qy, versines[l], conjugate(sines[l]))
        } else if (shifts[k] != 0) {
          px -= number(shifts[k]), qy += number(shifts[k]), py = qx = number(0);
        }
        e[p][x] = px, e[p][y] = py, e[q][x] = qx, e[q][y] = qy;
        TURN(u[p][x], u[q][x], versines[k], sines[k]) TURN(u[p][y], u[q][y], versines[k], sines[k])
      }
      SYNC;
    }
    if (has_turned) atomic_max(&last_turned, sweep);
    SYNC;
    const bool is_done = last_turned < sweep;
    SYNC;
    if (is_done) break;
  }
  const int shift = is_idle || sweeps > 1 ? 0 : n / 2;
  SHARED(at, 0, n * n) turns_at(get_group_id(0), at / n, at % n) = u[(at / n + shift) % n][at % n];
  if (get_local_id(0) == 0 && last_turned >= 0) atomic_max(&moved_at(matrix), 1);
}
)CLC";

/// Finds the unitary U for which U A U* is diagonal, or else for which the rows of U A are orthogonal. The largest
/// element of each A is near 1. The host waits once for each sweep.
class Jacobi {
 public:
  Jacobi(const View& a, bool is_hermitian, const char* operation)
      : is_hermitian_(is_hermitian),
        n_(rows_of(a)),
        side_(info(a.queue.device()).local_memory >= size_t{2200} * a.dtype.size ? 32 : 16),
        pairs_((n_ + side_ - 1) / side_),
        pair_(pairs_ > 1 ? side_ : n_ + n_ % 2),
        edge_(pairs_ > 1 ? side_ / 2 : 0),
        a_(zeros(a)),
        u_(zeros(a)),
        spare_(zeros(a)),
        moved_(allocate_view(a.queue, int_type, a.shape[0])) {
    if (a.size() == 0) return;
    copy_elements(inside(a_), a);
    fill(diagonal_in(inside(u_)), 1);
    std::vector<cl_int> moved(count_of(a));
    // After an even number of sweeps the blocks are back in their order.
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      fill(moved_, 0);
      for (Extent round = 0; round < (pairs_ > 1 ? 2 * pairs_ : 1); ++round) run_round(round, sweep);
      read_view(moved_, moved.data());
      if (std::count(moved.begin(), moved.end(), 1) != 0) continue;
      if (pairs_ > 1 && sweep % 2 == 0) reverse_blocks(a_), reverse_blocks(u_);
      return;
    }
    refuse({operation, ": matrix ", std::find(moved.begin(), moved.end(), 1) - moved.begin(),
            " of the batch has not converged in ", most_sweeps, " sweeps"});
  }

  View u() const { return copy_of(inside(u_)); }
  /// U A, unless A is Hermitian.
  View rotated() const { return copy_of(inside(a_)); }

 private:
  static constexpr int most_sweeps = 100;

  /// There is a block of zeros at each end, as a partner in the rounds that leave the outermost blocks over.
  View zeros(const View& a) const {
    const Extent padded = pairs_ * pair_ + 2 * edge_;
    View x = allocate_view(a.queue, a.dtype, {a.shape[0], padded, padded});
    fill(x, 0);
    return x;
  }
  View inside(const View& x) const { return block(x, edge_, edge_ + n_, edge_, edge_ + n_); }

  static View in_runs(const View& x, Extent first, Extent count, Extent height) {
    return x.with({{x.shape[0], count, height, cols_of(x)},
                   {x.strides[0], height * x.strides[1], x.strides[1], x.strides[2]},
                   x.offset + first * x.strides[1]});
  }

  void reverse_blocks(View& x) {
    copy_elements(in_runs(spare_, edge_, 2 * pairs_, edge_), backwards(in_runs(x, edge_, 2 * pairs_, edge_), 1));
    std::swap(x, spare_);
  }

  void run_round(Extent round, int sweep) {
    const bool has_edges = round % 2 == 1;
    const Extent count = pairs_ + (has_edges ? 1 : 0), first = has_edges ? 0 : edge_;
    const auto paired = [&](const View& x) { return in_runs(x, first, count, pair_); };
    const View turns = allocate_view(a_.queue, a_.dtype, {a_.shape[0], count * pair_, pair_});
    const View each = in_runs(turns, 0, count, pair_);
    View g = block(a_, first, first + pair_, first, first + pair_);
    if (!is_hermitian_) {
      g = allocate_view(a_.queue, a_.dtype, turns.shape);
      multiply(in_runs(g, 0, count, pair_), 0, 1, paired(a_), a_.with(transposed(paired(a_), {0, 1, 3, 2})), false,
               true);
    }

    Routine routine(a_.queue, "jacobi", {numbers_source, jacobi_source});
    with_numbers(routine, a_.dtype).matrices("g", g, Access::read).output("moved", moved_);
    routine.matrices("turns", turns.with(row_major({a_.shape[0] * count, pair_, pair_})), Access::write);
    routine.scalar("is_across", int{round != 0})
        .scalar("pairs", count)
        .scalar("pair_stride", pair_ * (g.strides[1] + (is_hermitian_ ? 1 : 0)));
    routine.scalar("n", static_cast<int>(pair_))
        .scalar("has_edges", int{has_edges})
        .scalar("sweeps", pairs_ > 1 ? 1 : 8);
    // The products' own errors are a few roundings, which a tolerance that rises slowly cannot chase for ever.
    routine.scalar("tolerance", 2 + static_cast<float>(sweep) / 2)
        .define("SIDE", side_)
        .define("IS_GRAM", int{!is_hermitian_});
    routine.define("FLOOR", "(EPSILON / 4)");
    run_groups(routine, group_for(a_.queue, pair_ * pair_ / 4, 256),
               [&](size_t) { return count_of(a_) * static_cast<size_t>(count); });

    const auto rotate = [&](View& x, bool is_adjoint) {
      multiply(paired(spare_), 0, 1, each, paired(is_adjoint ? turned(x) : x), false, is_adjoint);
      std::swap(x, spare_);
    };
    rotate(a_, false), rotate(u_, false);
    if (is_hermitian_) rotate(a_, true);
  }

  bool is_hermitian_;
  Extent n_, side_, pairs_, pair_, edge_;
  View a_, u_, spare_, moved_;
};

}  // namespace cleat::detail::dense
