// Spellings that differ among compilers.
#pragma once

// For code that runs once or on failure. Keeping it out of line shortens every user's optimised build.
#if defined(__GNUC__)
#define CLEAT_COLD __attribute__((cold, noinline))
#define CLEAT_NOINLINE __attribute__((noinline))
#elif defined(_MSC_VER)
#define CLEAT_COLD __declspec(noinline)
#define CLEAT_NOINLINE __declspec(noinline)
#else
#define CLEAT_COLD
#define CLEAT_NOINLINE
#endif

// For a function so small that a call to it takes longer to compile than its body.
#if defined(__GNUC__)
#define CLEAT_INLINE __attribute__((always_inline))
#else
#define CLEAT_INLINE
#endif

// OpenCL 2.0 headers deprecate calls that are the only ones a 1.2 driver has.
#if defined(__GNUC__)
#define CLEAT_BEGIN_DEPRECATED \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define CLEAT_END_DEPRECATED _Pragma("GCC diagnostic pop")
#elif defined(_MSC_VER)
#define CLEAT_BEGIN_DEPRECATED __pragma(warning(push)) __pragma(warning(disable : 4996))
#define CLEAT_END_DEPRECATED __pragma(warning(pop))
#else
#define CLEAT_BEGIN_DEPRECATED
#define CLEAT_END_DEPRECATED
#endif
