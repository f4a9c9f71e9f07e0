#include "support/support.hpp"
#include "work.hpp"

TEST_CASE("files and libraries with different opencl.hpp settings work on one queue and buffer") {
  std::vector<float> host = test::random_vector<float>(257, 1);
  const cleat::Buffer<float> buffer(test::context(), host);
  linking::double_with_newest_settings(test::queue(), buffer);
  linking::double_with_oldest_settings(test::queue(), buffer);
  linking::double_in_place(test::queue(), buffer);
  for (float& x : host) x *= 8;
  CHECK(test::same(buffer.get(test::queue()), host));
}

TEST_CASE("an error thrown in one library is caught by its type in another") {
  const cleat::Buffer<float> foreign(test::new_context(), 4);
  CHECK_THROWS_AS(linking::double_with_newest_settings(test::queue(), foreign), cleat::InvalidArgument);
  CHECK_THROWS_AS(linking::double_with_oldest_settings(test::queue(), foreign), cleat::InvalidArgument);
}
