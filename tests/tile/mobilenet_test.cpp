// The MobileNet example's loader, on files that the safetensors package wrote. See mobilenet/make_fixtures.py.
#include "../../examples/mobilenet/labels.hpp"
#include "../../examples/mobilenet/network.hpp"
#include "../../examples/mobilenet/published.hpp"
#include "../../examples/mobilenet/reference.hpp"
#include "tile/helpers.hpp"

namespace tile_test {

std::string fixture(const std::string& name) { return test::source_path("tests/tile/mobilenet/" + name); }

std::vector<float> patterned_image() {
  std::vector<float> image(mobilenet::image_values);
  for (std::uint64_t i = 0; i < image.size(); ++i) image[i] = static_cast<float>(i * i % 251) / 125 - 1;
  return image;
}

std::vector<double> pytorch_logits(const std::string& name) {
  return nlohmann::json::parse(test::read_file(fixture("logits.json"))).at(name).get<std::vector<double>>();
}

TEST_CASE("MobileNet's checkpoints give PyTorch's logits on the host") {
  for (const std::string name : {"timm", "timm_f16", "timm_bf16", "transformers"}) {
    INFO(name);
    const mobilenet::Model model = mobilenet::load_model(fixture(name + ".safetensors"));
    CHECK(test::close(mobilenet::reference_logits(model, patterned_image().data()), pytorch_logits(name), 1e-4, 1e-4));
  }
}

TEST_CASE("MobileNet's checkpoints give PyTorch's logits on the device" * doctest::test_suite("slow")) {
  SKIP_ON_SIMULATOR();
  for (const std::string name : {"timm", "transformers"}) {
    INFO(name);
    const mobilenet::Network network(test::queue(), mobilenet::load_model(fixture(name + ".safetensors")));
    const std::vector<float> logits =
        network(cleat::to_device(test::queue(), patterned_image(), {1, 224, 224, 3})).get();
    CHECK(mobilenet::relative_error(logits.data(), pytorch_logits(name)) < 5e-4);
  }
}

TEST_CASE("a damaged or foreign checkpoint is refused with its name and the reason") {
  const test::TempFolder folder;
  const std::string path = folder / "model.safetensors";
  const std::string good = test::read_file(fixture("timm.safetensors"));
  const auto refused = [&](const std::string& bytes, const char* reason) {
    test::write_file(path, bytes);
    return test::throws<std::runtime_error>([&] { mobilenet::load_model(path); }, path, reason);
  };
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  CHECK(test::throws<std::runtime_error>([&] { mobilenet::load_model(path); }, "cannot read", path));
  CHECK(refused("", "not a .safetensors file"));
  CHECK(refused("<html>Not found</html>", "not a .safetensors file"));
  CHECK(refused(good.substr(0, 1000), "cut short"));
  CHECK(refused(good.substr(0, good.size() - 1), "cut short"));
  CHECK(refused(edited("conv_stem", "conv_xxxx"), "not MobileNet v1"));
  CHECK(refused(edited("blocks.3.5.conv_pw", "blocks.3.9.conv_pw"), "no tensor 'blocks.3.5.conv_pw.weight'"));
  CHECK(refused(edited("[8,3,3,3]", "[8,1,9,3]"), "the shape [8,1,9,3], not [8,3,3,3]"));
  CHECK(refused(edited("[8,3,3,3]", "\"8,3,3,3\""), "no valid 'shape'"));
  CHECK(refused(edited("F32", "I32"), "holds I32"));
}

TEST_CASE("class names come from lines or from a config.json, and must be as many as the classes") {
  const test::TempFolder folder;
  const std::vector<std::string> names{"tench", "goldfish, Carassius auratus"};
  test::write_file(folder / "lines", "tench\r\ngoldfish, Carassius auratus\r\n");
  test::write_file(folder / "config", R"({"id2label": {"1": "goldfish, Carassius auratus", "0": "tench"}})");
  CHECK(mobilenet::load_labels(folder / "lines", 2) == names);
  CHECK(mobilenet::load_labels(folder / "config", 2) == names);
  CHECK(test::throws<std::runtime_error>([&] { mobilenet::load_labels(folder / "lines", 3); }, "names 2 classes"));
}

}  // namespace tile_test
