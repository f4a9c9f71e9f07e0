// The Cholesky factor, by halving the columns.
#pragma once

#include <cleat/kernels/linalg/triangular.hpp>

namespace cleat::detail::dense {

inline constexpr char cholesky_finish_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long at) {
  const long line = at / n, i = at - line * n, matrix = line / n, j = line - matrix * n;
  if (i < j) a_at(matrix, i, j) = number(0);
  else if (i / 32 == j / 32) a_at(matrix, i, j) = corners_at(matrix, i, j % 32);
}
)CLC";

/// The triangles on the diagonal go to `corners`, since other groups are still reading them.
inline void factor_columns(const View& a, const View& corners, Extent first, Extent end) {
  const Extent n = rows_of(a), middle = first + middle_of(end - first, triangle_leaf);
  if (end - first <= triangle_leaf) {
    const View corner = rows(corners, first, end);
    return apply_leaf({block(a, first, end, first, end), true, false, true}, turned(block(a, end, n, first, end)), true,
                      &corner);
  }
  factor_columns(a, corners, first, middle);
  const auto subtract = [&](Extent top, Extent bottom, Extent left, Extent right) {
    multiply(block(a, top, bottom, left, right), 1, -1, block(a, top, bottom, first, middle),
             turned(block(a, left, right, first, middle)), false, true);
  };
  if (end - middle <= (is_on_cpu(a.queue) ? 64 : 512)) {
    subtract(middle, n, middle, end);
  } else {
    cover_triangle(a.queue, middle, end, subtract);
    subtract(end, n, middle, end);
  }
  factor_columns(a, corners, middle, end);
}

/// The lower factor of the lower triangle, by columns.
inline View cholesky(const View& given) {
  View a = working_copy(given, "cholesky", true);
  if (a.size() == 0) return a;
  const View corners = by_columns(a, rows_of(a), std::min(triangle_leaf, cols_of(a)));
  factor_columns(a, corners, 0, rows_of(a));
  Routine finish(a.queue, "cholesky_finish", {numbers_source, cholesky_finish_source});
  with_numbers(finish, a.dtype).matrices("a", a, Access::write).matrices("corners", corners, Access::read);
  run_each(finish.scalar("n", rows_of(a)), a.size());
  inspect(diagonal_in(a), Flaw::indefinite, "cholesky");
  return a;
}

}  // namespace cleat::detail::dense
