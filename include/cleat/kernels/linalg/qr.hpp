// QR by Householder's reflections, with LAPACK's signs. A run of them is I - V inverse(S) V*, where S is upper
// triangular: V* V above the diagonal, and the reciprocal of each one's factor on it (Joffrain and others, 2006).
#pragma once

#include <cleat/kernels/linalg/triangular.hpp>

namespace cleat::detail::dense {

// One group factors a matrix's panel. A single pass over the rows reflects them and adds up the products of the next
// column with every other. The columns start with their largest element near 1, so that no square overflows, and a tail
// whose squares could underflow is far below the rounding errors.
inline constexpr char qr_panel_source[] = R"CLC(
#define LANES (CLEAT_GROUP < 64 ? CLEAT_GROUP : 64)
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T parts[PANEL][LANES + 1], sums[PANEL], head[PANEL], factors[PANEL + 1];
  const int id = get_local_id(0), matrix = get_group_id(0);
  __global T* const p = &a_at(matrix, 0, 0);
  T scale = number(0);
  for (int j = -1; j < n; ++j) {
    if (j >= 0) {
      const T alpha = head[j];
      const Real tail = re(sums[j]) > NEGLIGIBLE ? re(sums[j]) : 0;
      const bool reflects = tail != 0 || im(alpha) != 0;
      const T beta = reflects ? number(-copysign(hypot(modulus(alpha), sqrt(tail)), re(alpha))) : alpha;
      const T tau = reflects ? over(minus(beta, alpha), beta) : number(0);
      scale = tail != 0 ? over(number(1), minus(alpha, beta)) : number(0);
      SHARED(c, 0, n) {
        const T product = reflects ? plus(conjugate(head[c]), times(sums[c], scale)) : number(0);
        factors[c] = conjugate(times(tau, product));
        if (c <= j) s_at(matrix, c, j) = c < j ? product : reflects ? over(number(1), tau) : number(1);
        if (c <= j) v_at(matrix, j, c) = c < j ? head[c] : number(reflects);
        p[c * a_col + j] = c < j ? number(0) : c == j ? beta : minus(head[c], factors[c]);
      }
      SYNC;
    }
    T own[PANEL];
    UNROLL for (int c = 0; c < PANEL; ++c) own[c] = number(0);
    SHARED(i, j + 1, m) {
      T row[PANEL], next = number(0);
      const T x = j >= 0 ? times(p[j * a_col + i], scale) : number(0);
      UNROLL for (int c = 0; c < PANEL; ++c) row[c] = c < n ? p[c * a_col + i] : number(0);
      UNROLL for (int c = 0; c < PANEL; ++c) {
        if (j >= 0 && c >= j && c < n) row[c] = c == j ? x : minus(row[c], times(x, factors[c]));
        if (j + 1 == n && c < n) v_at(matrix, i, c) = row[c], p[c * a_col + i] = number(0);
        else if (j >= 0 && c >= j && c < n) p[c * a_col + i] = row[c];
        next = c == j + 1 && i > j + 1 ? row[c] : next;
      }
      UNROLL for (int c = 0; c < PANEL; ++c) own[c] = plus(own[c], times(conjugate(row[c]), next));
    }
    for (int turn = 0; turn < CLEAT_GROUP / LANES; ++turn) {
      if (id / LANES == turn)
        UNROLL for (int c = 0; c < PANEL; ++c) parts[c][id % LANES] = turn == 0 ? own[c] : plus(parts[c][id % LANES], own[c]);
      SYNC;
    }
    SHARED(c, 0, j + 1 < n ? n : 0) {
      T sum = number(0);
      head[c] = p[c * a_col + j + 1];
      UNROLL for (int lane = 0; lane < LANES; ++lane) sum = plus(sum, parts[c][lane]);
      sums[c] = sum;
    }
    SYNC;
  }
}
)CLC";

/// Applies a run of reflections to `b` in place: their product, or else its adjoint.
inline void reflect(const View& v, const View& s, const View& b, bool is_adjoint) {
  if (b.size() == 0) return;
  const View w = allocate_view(b.queue, b.dtype, {b.shape[0], cols_of(v), cols_of(b)});
  multiply(w, 0, 1, turned(v), b, true);
  apply_triangle({is_adjoint ? turned(s) : s, is_adjoint, false, is_adjoint}, w, true);
  multiply(b, 1, -1, v, w);
}

/// The reflections that turn matrices by columns into their R, in place.
class Reflections {
 public:
  explicit Reflections(const View& a)
      : m_(rows_of(a)),
        count_(std::min(m_, cols_of(a))),
        run_(std::min<Extent>(count_, count_ > 2048 ? 256 : 128)),
        v_(by_columns(a, m_, count_)),
        s_(by_columns(a, run_, count_)) {
    if (a.size() == 0) return;
    fill(turned(v_), 0);
    const Extent panel = a.dtype.size > 8 ? 8 : 16;
    for (Extent first = 0; first < count_; first += run_) {
      const Extent end = std::min(first + run_, count_);
      for (Extent left = first; left < end; left += panel) {
        const Extent right = std::min(left + panel, end);
        const View v = block(v_, left, m_, left, right), s = block(s_, left - first, right - first, left, right);
        factor_panel(block(a, left, m_, left, right), v, s, panel);
        reflect(v, s, block(a, left, m_, right, end), true);
      }
      if (end - first > panel) {
        const View diagonal = diagonal_in(s_from(first)), kept = copy_of(diagonal);
        multiply(s_from(first), 0, 1, turned(v_from(first)), v_from(first), true);
        copy_elements(diagonal, kept);
      }
      reflect(v_from(first), s_from(first), block(a, first, m_, end, cols_of(a)), true);
    }
  }

  /// The first columns of Q, by columns.
  View q(Extent width) const {
    View q = by_columns(v_, m_, width);
    if (q.size() == 0) return q;
    fill(turned(q), 0), fill(diagonal_in(q), 1);
    for (Extent first = count_ == 0 ? -1 : (count_ - 1) / run_ * run_; first >= 0; first -= run_)
      reflect(v_from(first), s_from(first), block(q, first, m_, first, width), false);
    return q;
  }

 private:
  View v_from(Extent first) const { return block(v_, first, m_, first, std::min(first + run_, count_)); }
  View s_from(Extent first) const {
    const Extent size = std::min(run_, count_ - first);
    return block(s_, 0, size, first, first + size);
  }

  static void factor_panel(const View& a, const View& v, const View& s, Extent panel) {
    Routine routine(a.queue, "qr_panel", {numbers_source, qr_panel_source});
    with_numbers(routine, a.dtype)
        .matrices("a", a, Access::write)
        .matrices("v", v, Access::write)
        .matrices("s", s, Access::write);
    routine.scalar("m", static_cast<int>(rows_of(a))).scalar("n", static_cast<int>(cols_of(a))).define("PANEL", panel);
    routine.define("NEGLIGIBLE", a.dtype.needs_fp64() ? "0x1p-900" : "0x1p-80f");
    const size_t group = group_for(a.queue, rows_of(a), 512);
    require_turns(a.queue, static_cast<size_t>(rows_of(a)) / group * 1000, rows_of(a));
    run_groups(routine, group, [&](size_t) { return count_of(a); });
  }

  Extent m_, count_, run_;
  View v_, s_;
};

}  // namespace cleat::detail::dense
