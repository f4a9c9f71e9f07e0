// Solves and products with triangular matrices, and products that make one. Each halves its matrix until a small
// triangle is left, so that nearly all the work is GEMM.
#pragma once

#include <cleat/kernels/linalg/blocks.hpp>

namespace cleat::detail::dense {

inline constexpr Extent triangle_leaf = 32;

/// A large batch of small matrices is worth a kernel that holds fewer elements.
inline Extent leaf_for(const View& x, Extent needed) { return count_of(x) >= 256 && needed <= 16 ? 16 : triangle_leaf; }

// A group keeps a lower triangle in local memory, and a work-item takes WIDTH columns of `b` at a time. Each step moves
// them up by one row, so that they stay in registers although the loop is not unrolled.
inline constexpr char triangle_source[] = R"CLC(
#define EACH(w) for (int w = 0; w < WIDTH; ++w)
#define BELOW(j) (UNROLLS ? LEAF - 1 : n - 1 - (j))
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T columns[LEAF][LEAF] __attribute__((aligned(16)));  // from below the diagonal, and then the diagonal
  const long span = CLEAT_GROUP * WIDTH * TURNS, groups = (width + span - 1) / span;
  const long matrix = get_group_id(0) / (uint)groups, group = get_group_id(0) % (uint)groups;
  UNROLL for (int k = 0; k < (LEAF * LEAF + CLEAT_GROUP - 1) / CLEAT_GROUP; ++k) {
    const int at = k * CLEAT_GROUP + get_local_id(0), j = at / LEAF, c = at % LEAF, i = c == LEAF - 1 ? j : j + 1 + c;
    const T x = i < n && !(is_unit && i == j) ? a_at(matrix, i, j) : number(0);
    if (j < LEAF) columns[j][c] = conjugates ? conjugate(x) : x;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int turn = 0; turn < TURNS; ++turn) {
    const long col = group * span + (turn * CLEAT_GROUP + get_local_id(0)) * WIDTH;
    if (col >= width) break;
    T x[LEAF][WIDTH];
    const int valid = min(width - col, (long)WIDTH);
    const bool is_run = WIDTH > 1 && b_col == 1 && valid == WIDTH;
    __global T* const first = &b_at(matrix, 0, col);
    UNROLL for (int i = 0; i <= BELOW(0); ++i) {
      if (SOLVES && is_run) EACH(w) x[i][w] = first[i * b_row + w];
      else EACH(w) x[i][w] = SOLVES && i < n && w < valid ? first[i * b_row + w * b_col] : number(0);
    }
    _Pragma("unroll 1") for (int j = 0; j < n; ++j) {
      __global T* const line = first + j * b_row;
      const T diagonal = columns[j][LEAF - 1];
      T known[WIDTH], result[WIDTH];
      if (SOLVES) {
        EACH(w) known[w] = x[0][w];
        if (!is_unit) EACH(w) known[w] = over(known[w], diagonal);
        EACH(w) result[w] = known[w];
      } else {
        EACH(w) known[w] = w < valid ? line[w * b_col] : number(0);
        EACH(w) result[w] = plus(x[0][w], is_unit ? known[w] : times(known[w], diagonal));
      }
      if (is_run) EACH(w) line[w] = result[w];
      else EACH(w) if (w < valid) line[w * b_col] = result[w];
      UNROLL for (int c = 0; c < BELOW(j); ++c) {
        const T factor = columns[j][c];
        EACH(w) x[c][w] = SOLVES ? minus(x[c + 1][w], times(factor, known[w])) : plus(x[c + 1][w], times(factor, known[w]));
      }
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

inline void apply_leaf(const Triangle& a, const View& b, bool solves) {
  const bool is_cpu = is_on_cpu(b.queue);
  const Extent width = is_cpu ? 16 : 1, turns = is_cpu ? 16 : 1;
  Routine routine(b.queue, "triangle", {numbers_source, triangle_source});
  with_numbers(routine, b.dtype).matrices("a", a.is_lower ? a.view : backwards(backwards(a.view, 1), 2), Access::read);
  routine.matrices("b", a.is_lower ? b : backwards(b, 1), Access::write);
  routine.scalar("n", static_cast<int>(rows_of(b))).scalar("width", cols_of(b));
  routine.scalar("is_unit", int{a.is_unit}).scalar("conjugates", int{a.conjugates});
  routine.define("WIDTH", width)
      .define("TURNS", turns)
      .define("SOLVES", int{solves})
      .define("LEAF", leaf_for(b, rows_of(b)));
  run_groups(routine, group_for(b.queue, cols_of(b), 64), [&](size_t size) {
    return count_of(b) * ceil_div(static_cast<size_t>(cols_of(b)), size * static_cast<size_t>(width * turns));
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
