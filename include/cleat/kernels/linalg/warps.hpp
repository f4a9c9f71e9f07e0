// Panels in registers, on NVIDIA's GPUs. A work-item holds one row, which moves left with each step. The groups of a
// tall panel all run at once, and wait for each other at a board in global memory, whose words carry the launch's tag.
#pragma once

#include <cleat/kernels/linalg/triangular.hpp>

#include <algorithm>

namespace cleat::detail::dense {

inline constexpr char warp_panel_source[] = R"CLC(
#define WARPS (CLEAT_GROUP / 32)
#define WORDS (int)(sizeof(T) / 4)
#define SYNC_LOCAL barrier(CLK_LOCAL_MEM_FENCE)
typedef union { T number; uint words[WORDS]; } Words;

CLEAT_FUNCTION uint warp_max(uint x) {
  asm volatile("redux.sync.max.u32 %0, %0, 0xffffffff;" : "+r"(x));
  return x;
}
CLEAT_FUNCTION T from_lane_xor(T x, int mask) {
  Words all = {x};
  UNROLL for (int k = 0; k < WORDS; ++k) asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(all.words[k]) : "r"(mask));
  return all.number;
}

// A group has 64 numbers on the board for each step.
#define SLOT(step, group, place) ((volatile __global ulong*)&board_at(((((long)matrix * 32 + (step)) * groups + (group)) * 64 + (place)) * 2))
CLEAT_FUNCTION void post(volatile __global ulong* slot, uint tag, Words x) {
  UNROLL for (int k = 0; k < WORDS; ++k) slot[k] = upsample(tag, x.words[k]);
}
// Waits for two at once.
CLEAT_FUNCTION void await(volatile __global ulong* first, volatile __global ulong* second, uint tag, Words* x, Words* y) {
  for (bool are_there = false; !are_there;) {
    are_there = true;
    UNROLL for (int k = 0; k < WORDS; ++k) {
      const ulong one = first[k], other = second[k];
      are_there &= (one >> 32 == tag) & (other >> 32 == tag), x->words[k] = one, y->words[k] = other;
    }
  }
}
)CLC";

/// How the panels of some matrices are shared out, and their board.
class WarpPanels {
 public:
  /// All the groups that wait for each other must fit on the device together, so there is one to a compute unit at
  /// most.
  static bool suit(const View& a) {
    const DeviceInfo& device = info(a.queue.device());
    const size_t groups = groups_for(a);
    return has_warp_instructions(device, traits(a.queue.device())) && device.nvidia_capability >= 80 &&
           a.dtype.size <= 8 && (groups == 1 || (groups <= 64 && groups * count_of(a) <= device.compute_units));
  }

  static size_t groups_for(const View& x) { return ceil_div(static_cast<size_t>(rows_of(x)), tallest); }

  explicit WarpPanels(const View& a)
      : board_(allocate_view(a.queue, ulong_type, groups_for(a) == 1 ? 1 : count_of(a) * groups_for(a) * 32 * 128)) {
    if (groups_for(a) > 1) fill(board_, 0);
  }

  /// The routine has `warp_panel_source`, and any arguments of its own.
  void run(Routine& routine, const View& panel) {
    const size_t groups = groups_for(panel);
    with_numbers(routine, panel.dtype).matrices("a", panel, Access::write).output("board", board_);
    routine.scalar("m", static_cast<int>(rows_of(panel))).scalar("n", static_cast<int>(cols_of(panel)));
    routine.scalar("groups", static_cast<cl_uint>(groups)).scalar("tag", ++tag_).define("SHARES", int{groups > 1});
    const size_t group = rows_of(panel) <= 32 ? 32 : rows_of(panel) <= 128 ? 128 : tallest;
    routine.run(routine.kernel({false, true, group}), groups_of(count_of(panel) * groups, group), 0);
  }

 private:
  static constexpr size_t tallest = 512;

  View board_;
  cl_uint tag_ = 0;
};

}  // namespace cleat::detail::dense
