// The instructions for a product whose first operand is the result of another, and never leaves the registers.
#pragma once

#include <cleat/base/text.hpp>

#include <string>
#include <string_view>

namespace cleat::detail {

/// Defines `name(sums, a, b, adds, b_along_k)`, which is as `wgmma` with `a` in four registers, as for `mma_narrow`.
inline std::string register_wgmma_macro(std::string_view name, size_t columns) {
  const size_t count = columns / 2;
  std::string registers, operands;
  for (size_t i = 0; i < count; ++i) {
    append(registers, {i == 0 ? "%" : ",%", i});
    append(operands, {i == 0 ? "" : ", ", "\"+f\"((sums)[", i, "])"});
  }
  std::string text = cat({"#define ", name, "(sums, a, b, adds, b_along_k) asm volatile(\"//sm90a {.reg .pred p; "});
  append(text, {"setp.ne.b32 p, %", count + 5, ", 0; wgmma.mma_async.sync.aligned.m64n", columns,
                R"(k16.f32." NARROW "." NARROW " {)", registers, "}, "});
  append(text, {"{%", count, ",%", count + 1, ",%", count + 2, ",%", count + 3, "}, %", count + 4, ", p, 1, 1, %",
                count + 6, R"(;}\n" : )", operands});
  return text + R"( : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "l"(b), "r"(adds), "n"(!(b_along_k))))"
                "\n";
}

/// It follows `matrix_instructions_source`.
inline constexpr char chained_instructions_source[] = R"(
// To within two units in a float's last place. Subnormal results are 0.
INLINE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The compiler does not know that wgmma goes on using its registers. It moves no access to one across these.
#define pin_float(x) asm volatile("" : "+f"(x)::"memory")
#define pin_uint(x) asm volatile("" : "+r"(x)::"memory")

// The assembler would move a wait for wgmma ahead of the arithmetic that is meant to hide it. It moves nothing across
// a loop, and cannot know that this one never turns, since `positive` is known only at run time.
INLINE void fence_schedule(int positive) {
  asm volatile("{.reg .pred p; setp.le.s32 p, %0, 0; again: @p nanosleep.u32 0; @p bra again;}" ::"r"(positive) : "memory");
}
)";

}  // namespace cleat::detail
