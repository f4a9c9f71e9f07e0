// Solves and products with triangular matrices, and products that make one. Each halves its matrix until a small
// triangle is left, so that nearly all the work is GEMM.
#pragma once

#include <cleat/kernels/linalg/blocks.hpp>

namespace cleat::detail::dense {

inline constexpr Extent triangle_leaf = 32;

// A group keeps a lower triangle in local memory, and a work-item takes WIDTH columns of `b` at a time. With FACTORS
// each group first takes the Cholesky factor of the triangle, and one of them stores that.
inline constexpr char triangle_source[] = R"CLC(
#define LEAF 32
#define LANES (CLEAT_GROUP < LEAF ? CLEAT_GROUP : LEAF)
#define EACH_ROW(i, first, end) for (int i = (first) + id / LANES; i < (end); i += CLEAT_GROUP / LANES)
#define EACH_COL(j, first, end) for (int j = (first) + id % LANES; j < (end); j += LANES)
#define EACH(w) for (int w = 0; w < WIDTH; ++w)
#define SIDE (UNROLLS ? LEAF : n)
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T l[LEAF][LEAF + 1];
  const long span = CLEAT_GROUP * WIDTH * turns, groups = max((width + span - 1) / span, 1L);
  const long matrix = get_group_id(0) / groups, group = get_group_id(0) % groups;
  const int id = get_local_id(0);
  EACH_ROW(i, 0, SIDE) EACH_COL(j, 0, i + 1) {
    const T x = i < n && !(is_unit && i == j) ? a_at(matrix, i, j) : number(i == j);
    l[i][j] = conjugates ? conjugate(x) : x;
  }
  SYNC;
#if FACTORS
  for (int j = 0; j + 1 < n; ++j) {
    const T inverse = over(number(1), real_part(l[j][j]));
    EACH_ROW(i, j + 1, n) {
      const T factor = times(l[i][j], inverse);
      EACH_COL(k, j + 1, i + 1) l[i][k] = minus(l[i][k], times(factor, conjugate(l[k][j])));
    }
    SYNC;
  }
  SHARED(j, 0, n) l[j][j] = re(l[j][j]) > 0 ? root(real_part(l[j][j])) : number(0);
  SYNC;
  EACH_ROW(i, 0, n) EACH_COL(j, 0, i + 1) {
    if (j < i) l[i][j] = over(l[i][j], l[j][j]);
    if (group == 0) corner_at(matrix, i, j) = conjugate(l[i][j]);
  }
  SYNC;
#endif
  for (long col = group * span + id * WIDTH; col < min(width, (group + 1) * span); col += CLEAT_GROUP * WIDTH) {
    T x[LEAF][WIDTH];
    const int valid = min(width - col, (long)WIDTH);
    const bool is_run = WIDTH > 1 && b_col == 1 && valid == WIDTH;
    __global T* const first = &b_at(matrix, 0, col);
    UNROLL for (int i = 0; i < SIDE; ++i) {
      if (is_run) EACH(w) x[i][w] = first[i * b_row + w];
      else EACH(w) x[i][w] = i < n && w < valid ? first[i * b_row + w * b_col] : number(0);
    }
    UNROLL for (int step = 0; step < SIDE; ++step) {
      const int j = SOLVES ? step : SIDE - 1 - step;
      T known[WIDTH];
      EACH(w) known[w] = SOLVES && !is_unit ? over(x[j][w], l[j][j]) : x[j][w];
      EACH(w) x[j][w] = SOLVES || is_unit ? known[w] : times(known[w], l[j][j]);
      UNROLL for (int i = j + 1; i < SIDE; ++i) {
        const T factor = l[i][j];
        EACH(w) x[i][w] = SOLVES ? minus(x[i][w], times(factor, known[w])) : plus(x[i][w], times(factor, known[w]));
      }
    }
    UNROLL for (int i = 0; i < SIDE; ++i) {
      if (is_run) EACH(w) first[i * b_row + w] = x[i][w];
      else EACH(w) if (i < n && w < valid) first[i * b_row + w * b_col] = x[i][w];
    }
  }
}
)CLC";

/// One half of square matrices. The other is never read, nor is a diagonal that counts as ones.
struct Triangle {
  View view;
  bool is_lower = true, is_unit = false, conjugates = false;

  Triangle part(Extent first, Extent end) const {
    return {block(view, first, end, first, end), is_lower, is_unit, conjugates};
  }
  Triangle transposed() const { return {turned(view), !is_lower, is_unit, conjugates}; }
};

/// `corner` is where a Cholesky factor goes, or null.
inline void apply_leaf(const Triangle& a, const View& b, bool solves, const View* corner = nullptr) {
  const bool is_cpu = is_on_cpu(b.queue);
  const Extent width = is_cpu ? 16 : 1, turns = is_cpu ? 32 : 1;
  Routine routine(b.queue, corner != nullptr ? "cholesky_panel" : "triangle", {numbers_source, triangle_source});
  with_numbers(routine, b.dtype).matrices("a", a.is_lower ? a.view : backwards(backwards(a.view, 1), 2), Access::read);
  routine.matrices("b", a.is_lower ? b : backwards(b, 1), Access::write);
  if (corner != nullptr) routine.matrices("corner", *corner, Access::write);
  routine.scalar("n", static_cast<int>(rows_of(b))).scalar("width", cols_of(b)).scalar("turns", turns);
  routine.scalar("is_unit", int{a.is_unit}).scalar("conjugates", int{a.conjugates});
  routine.define("WIDTH", width).define("SOLVES", int{solves}).define("FACTORS", int{corner != nullptr});
  const size_t group =
      corner != nullptr && count_of(b) < 512 ? group_for(b.queue, 256, 256) : group_for(b.queue, cols_of(b), 64);
  run_groups(routine, group, [&](size_t size) {
    return count_of(b) *
           std::max<size_t>(ceil_div(static_cast<size_t>(cols_of(b)), size * static_cast<size_t>(width * turns)), 1);
  });
}

/// Multiplies `b` in place, from the left, by the triangle or by its inverse.
inline void apply_triangle(const Triangle& a, const View& b, bool solves) {
  const Extent n = rows_of(b), middle = middle_of(n, triangle_leaf);
  if (b.size() == 0) return;
  if (n <= triangle_leaf) return apply_leaf(a, b, solves);
  const View upper = rows(b, 0, middle), lower = rows(b, middle, n);
  const auto apply_half = [&](bool is_upper) {
    apply_triangle(is_upper ? a.part(0, middle) : a.part(middle, n), is_upper ? upper : lower, solves);
  };
  apply_half(a.is_lower == solves);
  multiply(a.is_lower ? lower : upper, 1, solves ? -1 : 1,
           a.is_lower ? block(a.view, middle, n, 0, middle) : block(a.view, 0, middle, middle, n),
           a.is_lower ? upper : lower, a.conjugates);
  apply_half(a.is_lower != solves);
}

/// Calls `multiply(top, bottom, left, right)` for blocks that cover the lower triangle from `first` to `end`. A block
/// whose top is its left is a square on the diagonal.
template <class Multiply>
void cover_triangle(const Queue& queue, Extent first, Extent end, const Multiply& multiply) {
  const Extent leaf = is_on_cpu(queue) ? 192 : 1024;
  if (end - first <= leaf) return multiply(first, end, first, end);
  const Extent middle = first + middle_of(end - first, leaf / 4);
  cover_triangle(queue, first, middle, multiply);
  multiply(middle, end, first, middle);
  cover_triangle(queue, middle, end, multiply);
}

}  // namespace cleat::detail::dense
