#include <algorithm>
#include <array>
#include <cleat/runtime/memory/transfer_commands.hpp>
#include <complex>
#include <cstdint>
#include <vector>

#include "sources.hpp"

using cleat::Buffer;
using cleat::InvalidArgument;

TEST_CASE("a buffer gives back what it was given, whole or in part") {
  std::vector<int> host = test::random_vector<int>(1031, 1);
  const Buffer<int> buffer(test::context(), host);
  CHECK(buffer.size() == 1031);
  CHECK(test::same(buffer.get(test::queue()), host));

  const std::vector<int> part = test::random_vector<int>(65, 2);
  buffer.set(test::queue(), part.data(), 65, 966).wait();
  std::copy(part.begin(), part.end(), host.begin() + 966);
  std::vector<int> read(129);
  buffer.get(test::queue(), read.data(), 129, 899);
  CHECK(test::same(read, std::vector<int>(host.begin() + 899, host.begin() + 1028)));

  const std::vector<bool> flags{true, false, false, true, true};
  CHECK(Buffer<bool>(test::context(), flags).get(test::queue()) == flags);
}

TEST_CASE("an upload is done with the caller's memory when it returns") {
  const std::vector<int> original = test::random_vector<int>(test::size_or_simulated(1000003, 1003), 3);
  std::vector<int> host = original;
  const Buffer<int> buffer(test::context(), host.size());
  buffer.set(test::queue(), host);
  std::fill(host.begin(), host.end(), 0);
  CHECK(test::same(buffer.get(test::queue()), original));
}

TEST_CASE_TEMPLATE("fill takes an element of any size", T, std::array<char, 1>, std::array<char, 3>,
                   std::array<char, 16>, std::array<char, 128>, std::array<char, 256>) {
  T value;
  for (size_t i = 0; i < value.size(); ++i) value[i] = static_cast<char>(i % 100 + 1);
  const Buffer<T> buffer(test::context(), 37);
  buffer.fill(test::queue(), value).wait();
  CHECK(buffer.get(test::queue()) == std::vector<T>(37, value));
}

TEST_CASE("the kernel that fills large buffers sets its range and no more") {
  std::vector<std::int64_t> expected(5003, -1);
  const Buffer<std::int64_t> buffer(test::context(), expected);
  const std::int64_t value = 0x0102030405060708;
  cleat::detail::fill_by_kernel(test::queue(), cleat::detail::storage_of(buffer), 3, 4099, &value, sizeof value,
                                nullptr);
  std::fill_n(expected.begin() + 3, 4099, value);
  CHECK(test::same(buffer.get(test::queue()), expected));
}

TEST_CASE("a mapping reads and writes, and unmaps when it is destroyed") {
  for (const cleat::Memory memory : {cleat::Memory::device, cleat::Memory::pinned}) {
    const std::vector<int> host = test::random_vector<int>(67, 4, -99, 99);
    const Buffer<int> buffer(test::context(), host.size(), memory);
    buffer.set(test::queue(), host);
    {
      cleat::Mapping<int> first = buffer.map(test::queue());
      const cleat::Mapping<int> mapping = std::move(first);
      CHECK(test::same(std::vector<int>(mapping.begin(), mapping.end()), host));
      for (int& value : mapping) value = 2 * value + 1;
    }
    CHECK(test::same(buffer.get(cleat::Queue(test::context())), test::affine(host, 2, 1)));
  }
}

TEST_CASE("an empty buffer is valid everywhere") {
  const Buffer<int> empty(test::context(), std::vector<int>{});
  CHECK(Buffer<int>(test::context(), 0).size() == 0);
  CHECK(empty.get(test::queue()).empty());
  CHECK(empty.map(test::queue()).size() == 0);
  empty.set(test::queue(), {}).wait();
  empty.fill(test::queue(), 1).wait();
  const auto before = test::context().stats().launches;
  cleat::Program(test::context(), test::affine_source)
      .kernel("affine")(test::queue(), cleat::Grid(0), empty, empty, 1, 1)
      .wait();
  CHECK(test::context().stats().launches == before);
}

TEST_CASE("a refused transfer changes nothing") {
  const std::vector<int> host = test::random_vector<int>(10, 5);
  const Buffer<int> buffer(test::context(), host);
  const cleat::Queue& queue = test::queue();
  std::vector<int> other(11);
  CHECK(test::throws<InvalidArgument>([&] { buffer.set(queue, other); }, "11 elements", "buffer of 10"));
  CHECK(test::throws<InvalidArgument>([&] { buffer.set(queue, other.data(), 4, 7); }, "Buffer::set", "only 10"));
  CHECK(test::throws<InvalidArgument>([&] { buffer.get(queue, other.data(), 2, SIZE_MAX); }, "Buffer::get"));
  CHECK(test::throws<InvalidArgument>([&] { buffer.set(queue, nullptr, 1); }, "null"));
  CHECK(test::throws<InvalidArgument>([&] { Buffer<int>(test::context(), -1); }, "negative"));
  const cleat::Queue foreign(test::new_context());
  CHECK(test::throws<InvalidArgument>([&] { buffer.get(foreign); }, "two contexts"));
  CHECK(test::throws<InvalidArgument>([&] { buffer.fill(foreign, 0); }, "two contexts"));
  CHECK(test::throws<InvalidArgument>([&] { buffer.map(foreign); }, "two contexts"));
  CHECK(test::same(buffer.get(queue), host));
}

TEST_CASE("staged transfers move every byte, at any offset and size") {
  namespace detail = cleat::detail;
  SKIP_WITHOUT_THREADS();
  detail::Staging staging(1000);
  const size_t sizes[] = {2, 8191, 8193, 12192, 16192, 50021};
  for (const size_t size : sizes) {
    CAPTURE(size);
    std::vector<char> expected(size + 10, 'x'), read(size);
    const std::vector<char> host = test::random_vector<char>(size, 6);
    const Buffer<char> buffer(test::context(), expected);
    cl_mem memory = detail::storage_of(buffer).get();
    cleat::Event done;
    REQUIRE(staging.run(test::queue(), {memory, 7, size, host.data(), nullptr}, &done));
    CHECK(detail::state(done) != nullptr);
    std::copy(host.begin(), host.end(), expected.begin() + 7);
    CHECK(test::same(buffer.get(test::queue()), expected));
    REQUIRE(staging.run(test::queue(), {memory, 7, size, nullptr, read.data()}, nullptr));
    CHECK(test::same(read, host));
  }
}

TEST_CASE("a transfer large enough to be staged on a GPU arrives whole") {
  SKIP_ON_SIMULATOR();
  std::vector<std::uint32_t> host(cleat::detail::Staging::smallest_worthwhile / 4 + 1234567);
  for (size_t i = 0; i < host.size(); ++i) host[i] = static_cast<std::uint32_t>(i * 2654435761U);
  const Buffer<std::uint32_t> buffer(test::context(), host);
  CHECK((buffer.get(test::queue()) == host));
  std::reverse(host.begin(), host.end());
  buffer.set(test::queue(), host);
  CHECK((buffer.get(test::queue()) == host));
}
