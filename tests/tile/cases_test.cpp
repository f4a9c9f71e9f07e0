// The model-written cases in cases.json.
#include <nlohmann/json.hpp>

#include "tile/helpers.hpp"

namespace tile_test {

nlohmann::json cases_under(const char* key) {
  return nlohmann::json::parse(test::read_file(test::source_path("tests/tile/cases.json"))).at(key);
}

template <class T>
void check_cases(double tolerance, bool scattered) {
  const nlohmann::json cases = cases_under("cases");
  REQUIRE(cases.size() == 16);
  for (const nlohmann::json& each : cases) {
    INFO(each.at("name").get<std::string>());
    std::vector<cleat::Array<T>> inputs;
    for (const nlohmann::json& input : each.at("inputs")) {
      const cleat::Shape shape = input.at("shape").get<Ints>();
      inputs.push_back(
          (scattered ? upload_scattered<T> : upload<T>)(input.at("data").get<std::vector<double>>(), shape));
    }
    const auto outputs = cleat::tile::Function(test::context(), each.at("source").get<std::string>())(inputs);
    REQUIRE(outputs.size() == each.at("outputs").size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const nlohmann::json& expected = each.at("outputs").at(i);
      CHECK(outputs[i].shape() == cleat::Shape(expected.at("shape").get<Ints>()));
      CHECK(test::close(outputs[i].get(), expected.at("data").get<std::vector<double>>(), tolerance, tolerance));
    }
  }
}

TEST_CASE("the cases give their expected values") { check_cases<float>(1e-5, false); }

TEST_CASE("the cases give their expected values from views" * doctest::test_suite("slow")) {
  check_cases<float>(1e-5, true);
}

TEST_CASE("the cases give their expected values in double" * doctest::test_suite("slow")) {
  SKIP_WITHOUT_FP64();
  check_cases<double>(1e-5, false);
}

TEST_CASE("the cases give their expected values in half" * doctest::test_suite("slow")) {
  check_cases<cleat::half>(4e-3, false);
}

TEST_CASE("the rejections throw before anything is built or run") {
  const nlohmann::json rejections = cases_under("rejections");
  REQUIRE(rejections.size() == 8);
  for (const nlohmann::json& each : rejections) {
    INFO(each.at("name").get<std::string>());
    std::vector<cleat::Array<float>> inputs;
    for (const nlohmann::json& shape : each.at("input_shapes")) {
      inputs.push_back(cleat::empty<float>(test::queue(), shape.get<Ints>()));
    }
    const auto before = test::context().stats();
    CHECK(test::throws<cleat::InvalidArgument>(
        [&] { cleat::tile::Function(test::context(), each.at("source").get<std::string>())(inputs); }, "line 1", "^"));
    CHECK(test::context().stats().launches == before.launches);
    CHECK(test::context().stats().builds == before.builds);
  }
}

}  // namespace tile_test
