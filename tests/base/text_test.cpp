#include <doctest/doctest.h>

#include <cleat/base/hash.hpp>
#include <cleat/base/text.hpp>
#include <cstdint>
#include <string>

using cleat::detail::cat;

TEST_CASE("text and numbers of every type are joined exactly") {
  CHECK(cat({0, " ", -1, ' ', INT64_MIN, " ", UINT64_MAX, " ", std::int8_t{-128}, true}) ==
        "0 -1 -9223372036854775808 18446744073709551615 -1281");
  CHECK(cat({0.25, " ", -1e30, " ", 1.5F}) == "0.25 -1e+30 1.5");
  const std::string with_zero("a\0b", 3);
  CHECK(cat({with_zero, std::string_view(with_zero), std::string_view()}) == with_zero + with_zero);
}

TEST_CASE("sizes are written for people") {
  CHECK(cleat::detail::byte_count(1023) == "1023 bytes");
  CHECK(cleat::detail::byte_count(1536) == "1.5 KiB");
  CHECK(cleat::detail::byte_count(UINT64_MAX) == "16.0 EiB");
}

TEST_CASE("the hash that names stored files is FNV-1a") {
  CHECK(cleat::detail::hash_of("") == "cbf29ce484222325");
  CHECK(cleat::detail::hash_of("foobar") == "85944171f73967e8");
}
