// Every element type through every cast and reduction.
#include <complex>

#include "helpers.hpp"

namespace array_test {

/// The zeros and ones that every type can hold: 3 rows of 20.
template <class T>
Array<T> pattern() {
  return up(tabulate(60, [](size_t i) { return T(i % 7 == 3 ? 1.0F : 0.0F); })).reshape({3, 20});
}

template <class... Types, class T>
void check_round_trips(const Array<T>& x) {
  const auto got = stacked<T>(x, cleat::cast<T>(cleat::cast<Types>(x))...);
  CHECK(test::close(got.get(), tabulate(got.size(), [](size_t i) { return i % 60 % 7 == 3 ? 1 : 0; }), 0));
}

TEST_CASE_TEMPLATE("every type casts and reduces" * doctest::test_suite("slow"), T, bool, std::int8_t, std::uint16_t,
                   long long, std::uint64_t, cleat::half, double, cleat::df64, std::complex<float>,
                   std::complex<double>) {
  SKIP_IF(cleat::detail::dtype_of<T>().needs_fp64() && !test::device().has_fp64(), "the device has no FP64");
  const Array<T> m = pattern<T>();
  check_round_trips<bool, char, std::uint8_t, short, std::uint16_t, int, unsigned, std::int64_t, std::uint64_t,
                    cleat::half, float>(m.reshape(-1));
  check_round_trips<cleat::df64, std::complex<float>>(m.reshape(-1));
  if (test::device().has_fp64()) check_round_trips<double, std::complex<double>>(m.reshape(-1));

  CHECK(test::close(sum(m, 1).get(), std::vector<int>{3, 3, 3}, 0));
  CHECK(test::close(mean(m).item(), 0.15, 1e-3));
  CHECK(test::close(norm(m).item(), 3, 1e-3));
  CHECK(test::close(prod(m + m + 1).item(), 19683, 1e-3));
  CHECK(test::close(dot(m, m(0)).get(), std::vector<int>{3, 0, 0}, 0));
  CHECK(holds(any(m, 0)(Slice(0, 7)), {false, false, false, true, true, true, false}));
  if constexpr (!test::is_complex<T>) {
    CHECK(test::close(max(m, 0)(Slice(0, 7)).get(), std::vector<int>{0, 0, 0, 1, 1, 1, 0}, 0));
    CHECK(test::close(min(m).item(), 0, 0));
    CHECK(holds(argmax(m, 1), {3, 4, 5}));
  }
}

}  // namespace array_test
