// The Fortran names of the BLAS on top of cleat, preloaded into Netlib's testers in place of the system's.
#include <complex>

#include "call.hpp"

namespace {

using namespace shim;
using std::tuple;
constexpr auto by_columns = blas::Layout::column_major;

template <class T>
void gemm(Call& c) {
  const auto first = c.transpose(), second = c.transpose();
  const size_t m = c.size(), n = c.size(), k = c.size();
  const T alpha = c.next<T>();
  const auto a = c.matrix<T>(m, k, first), b = c.matrix<T>(k, n, second);
  const tuple beta(c.next<T>());
  c.run(blas::gemm<T>, tuple(by_columns, first, second, m, n, k, alpha), a, b, beta, c.matrix<T>(m, n),
        tuple(cleat::GemmOptions{}));
}

template <class T, auto routine>
void symm(Call& c) {
  const auto side = c.side();
  const auto uplo = c.uplo();
  const size_t m = c.size(), n = c.size(), order = side == blas::Side::left ? m : n;
  const T alpha = c.next<T>();
  const auto a = c.matrix<T>(order, order), b = c.matrix<T>(m, n);
  const tuple beta(c.next<T>());
  c.run(routine, tuple(by_columns, side, uplo, m, n, alpha), a, b, beta, c.matrix<T>(m, n));
}

template <class T, auto routine>
void trmm(Call& c) {
  const tuple options{by_columns, c.side(), c.uplo(), c.transpose(), c.diag()};
  const size_t m = c.size(), n = c.size(), order = std::get<1>(options) == blas::Side::left ? m : n;
  const T alpha = c.next<T>();
  const auto a = c.matrix<T>(order, order);
  c.run(routine, options, tuple(m, n, alpha), a, c.matrix<T>(m, n));
}

/// `Factor` is the type of beta.
template <class T, class Factor, auto routine, bool is_double>
void syrk(Call& c) {
  const auto uplo = c.uplo();
  const auto transpose = c.transpose(std::is_floating_point_v<T> ? "NTC" : std::is_same_v<T, Factor> ? "NT" : "N\1C");
  const size_t n = c.size(), k = c.size();
  const tuple head(by_columns, uplo, transpose, n, k, c.next<std::conditional_t<is_double, T, Factor>>());
  const auto a = c.matrix<T>(n, k, transpose);
  const auto b = [&] {
    if constexpr (is_double)
      return c.matrix<T>(n, k, transpose);
    else
      return tuple();
  }();
  const tuple beta(c.next<Factor>());
  c.run(routine, head, a, b, beta, c.matrix<T>(n, n));
}

template <class T>
void gemv(Call& c) {
  const auto transpose = c.transpose();
  const size_t m = c.size(), n = c.size();
  const T alpha = c.next<T>();
  const auto a = c.matrix<T>(m, n);
  const auto x = c.vector<T>(transpose == blas::Transpose::no ? n : m);
  const tuple beta(c.next<T>());
  c.run(blas::gemv<T>, tuple(by_columns, transpose, m, n, alpha), a, x, beta,
        c.vector<T>(transpose == blas::Transpose::no ? m : n));
}

template <class T>
void hemv(Call& c) {
  const tuple head{by_columns, c.uplo(), c.size(), c.next<T>()};
  const size_t n = std::get<2>(head);
  const auto a = c.matrix<T>(n, n);
  const auto x = c.vector<T>(n);
  const tuple beta(c.next<T>());
  c.run(blas::hemv<T>, head, a, x, beta, c.vector<T>(n));
}

template <class T, auto routine>
void trmv(Call& c) {
  const tuple head{by_columns, c.uplo(), c.transpose(), c.diag(), c.size()};
  const size_t n = std::get<4>(head);
  const auto a = c.matrix<T>(n, n);
  c.run(routine, head, a, c.vector<T>(n));
}

template <class T, auto routine>
void ger(Call& c) {
  const size_t m = c.size(), n = c.size();
  const T alpha = c.next<T>();
  const auto x = c.vector<T>(m), y = c.vector<T>(n);
  c.run(routine, tuple(by_columns, m, n, alpha), x, y, c.matrix<T>(m, n));
}

template <class T, class Factor, auto routine, class... Second>
void syr(Call& c) {
  const tuple head{by_columns, c.uplo(), c.size(), c.next<Factor>()};
  const size_t n = std::get<2>(head);
  const auto x = c.vector<T>(n);
  const auto y = std::tuple_cat(c.vector<Second>(n)...);
  c.run(routine, head, x, y, c.matrix<T>(n, n));
}

// Level 1 takes a negative size as 0.
size_t count(Call& c) { return static_cast<size_t>(std::max(c.next<int>(), 0)); }

template <class T, class Factor>
void scal(Call& c) {
  const tuple head{count(c), c.next<Factor>()};
  c.run(blas::scal<T>, head, c.vector<T>(std::get<0>(head)));
}

template <class T>
void axpy(Call& c) {
  const tuple head{count(c), c.next<T>()};
  const auto x = c.vector<T>(std::get<0>(head));
  c.run(blas::axpy<T>, head, x, c.vector<T>(std::get<0>(head)));
}

/// `Rest` are the types of the arguments after the two vectors.
template <class T, auto routine, class... Rest>
void pairwise(Call& c) {
  const size_t n = count(c);
  const auto x = c.vector<T>(n), y = c.vector<T>(n);
  c.run(routine, tuple(n), x, y, tuple<Rest...>{c.next<Rest>()...});
}

template <class T>
void rotm(Call& c) {
  const size_t n = count(c);
  const auto x = c.vector<T>(n), y = c.vector<T>(n);
  const auto& h = c.next<std::array<T, 5>>();
  c.run(blas::rotm<T>, tuple(n), x, y, tuple(std::array<double, 5>{h[0], h[1], h[2], h[3], h[4]}));
}

template <class Result, class T, auto routine, class... Second>
Result fold(Call& c) {
  const size_t n = count(c);
  const auto x = c.vector<T>(n);
  const cleat::Buffer<Result> result(queue().context(), 1);
  c.run(routine, tuple(n), x, c.vector<Second>(n)..., tuple(result, size_t{0}));
  return result.get(queue())[0];
}

template <class T>
int iamax(Call& c) {
  return static_cast<int>(fold<std::int64_t, T, blas::iamax<T>>(c)) + 1;
}

using s = float;
using d = double;
using c = std::complex<float>;
using z = std::complex<double>;

}  // namespace

// Fortran passes only pointers. Those beyond a routine's own are read from its caller's frame, and never used.
#define DEFINE(name, ...)                                                                                           \
  extern "C" auto name##_(void* p0, void* p1, void* p2, void* p3, void* p4, void* p5, void* p6, void* p7, void* p8, \
                          void* p9, void* p10, void* p11, void* p12) {                                              \
    Call call(#name, {p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12});                                      \
    return __VA_ARGS__(call);                                                                                       \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): T and R are types
// clang-format off
#define DEFINE_ANY(T)                                                                                           \
  DEFINE(T##gemm, gemm<T>) DEFINE(T##symm, symm<T, blas::symm<T>>) DEFINE(T##trmm, trmm<T, blas::trmm<T>>)      \
  DEFINE(T##trsm, trmm<T, blas::trsm<T>>) DEFINE(T##syrk, syrk<T, T, blas::syrk<T>, false>)                     \
  DEFINE(T##syr2k, syrk<T, T, blas::syr2k<T>, true>) DEFINE(T##gemv, gemv<T>) DEFINE(T##axpy, axpy<T>)          \
  DEFINE(T##trmv, trmv<T, blas::trmv<T>>) DEFINE(T##trsv, trmv<T, blas::trsv<T>>) DEFINE(T##scal, scal<T, T>)   \
  DEFINE(T##copy, pairwise<T, blas::copy<T>>) DEFINE(T##swap, pairwise<T, blas::swap<T>>) DEFINE(i##T##amax, iamax<T>)

#define DEFINE_REAL(T)                                                                                          \
  DEFINE_ANY(T) DEFINE(T##symv, hemv<T>) DEFINE(T##ger, ger<T, blas::ger<T>>) DEFINE(T##rotm, rotm<T>)          \
  DEFINE(T##syr, syr<T, T, blas::syr<T>>) DEFINE(T##syr2, syr<T, T, blas::syr2<T>, T>)                          \
  DEFINE(T##rot, pairwise<T, blas::rot<T>, T, T>) DEFINE(T##dot, fold<T, T, blas::dot<T>, T>)                   \
  DEFINE(T##nrm2, fold<T, T, blas::nrm2<T>>) DEFINE(T##asum, fold<T, T, blas::asum<T>>)

#define DEFINE_COMPLEX(T, R)                                                                                    \
  DEFINE_ANY(T) DEFINE(T##hemm, symm<T, blas::hemm<T>>) DEFINE(T##herk, syrk<T, R, blas::herk<T>, false>)       \
  DEFINE(T##her2k, syrk<T, R, blas::her2k<T>, true>) DEFINE(T##hemv, hemv<T>) DEFINE(T##R##scal, scal<T, R>)    \
  DEFINE(T##geru, ger<T, blas::ger<T>>) DEFINE(T##gerc, ger<T, blas::gerc<T>>)                                  \
  DEFINE(T##her, syr<T, R, blas::her<T>>) DEFINE(T##her2, syr<T, T, blas::her2<T>, T>)                          \
  DEFINE(T##dotu, fold<T, T, blas::dot<T>, T>) DEFINE(T##dotc, fold<T, T, blas::dotc<T>, T>)                    \
  DEFINE(R##T##nrm2, fold<R, T, blas::nrm2<T>>) DEFINE(R##T##asum, fold<R, T, blas::asum<T>>)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __clang__
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"  // std::complex is returned as Fortran's COMPLEX is
#endif
DEFINE_REAL(s)
DEFINE_REAL(d)
DEFINE_COMPLEX(c, s)
DEFINE_COMPLEX(z, d)
