// Right values at the edges of 16-bit types, positions and NaN, and what repeated use builds and keeps.
#include <cleat/base/lru_cache.hpp>

#include "tile/helpers.hpp"

namespace tile_test {

template <class T>
std::vector<T> output_of(const std::string& body, const cleat::Array<T>& v) {
  return cleat::tile::Function(test::context(), "function (V[N]) -> (O) { " + body + " }")(v)[0].get();
}

TEST_CASE("only outputs are rounded to 16 bits") {
  const std::vector<double> hundreds(1000, 100), zeros(1000, 0);
  const std::string centred = "S[] = +(V[i]); O = V - S/N;";
  CHECK(test::close(output_of(centred, upload<cleat::half>(hundreds, 1000)), zeros, 0));
  CHECK(test::close(output_of(centred, upload<cleat::bfloat16>(hundreds, 1000)), zeros, 0));
  const std::string window = "S[i : 2] = +(V[i+d] * V[d]), d < 900; T[i : 2] = +(S[i+d]), d < 1; O = T / 90000;";
  CHECK(test::close(output_of(window, upload<cleat::half>(hundreds, 1000)), std::vector<double>{100, 100}, 0));
  const cleat::Array<cleat::half> large = upload<cleat::half>(std::vector<double>(64, 300), {8, 8});
  const cleat::Array<cleat::half> tiny = upload<cleat::half>(std::vector<double>(64, 0x1p-12), {8, 8});
  CHECK(test::close(einsum("ij,jk,kl->il", large, large, tiny).get(), std::vector<double>(64, 1406.25), 1e-3));
}

TEST_CASE("a position is exact, or refused where the output cannot hold it") {
  const std::string position = "M[] = >(V[i]); I = index(V, 0); O[] = >(V[i] == M[] ? I[i]);";
  std::vector<double> v(4100, 0);
  v[4099] = v[2047] = 1;
  CHECK(output_of(position, upload(v, 4100)) == std::vector<float>{4099});
  CHECK(test::close(output_of(position, upload<cleat::half>(v, 4100)(cleat::Slice(0, 2049))), std::vector<double>{2047},
                    0));
  CHECK(
      test::throws<cleat::InvalidArgument>([&] { output_of(position, upload<cleat::half>(v, 4100)); }, "half", "4099"));
  CHECK(rejected("function (V) -> (O) { " + position + " }", {{30000002}}, "float", "30000001"));
}

TEST_CASE("min and max give NaN if either side is") {
  const float nan = std::nanf("");
  const cleat::Array<float> v = upload({nan, 3}, 2);
  CHECK(test::same(output_of("O = max(1, V) + min(V, 1);", v), {nan, 4}));
  CHECK(test::same(output_of("O[] = >(V[i]);", v), {nan}));
  CHECK(test::same(output_of("O[i : 2] = <(V[i+d]), d < 2;", v), {nan, 3}));
}

TEST_CASE("builtin_logsoftmax is stable") {
  CHECK(
      test::close(output_of("X = reshape(V, 2, 2); O = builtin_logsoftmax(X, 2, 2);", upload({1000, 1000, 0, -500}, 4)),
                  std::vector<double>{-std::log(2.0), -std::log(2.0), 0, -500}, 1e-6));
}

TEST_CASE("outputs that differ in a constant share a kernel") {
  std::string names, body;
  for (int k = 0; k < 30; ++k) {
    const std::string name = "O" + std::to_string(k);
    names += (k == 0 ? "" : ", ") + name;
    body += name + " = V * " + std::to_string(k) + ".5;";
  }
  const std::string source = "function (V) -> (" + names + ") { " + body + " }";
  CHECK(plan_of(source, {{2}}).kernels.size() == 1);
  CHECK(cleat::tile::Function(test::context(), source)(upload({2, 4}, 2))[29].get() == std::vector<float>{59, 118});
}

TEST_CASE("a new shape needs no new kernel for operations and reductions") {
  const std::string source = "function (X[R,C]) -> (O) { S[r : R] = +(X[r,c]); O = exp(S) / C; }";
  CHECK(plan_of(source, {{70, 64}}, imagined_target(true)).kernels ==
        plan_of(source, {{90, 128}}, imagined_target(true)).kernels);
}

TEST_CASE("the cache of plans and kernels lets go of the one that was used longest ago") {
  cleat::detail::LruCache cache(2);
  const auto get = [&](const char* key, int value) {
    return cache.get<int>(key, [=] { return std::make_shared<int>(value); });
  };
  get("a", 1);
  const std::weak_ptr<int> second = get("b", 2);
  CHECK(*get("a", 0) == 1);
  get("c", 3);
  CHECK(second.expired());
  CHECK(*get("a", 0) == 1);
}

}  // namespace tile_test
