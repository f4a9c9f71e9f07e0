// The expected texts are what NumPy 2.4 prints.
#include <complex>
#include <sstream>

#include "helpers.hpp"

namespace array_test {

TEST_CASE("printing lays out rows and blocks") {
  CHECK(to_string(counting<int>({2, 2, 3})) ==
        "[[[ 0  1  2]\n"
        "  [ 3  4  5]]\n"
        "\n"
        " [[ 6  7  8]\n"
        "  [ 9 10 11]]]");
  CHECK(to_string(counting<int>(30)) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
        " 24 25 26 27 28 29]");
  CHECK(to_string(counting<float>({2, 20})) ==
        "[[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n"
        "  18. 19.]\n"
        " [20. 21. 22. 23. 24. 25. 26. 27. 28. 29. 30. 31. 32. 33. 34. 35. 36. 37.\n"
        "  38. 39.]]");
  CHECK(to_string(counting<int>({3, 0})) == "[]");
  CHECK(to_string(up<bool>({true, false})) == "[ True False]");
  CHECK(to_string(up<std::int8_t>({-128, 7})) == "[-128    7]");
}

TEST_CASE("printing abridges large arrays") {
  CHECK(to_string(counting<int>(1001)) == "[   0    1    2 ...  998  999 1000]");
  CHECK(to_string(counting<int>({501, 2})) ==
        "[[   0    1]\n"
        " [   2    3]\n"
        " [   4    5]\n"
        " ...\n"
        " [ 996  997]\n"
        " [ 998  999]\n"
        " [1000 1001]]");
}

TEST_CASE("printing writes the fewest digits, with the points in line") {
  CHECK(to_string(up<float>({0.1F, -22.5F, 3})) == "[  0.1 -22.5   3. ]");
  CHECK(to_string(up<float>({1.0F / 3, 100})) == "[  0.33333334 100.        ]");
  CHECK(to_string(up<float>({1e-5F, 1.25F, 0})) == "[1.00e-05 1.25e+00 0.00e+00]");
  CHECK(to_string(up<float>({1, 1001})) == "[1.000e+00 1.001e+03]");
  CHECK(to_string(up<float>({2e6F, 3e6F})) == "[2.e+06 3.e+06]");
  CHECK(to_string(up<float>({nan, -inf, 1})) == "[ nan -inf   1.]");
  CHECK(to_string(up<float>({nan, 1e10F, -0.0F})) == "[    nan  1.e+10 -0.e+00]");
  CHECK(to_string(up<cleat::half>({0.1, 2})) == "[0.1 2. ]");
  CHECK(to_string(up<cleat::df64>({0.1, 2.0 / 3})) == "[0.1        0.66666667]");
  CHECK(to_string(up<std::complex<float>>({{1, -2.5F}, {0.25F, 10}})) == "[1.   -2.5j 0.25+10.j ]");
}

TEST_CASE("printing writes an array of rank 0 as a number") {
  CHECK(to_string(up<float>({3})(0)) == "3.0");
  CHECK(to_string(up<float>({0.1F})(0)) == "0.1");
  CHECK(to_string(up<float>({1.5e20F})(0)) == "1.5e+20");
  CHECK(to_string(up<float>({1e-5F})(0)) == "1e-05");
  CHECK(to_string(up<int>({-4})(0)) == "-4");
  CHECK(to_string(up<bool>({true})(0)) == "True");
  CHECK(to_string(up<std::complex<float>>({{1, -2.5F}})(0)) == "(1-2.5j)");
}

TEST_CASE("streams take arrays, expressions and shapes") {
  std::ostringstream out;
  const Array<float> x = counting<float>(3);
  out << x << ' ' << x * 2 << ' ' << x.shape();
  CHECK(out.str() == "[0. 1. 2.] [0. 2. 4.] (3,)");
}

}  // namespace array_test
