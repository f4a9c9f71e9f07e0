// Spellings that differ among compilers.
#pragma once

// For a function so small that a call to it takes longer to compile than its body.
#if defined(__GNUC__)
#define CLEAT_INLINE __attribute__((always_inline))
#else
#define CLEAT_INLINE
#endif

// The interface reaches cleat's untemplated core through functions that are declared CLEAT_API. Their definitions, and
// the includes that only those need, stand under `#if CLEAT_DEFINES_API`. With CLEAT_COMPILED, a program sees the
// declarations alone, and links the library that is built once with CLEAT_BUILDS_CORE. A header may leave its
// definitions to an interior one, which it includes last; nothing else that the interior one includes may include
// either.
#ifdef CLEAT_COMPILED
#define CLEAT_API
#else
#define CLEAT_API inline
#endif
#if !defined(CLEAT_COMPILED) || defined(CLEAT_BUILDS_CORE)
#define CLEAT_DEFINES_API 1
#else
#define CLEAT_DEFINES_API 0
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
