// Products of compressed rows with dense matrices. The entries and the ends of the rows, merged in order, are cut into
// equal chunks, so the work is even however long a row is (Merrill and Garland, 2016). What a chunk has of a row that
// ends in a later one is its carry, and a second kernel adds those up in a fixed order.
#pragma once

#include <cleat/kernels/linalg/blocks.hpp>

namespace cleat::detail::dense {

inline constexpr char csr_chunk_source[] = R"CLC(
#define CHUNK_AT(chunk)                                                                                  \
  const int first_row = starts_at(chunk), last_row = starts_at(chunk + 1), first = chunk * CHUNK - first_row; \
  const int end = (int)min((chunk + 1) * (long)CHUNK, steps) - last_row
#define STORE(row, col, sum) \
  if (row < last_row) y_at(0, row, col) = sum; else carries_at(0, chunk, col) = sum
)CLC";

// A work-item walks one chunk for WIDTH columns.
inline constexpr char csr_walk_source[] = R"CLC(
CLEAT_FUNCTION void walk(CLEAT_PARAMS, long item) {
  const long across = (width + WIDTH - 1) / WIDTH, chunk = item / across, col = item % across * WIDTH;
  const int valid = WIDTH == 1 ? 1 : min(width - col, (long)WIDTH);
  CHUNK_AT(chunk);
  for (int row = first_row, at = first; row <= last_row; ++row) {
    T sums[WIDTH];
    for (int w = 0; w < WIDTH; ++w) sums[w] = number(0);
    for (const int stop = row < last_row ? offsets_at(row + 1) : end; at < stop; ++at)
      for (int w = 0; w < valid; ++w) sums[w] = plus(sums[w], times(values_at(at), x_at(0, indices_at(at), col + w)));
    for (int w = 0; w < valid; ++w) { STORE(row, col + w, sums[w]); }
  }
}
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  if (get_global_id(0) < items) walk(CLEAT_ARGS, get_global_id(0));
}
)CLC";

// For one column on a GPU: a group reads its chunk side by side, and a long row adds up sums of runs.
inline constexpr char csr_vector_source[] = R"CLC(
#define RUN 16
GROUPED void CLEAT_KERNEL(CLEAT_KERNEL_PARAMS) {
  __local T terms[CHUNK], runs[CHUNK / RUN];
  const int chunk = get_group_id(0), id = get_local_id(0);
  CHUNK_AT(chunk);
  const int own = first_row + id, own_start = own <= last_row ? offsets_at(own) : 0;
  const int own_stop = own < last_row ? offsets_at(own + 1) : end;
  int cols[CHUNK / CLEAT_GROUP];
  T factors[CHUNK / CLEAT_GROUP];
  UNROLL for (int k = 0, at = first + id; k < CHUNK / CLEAT_GROUP; ++k, at += CLEAT_GROUP)
    cols[k] = at < end ? indices_at(at) : -1, factors[k] = at < end ? values_at(at) : number(0);
  UNROLL for (int k = 0; k < CHUNK / CLEAT_GROUP; ++k)
    terms[id + k * CLEAT_GROUP] = times(factors[k], cols[k] >= 0 ? x_at(0, cols[k], 0) : number(0));
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARED(run, 0, CHUNK / RUN) {
    T sum = number(0);
    UNROLL for (int k = 0; k < RUN; ++k) sum = plus(sum, terms[run * RUN + (k + run / (sizeof(T) == 4 ? 2 : 1)) % RUN]);
    runs[run] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARED(row, first_row, last_row + 1) {
    const int stop = (row == own ? own_stop : row < last_row ? offsets_at(row + 1) : end) - first;
    T sum = number(0);
    for (int at = max((row == own ? own_start : offsets_at(row)) - first, 0); at < stop;) {
      const bool is_run = at % RUN == 0 && at + RUN <= stop;
      sum = plus(sum, is_run ? runs[at / RUN] : terms[at]);
      at += is_run ? RUN : 1;
    }
    STORE(row, 0, sum);
  }
}
)CLC";

inline constexpr char csr_carry_source[] = R"CLC(
CLEAT_FUNCTION void cleat_operation(CLEAT_PARAMS, long item) {
  const long chunk = item / width, col = item % width;
  const int row = starts_at(chunk);
  if (starts_at(chunk + 1) == row) return;
  T sum = y_at(0, row, col);
#pragma unroll 8
  for (long earlier = ((long)offsets_at(row) + row) / CHUNK; earlier < chunk; ++earlier) sum = plus(sum, carries_at(0, earlier, col));
  y_at(0, row, col) = sum;
}
)CLC";

inline Extent csr_chunk(const Queue& queue) {
  return is_on_cpu(queue) ? 8192 : static_cast<Extent>(std::max<size_t>(4 * traits(queue.device()).group_size, 16));
}

/// `starts` has, for each chunk and for the end, how many rows have ended before it.
struct CsrViews {
  View offsets, indices, values, starts;
  Extent chunk;
};

/// `x` is one matrix, with the type of the values.
inline View csr_product(const CsrViews& a, const View& x) {
  const Extent height = a.offsets.shape[0] - 1, width = cols_of(x), chunks = a.starts.shape[0] - 1;
  View y = allocate_view(x.queue, x.dtype, {1, height, width});
  if (y.size() == 0) return y;
  require_turns(x.queue, static_cast<size_t>(std::min(chunks, rows_of(x) / a.chunk + 2)), height);
  const View carries = allocate_view(x.queue, x.dtype, {1, chunks, width});
  const auto bound = [&](Routine& routine, Access access) -> Routine& {
    with_numbers(routine, x.dtype)
        .input("starts", a.starts)
        .input("offsets", a.offsets)
        .matrices("y", y, Access::write);
    return routine.matrices("carries", carries, access).scalar("width", width).define("CHUNK", a.chunk);
  };
  const bool is_cpu = is_on_cpu(x.queue), is_grouped = width == 1 && a.chunk == csr_chunk(x.queue) && !is_cpu;
  const Extent together = is_cpu && width > 1 ? 16 : 1, items = chunks * ((width + together - 1) / together);
  Routine routine(x.queue, is_grouped ? "csr_vector" : "csr_walk",
                  {numbers_source, csr_chunk_source, is_grouped ? csr_vector_source : csr_walk_source});
  bound(routine, Access::write).input("indices", a.indices).input("values", a.values).matrices("x", x, Access::read);
  routine.scalar("steps", height + a.values.shape[0]).scalar("items", items).define("WIDTH", together);
  run_groups(routine, group_for(x.queue, 512, is_grouped ? 128 : 64),
             [&](size_t size) { return ceil_div(static_cast<size_t>(items), is_grouped ? 1 : size); });
  Routine carry(x.queue, "csr_carry", {numbers_source, csr_carry_source});
  if (chunks > 1) run_each(bound(carry, Access::read), static_cast<size_t>(chunks * width));
  return y;
}

}  // namespace cleat::detail::dense
