// The Fortran BLAS names of GEMM on top of cleat, preloaded into Netlib's testers in place of the system's.
#include <algorithm>
#include <cctype>
#include <cleat/cleat.hpp>
#include <complex>
#include <cstdio>
#include <optional>

// The tester's own handler, which records the position of a refused argument.
extern "C" void xerbla_(const char* routine, const int* position, size_t routine_length);

namespace {

namespace blas = cleat::blas;

struct Session {
  cleat::Context context = cleat::create_some_context();
  cleat::Queue queue{context};
  Session() { std::puts("GEMM by cleat"); }
};

// Never destroyed, since the Fortran runtime and the driver shut down in no set order.
Session& session() {
  static auto* const instance = new Session;
  return *instance;
}

std::optional<blas::Transpose> transpose_of(char letter) {
  switch (std::toupper(letter)) {
    case 'N':
      return blas::Transpose::no;
    case 'T':
      return blas::Transpose::yes;
    case 'C':
      return blas::Transpose::conjugate;
    default:
      return std::nullopt;
  }
}

// A column-major matrix, uploaded without the last column's padding, which BLAS does not promise exists.
template <class T>
struct Matrix {
  Matrix(const T* host, int row_count, int column_count, int leading)
      : rows(static_cast<size_t>(row_count)),
        columns(static_cast<size_t>(column_count)),
        ld(static_cast<size_t>(leading)),
        buffer(session().context, std::vector<T>(host, host + extent())) {}

  size_t extent() const { return rows == 0 || columns == 0 || is_malformed() ? 0 : (columns - 1) * ld + rows; }
  bool is_malformed() const { return ld < std::max<size_t>(rows, 1); }

  size_t rows, columns, ld;
  cleat::Buffer<T> buffer;
};

/// Returns the position of the refused argument, or 0.
template <class T>
int gemm(char a_letter, char b_letter, int m, int n, int k, T alpha, const T* a_host, int lda, const T* b_host, int ldb,
         T beta, T* c_host, int ldc) {
  // cleat's types cannot express these five mistakes.
  const auto a_op = transpose_of(a_letter), b_op = transpose_of(b_letter);
  if (!a_op) return 1;
  if (!b_op) return 2;
  if (m < 0) return 3;
  if (n < 0) return 4;
  if (k < 0) return 5;

  const bool a_plain = a_op == blas::Transpose::no, b_plain = b_op == blas::Transpose::no;
  Matrix<T> a(a_host, a_plain ? m : k, a_plain ? k : m, lda), b(b_host, b_plain ? k : n, b_plain ? n : k, ldb);
  Matrix<T> c(c_host, m, n, ldc);
  try {
    blas::gemm(session().queue, blas::Layout::column_major, *a_op, *b_op, c.rows, c.columns, static_cast<size_t>(k),
               alpha, a.buffer, 0, a.ld, b.buffer, 0, b.ld, beta, c.buffer, 0, c.ld);
  } catch (const cleat::InvalidArgument&) {
    if (a.is_malformed()) return 8;
    if (b.is_malformed()) return 10;
    if (c.is_malformed()) return 13;
    throw;
  }
  const std::vector<T> result = c.buffer.get(session().queue);
  std::copy(result.begin(), result.end(), c_host);
  return 0;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_GEMM(symbol, routine, T)                                                                                \
  extern "C" void symbol(const char* a_op, const char* b_op, const int* m, const int* n, const int* k, const T* alpha, \
                         const T* a, const int* lda, const T* b, const int* ldb, const T* beta, T* c,                  \
                         const int* ldc) {                                                                             \
    const int refused = gemm(*a_op, *b_op, *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);                      \
    if (refused != 0) xerbla_(routine, &refused, sizeof(routine) - 1);                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMM(sgemm_, "SGEMM ", float)
DEFINE_GEMM(dgemm_, "DGEMM ", double)
DEFINE_GEMM(cgemm_, "CGEMM ", std::complex<float>)
DEFINE_GEMM(zgemm_, "ZGEMM ", std::complex<double>)
