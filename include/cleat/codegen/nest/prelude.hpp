// The definitions that come before a generated kernel.
#pragma once

#include <cleat/codegen/nest/target.hpp>
#include <string>

namespace cleat::detail::tile {

inline constexpr char index_helpers[] = R"(
I larger(I a, I b) { return a > b ? a : b; }
I smaller(I a, I b) { return a < b ? a : b; }
I within(I a, I first, I last) { return smaller(larger(a, first), last); }
I floor_div(I a, I b) { return (a < 0 ? a - b + 1 : a) / b; }
)";

/// Loads and stores of vectors at any element.
inline constexpr char vector_helpers[] = R"(
#if IS_CPU && defined(__clang__)
// PoCL's vloadn and vstoren move a wide vector in pieces.
typedef WIDE(REAL) __attribute__((aligned(sizeof(REAL)))) Unaligned;
#define load_vector(from) (*(global const Unaligned*)(from))
#define store_vector(x, to) (*(global Unaligned*)(to) = (x))
#else
#define load_vector(from) WIDE(vload)(0, from)
#define store_vector(x, to) WIDE(vstore)(x, 0, to)
#endif
)";

inline constexpr char half_helpers[] = R"(
#if IS_CPU
// PoCL's vload_halfn and vstore_halfn crash unless the whole vector is aligned.
WIDE(float) load_halves(global const half* from) {
  const WIDE(ushort) bits = WIDE(vload)(0, (global const ushort*)from);
  return WIDE(vload_half)(0, (const half*)&bits);
}
void store_halves(WIDE(float) x, global half* to) {
  WIDE(ushort) bits;
  WIDE(vstore_half)(x, 0, (half*)&bits);
  WIDE(vstore)(bits, 0, (global ushort*)to);
}
#else
#define load_halves(from) WIDE(vload_half)(0, from)
#define store_halves(x, to) WIDE(vstore_half)(x, 0, to)
#endif
)";

/// For a kernel whose vectors have `width` lanes and whose indices have the type `index`.
inline std::string prelude(const Target& target, Int width, const std::string& index) {
  std::string text = target.type.needs_fp64() ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "";
  append(text, {"typedef ", index, " I;\ntypedef u", index, " U;\n", index_helpers});
  if (width == 1) return text;
  append(text, {"\ntypedef ", index, width, " IV;\n#define IS_CPU ", target.cpu, "\n#define REAL ",
                cl_name(target.arithmetic()), "\n#define PASTE(a, b) a##b\n#define WIDE(name) PASTE(name, ", width,
                ")\n", vector_helpers, target.type.size == 2 ? half_helpers : ""});
  return text;
}

}  // namespace cleat::detail::tile
