// LU with partial pivoting, by halving the columns.
#pragma once

#include <cleat/kernels/linalg/triangular.hpp>

namespace cleat::detail::dense {

inline constexpr Extent lu_panel = 16;

// One group factors a matrix's panel in Crout's order, which writes each element twice and otherwise only reads. A
// work-item keeps the same rows throughout.
inline constexpr char lu_panel_source[] = R"CLC(
#define PANEL 16
#define OWN_ROWS(i, first) for (int i = id >= (first) ? id : id + ((first) - id + CLEAT_GROUP - 1) / CLEAT_GROUP * CLEAT_GROUP; i < m; i += CLEAT_GROUP)
#define SIZE_OF(x) (fabs(re(x)) + fabs(im(x)))
#define CONSIDER(size, row) if ((size) > best || ((size) == best && (row) < best_row)) best = (size), best_row = (row)
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T u[PANEL][PANEL], line[PANEL];
  __local Real sizes[CLEAT_GROUP];
  __local int places[CLEAT_GROUP];
  const int id = get_local_id(0);
  __global T* const p = &a_at(get_group_id(0), 0, 0);
  for (int j = 0; j < n; ++j) {
    __global T* const column = p + j * a_col;
    Real best = -1;
    int best_row = j;
#if CLEAT_GROUP == 1
    for (int k = 0; k < j; ++k) {
      const T factor = u[j][k];
      for (long i = j; i < m; ++i) column[i] = minus(column[i], times(p[k * a_col + i], factor));
    }
    for (int i = j; i < m; ++i)
      if (SIZE_OF(column[i]) > best) best = SIZE_OF(column[i]), best_row = i;
#else
    OWN_ROWS(i, j) {
      T x = column[i], left[PANEL];
      UNROLL for (int k = 0; k < PANEL; ++k) left[k] = k < j ? p[k * a_col + i] : number(0);
      UNROLL for (int k = 0; k < PANEL; ++k) if (k < j) x = minus(x, times(left[k], u[j][k]));
      column[i] = x;
      CONSIDER(SIZE_OF(x), i);
    }
    sizes[id] = best, places[id] = best_row;
    SYNC;
    UNROLL for (int count = CLEAT_GROUP; count > 1; count = (count + 7) / 8) {
      const int rest = (count + 7) / 8;
      if (id < rest) {
        UNROLL for (int k = 1; k < count / rest; ++k) CONSIDER(sizes[id + k * rest], places[id + k * rest]);
        sizes[id] = best, places[id] = best_row;
      }
      SYNC;
    }
    best_row = places[0];
#endif
    SHARED(c, 0, n) {
      const T up = p[c * a_col + best_row], down = p[c * a_col + j];
      p[c * a_col + best_row] = down, p[c * a_col + j] = line[c] = up;
    }
    if (id == 0) pivots_at(get_group_id(0), top + j, 0) = top + best_row;
    SYNC;
    SHARED(c, j + 1, n) {
      T x = line[c];
      for (int k = 0; k < j; ++k) x = minus(x, times(line[k], u[c][k]));
      p[c * a_col + j] = u[c][j] = x;
    }
    const T pivot = line[j], inverse = over(number(1), pivot);
    if (SIZE_OF(pivot) > SAFE && SIZE_OF(pivot) < 1 / SAFE) OWN_ROWS(i, j + 1) column[i] = times(column[i], inverse);
    else if (SIZE_OF(pivot) != 0) OWN_ROWS(i, j + 1) column[i] = over(column[i], pivot);
    SYNC;
  }
}
)CLC";

// Makes a panel's exchanges in all the other columns. They move at most 2 * PANEL rows, and on a GPU a work-item traces
// one of those back to where it comes from, so that no load waits for a store.
inline constexpr char exchange_source[] = R"CLC(
#define PANEL 16
#define COLS 8
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  const long span = CLEAT_GROUP < 2 * PANEL ? 256 : CLEAT_GROUP / (2 * PANEL) * COLS, groups = (others + span - 1) / span;
  const long matrix = get_group_id(0) / groups, first = get_group_id(0) % groups * span;
#define ELEMENT(row, other) a_at(matrix, row, (other) < top ? (other) : (other) + n)
#if CLEAT_GROUP < 2 * PANEL
  for (long col = first + get_local_id(0); col < min(first + span, others); col += CLEAT_GROUP)
    for (int j = top; j < top + n; ++j) {
      const T up = ELEMENT(pivots_at(matrix, j, 0), col);
      ELEMENT(pivots_at(matrix, j, 0), col) = ELEMENT(j, col), ELEMENT(j, col) = up;
    }
#else
  const int slot = get_local_id(0) % (2 * PANEL), step = top + min(slot % PANEL, n - 1);
  const int to = slot < PANEL ? step : pivots_at(matrix, step, 0);
  const long col = first + get_local_id(0) / (2 * PANEL) * COLS;
  int from = to;
  bool moves = slot % PANEL < n && (slot < PANEL || to >= top + n);
  UNROLL for (int k = PANEL - 1; k >= 0; --k) {
    const int j = top + k, other = k < n ? pivots_at(matrix, j, 0) : j;
    moves = moves && !(slot >= PANEL && j > step && k < n && other == to);
    from = from == j ? other : from == other ? j : from;
  }
  moves = moves && from != to;
  T held[COLS];
  UNROLL for (int c = 0; c < COLS; ++c) if (moves && col + c < others) held[c] = ELEMENT(from, col + c);
  SYNC;
  UNROLL for (int c = 0; c < COLS; ++c) if (moves && col + c < others) ELEMENT(to, col + c) = held[c];
#endif
}
)CLC";

inline constexpr char pivot_order_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long at) {
  const long matrix = at / height;
  long from = at - matrix * height;
  for (long j = steps - 1; j >= 0; --j) {
    const long other = pivots_at(matrix, j, 0);
    if (other < 0 || other >= height) POST_STRAY(other, height);
    else from = from == j ? other : from == other ? j : from;
  }
  order_at(at) = from;
}
)CLC";

inline void factor_panel(const View& a, const View& pivots, Extent first, Extent end) {
  const Extent m = rows_of(a) - first, others = cols_of(a) - (end - first);
  const auto bound = [&](Routine& routine, const View& part, Access access) -> Routine& {
    with_numbers(routine, a.dtype).matrices("a", part, Access::write).matrices("pivots", pivots, access);
    return routine.scalar("top", static_cast<int>(first)).scalar("n", static_cast<int>(end - first));
  };
  Routine panel(a.queue, "lu_panel", {numbers_source, lu_panel_source});
  bound(panel, block(a, first, rows_of(a), first, end), Access::write).scalar("m", static_cast<int>(m));
  const size_t group = group_for(a.queue, m, a.dtype.size > 8 ? 512 : 1024);
  require_turns(a.queue, static_cast<size_t>(m) / group * 640, m);
  run_groups(panel.define("SAFE", a.dtype.needs_fp64() ? "0x1p-1000" : "0x1p-100f"), group,
             [&](size_t) { return count_of(a); });
  if (others == 0) return;
  Routine exchange(a.queue, "lu_exchange", {numbers_source, exchange_source});
  run_groups(
      bound(exchange, a, Access::read).scalar("others", others), group_for(a.queue, others, 64),
      [&](size_t size) { return count_of(a) * ceil_div(static_cast<size_t>(others), size < 32 ? 256 : size / 4); });
}

/// Applies the factored columns from `first` to `middle` to those from there to `end`.
inline void eliminate(const View& a, Extent first, Extent middle, Extent end) {
  const View right = block(a, first, middle, middle, end);
  apply_triangle({block(a, first, middle, first, middle), true, true}, right, true);
  multiply(block(a, middle, rows_of(a), middle, end), 1, -1, block(a, middle, rows_of(a), first, middle), right);
}

inline void factor_with_pivots(const View& a, const View& pivots, Extent first, Extent end) {
  if (end - first <= lu_panel) return factor_panel(a, pivots, first, end);
  const Extent middle = first + middle_of(end - first, end - first > triangle_leaf ? triangle_leaf : lu_panel);
  factor_with_pivots(a, pivots, first, middle);
  eliminate(a, first, middle, end);
  factor_with_pivots(a, pivots, middle, end);
}

/// Factors matrices that lie by columns, in place. Gives, as a column, the row that each step took its pivot from.
inline View lu_in_place(const View& a) {
  const Extent steps = std::min(rows_of(a), cols_of(a));
  View pivots = allocate_view(a.queue, int_type, {a.shape[0], steps, 1});
  if (a.size() == 0) return pivots;
  factor_with_pivots(a, pivots, 0, steps);
  eliminate(a, 0, steps, cols_of(a));
  return pivots;
}

/// For each row of the factors, the row of the matrix that it stands for.
inline View order_of(const View& pivots, Extent height) {
  View order = allocate_view(pivots.queue, long_type, {pivots.shape[0], height, 1});
  require_turns(pivots.queue, static_cast<size_t>(rows_of(pivots)), height);
  Routine routine(pivots.queue, "pivot_order", {pivot_order_source});
  routine.matrices("pivots", pivots, Access::read).output("order", order).scalar("height", height);
  routine.posts_strays("lu_solve: the pivot <index> is not one of the <size> rows", nullptr);
  run_each(routine.scalar("steps", rows_of(pivots)), order.size());
  return order;
}

/// `b` is factored along as more columns of `a`, which makes its exchanges and its first substitution.
inline View solve(const View& a, const View& b, const char* operation) {
  const Extent n = rows_of(a);
  const View both = by_columns(a, n, n + cols_of(b)), square = block(both, 0, n, 0, n),
             x = block(both, 0, n, n, cols_of(both));
  if (x.size() == 0) return copy_of(x);
  copy_elements(square, a), copy_elements(x, b);
  inspect(both, Flaw::not_finite, operation);
  lu_in_place(both);
  inspect(diagonal_in(square), Flaw::singular, operation);
  apply_triangle({square, false}, x, true);
  return copy_of(x);
}

}  // namespace cleat::detail::dense
