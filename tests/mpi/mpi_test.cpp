// Every rank runs every case, in the same order.
#include <cleat/mpi.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <map>
#include <vector>

#include "support/support.hpp"

namespace {

namespace mpi = cleat::mpi;
using cleat::Slice;
using Refused = cleat::InvalidArgument;

MPI_Comm world() {
  static const bool started = [] {
    MPI_Init(nullptr, nullptr);
    test::detail::after_all_tests([] { MPI_Finalize(); });
    return true;
  }();
  static_cast<void>(started);
  return MPI_COMM_WORLD;
}

int my_rank() { return cleat::detail::Ranks(world(), "test").rank; }
int rank_count() { return cleat::detail::Ranks(world(), "test").count; }
bool is_last() { return my_rank() == rank_count() - 1; }
int rank_after(int steps) { return (my_rank() + rank_count() + steps) % rank_count(); }

// None, a few, and more than the four chunks that are in flight at once.
constexpr size_t lengths[] = {0, 7, 4 * (cleat::detail::RelayMemory::chunk / sizeof(int)) + 13};

std::vector<int> data_of(int rank, size_t length) {
  static std::map<int, std::vector<int>> longest;  // a shorter vector of one seed is its start
  std::vector<int>& data = longest[rank];
  if (data.size() < length) data = test::random_vector<int>(length, static_cast<std::uint64_t>(rank) + 1, -1000, 1000);
  return {data.data(), data.data() + length};
}

cleat::Array<int> my_array(size_t length) { return cleat::to_device(test::queue(), data_of(my_rank(), length)); }

template <class T>
T reduced(T mine, MPI_Op op) {
  const auto x = cleat::to_device(test::queue(), std::vector<T>{mine});
  mpi::allreduce(x, op, world());
  return x.item();
}

}  // namespace

TEST_CASE("allreduce sums in place, over several chunks") {
  for (const size_t length : lengths) {
    std::vector<int> expected(length);
    for (int rank = 0; rank < rank_count(); ++rank) {
      const std::vector<int> part = data_of(rank, length);
      for (size_t i = 0; i < length; ++i) expected[i] += part[i];
    }
    const auto x = my_array(length);
    mpi::allreduce(x, MPI_SUM, world());
    CHECK(test::same(x.get(), expected));
  }
}

TEST_CASE("allreduce changes a view's elements and no others") {
  std::vector<int> expected = data_of(my_rank(), 101);
  for (int rank = 0; rank < rank_count(); ++rank)
    for (size_t i = 1; i < expected.size(); i += 3) expected[i] = std::max(expected[i], data_of(rank, 101)[i]);
  const auto x = my_array(101);
  mpi::allreduce(x(Slice(1, {}, 3)), MPI_MAX, world());
  CHECK(test::same(x.get(), expected));
}

TEST_CASE("allreduce takes every kind of number") {
  const int ranks = rank_count(), total = ranks * (ranks - 1) / 2;
  const auto me = static_cast<float>(my_rank());
  CHECK(reduced<float>(me, MPI_SUM) == static_cast<float>(total));
  CHECK(reduced<cleat::half>(me, MPI_SUM) == static_cast<float>(total));
  CHECK(reduced<cleat::bfloat16>(me, MPI_SUM) == static_cast<float>(total));
  CHECK(reduced<cleat::df64>(1 + 0x1p-40, MPI_SUM) == ranks * (1 + 0x1p-40));
  CHECK(reduced<std::complex<float>>({1, me}, MPI_SUM) == std::complex<float>(std::complex<double>(ranks, total)));
  CHECK(reduced<cl_int2>({{1, my_rank()}}, MPI_SUM).s[1] == total);
  CHECK(reduced<std::uint64_t>(UINT64_MAX - static_cast<unsigned>(my_rank()), MPI_MAX) == UINT64_MAX);
  CHECK(reduced<bool>(is_last(), MPI_LOR));
  CHECK(test::throws<Refused>([] { reduced<bool>(true, MPI_SUM); }, "MPI_SUM", "bool"));
  CHECK(test::throws<Refused>([] { reduced<float>(1, MPI_BOR); }, "MPI_BOR", "float"));
}

TEST_CASE_TEMPLATE("allreduce wraps integers, however many there are", T, std::uint8_t, std::int8_t, std::uint16_t,
                   std::int16_t, int, std::uint64_t) {
  const auto part = [](int rank) {
    std::vector<T> numbers = test::random_vector<T>(1001, static_cast<std::uint64_t>(rank));
    numbers[0] = static_cast<T>(200);
    return numbers;
  };
  const auto check = [&](MPI_Op op, auto combine) {
    std::vector<T> expected = part(0);
    for (int rank = 1; rank < rank_count(); ++rank)
      std::transform(expected.begin(), expected.end(), part(rank).begin(), expected.begin(), combine);
    const auto x = cleat::to_device(test::queue(), part(my_rank()));
    mpi::allreduce(x, op, world());
    CHECK(test::same(x.get(), expected));
  };
  check(MPI_SUM,
        [](T a, T b) { return static_cast<T>(static_cast<std::uint64_t>(+a) + static_cast<std::uint64_t>(+b)); });
  check(MPI_PROD,
        [](T a, T b) { return static_cast<T>(static_cast<std::uint64_t>(+a) * static_cast<std::uint64_t>(+b)); });
  check(MPI_MIN, [](T a, T b) { return std::min(a, b); });
  check(MPI_MAX, [](T a, T b) { return std::max(a, b); });
}

TEST_CASE("allreduce's minimum and maximum keep any rank's NaN") {
  for (int rank = 0; rank < rank_count(); ++rank) {
    const float mine = rank == my_rank() ? NAN : 1;
    for (MPI_Op op : {MPI_MIN, MPI_MAX}) {
      CHECK(std::isnan(reduced<float>(mine, op)));
      CHECK(std::isnan(reduced<cleat::df64>(mine, op).hi()));
    }
  }
  CHECK(reduced<float>(static_cast<float>(-my_rank()), MPI_MIN) == static_cast<float>(1 - rank_count()));
  CHECK(reduced<cleat::df64>(my_rank(), MPI_MAX) == rank_count() - 1);
}

TEST_CASE("one rank's Array with no value is every rank's error") {
  const auto x = is_last() ? cleat::Array<int>() : my_array(3);
  CHECK(test::throws<Refused>([&] { mpi::allreduce(x, MPI_SUM, world()); }, "no value"));
  CHECK(test::throws<Refused>([&] { mpi::broadcast(x, 0, world()); }, "no value"));
  CHECK(test::throws<Refused>([&] { mpi::allgather(x, world()); }, "no value"));
}

TEST_CASE("broadcast gives every rank the root's array") {
  for (const size_t length : lengths) {
    const auto x = my_array(length);
    mpi::broadcast(x, rank_count() - 1, world());
    CHECK(test::same(x.get(), data_of(rank_count() - 1, length)));
  }
  const auto x = my_array(9);
  mpi::broadcast(my_rank() == 0 ? x : x(Slice({}, {}, -1)), 0, world());
  CHECK(test::same((my_rank() == 0 ? x : x(Slice({}, {}, -1))).get(), data_of(0, 9)));
  CHECK(test::throws<Refused>([&] { mpi::broadcast(x, rank_count(), world()); }, "root"));
}

TEST_CASE("allgather stacks the ranks' arrays") {
  for (const size_t length : {size_t{0}, size_t{7}, lengths[2] / 3}) {
    const auto all = mpi::allgather(my_array(length), world());
    CHECK(all.shape() == cleat::Shape{rank_count(), length});
    for (int rank = 0; rank < rank_count(); ++rank) CHECK(test::same(all(rank).get(), data_of(rank, length)));
  }
  CHECK(mpi::allgather(my_array(5)(2) + 1, world())(-1).item() == data_of(rank_count() - 1, 5)[2] + 1);
}

TEST_CASE("sendrecv passes arrays of any sizes round a ring") {
  for (size_t shift = 0; shift < 3; ++shift) {
    const auto length_of = [shift](int rank) { return lengths[(static_cast<size_t>(rank) + shift) % 3]; };
    const auto received = cleat::empty<int>(test::queue(), {length_of(rank_after(-1))});
    mpi::sendrecv(my_array(length_of(my_rank())), rank_after(1), received, rank_after(-1), world());
    CHECK(test::same(received.get(), data_of(rank_after(-1), received.size())));
  }
}

TEST_CASE("sendrecv takes overlapping views, and MPI_PROC_NULL at the ends of a line") {
  const size_t length = lengths[2];
  const auto x = my_array(length);
  const auto stale = x + 1;
  mpi::sendrecv(x(Slice(0, -5)), is_last() ? MPI_PROC_NULL : my_rank() + 1, x(Slice(5, {})),
                my_rank() == 0 ? MPI_PROC_NULL : my_rank() - 1, world());
  std::vector<int> expected = data_of(my_rank(), length);
  if (my_rank() > 0) {
    std::copy_n(data_of(my_rank() - 1, length).begin(), length - 5, expected.begin() + 5);
    CHECK_THROWS_AS(stale.get(), Refused);
  }
  CHECK(test::same(x.get(), expected));
}

TEST_CASE("ranks that differ all get an error, and can go on") {
  SKIP_IF(rank_count() == 1, "needs several ranks");
  const auto x = my_array(6);
  const auto odd = is_last() ? x.reshape({2, 3}) : x;
  CHECK(test::throws<Refused>([&] { mpi::allreduce(odd, MPI_SUM, world()); }, "(6,)", "(2, 3)", "rank 0"));
  CHECK(test::throws<Refused>([&] { mpi::broadcast(odd, 0, world()); }, "(6,)", "(2, 3)"));
  CHECK(test::throws<Refused>([&] { mpi::allgather(is_last() ? x(Slice(0, 0)) : x, world()); }, "(6,)", "(0,)"));
  CHECK(test::throws<Refused>([&] { mpi::allreduce(x, is_last() ? MPI_MAX : MPI_SUM, world()); }, "MPI_MAX"));
  CHECK(test::throws<Refused>([&] { mpi::broadcast(x, my_rank(), world()); }, "from rank 1"));
  CHECK(test::throws<Refused>([] { is_last() ? void(reduced(1.F, MPI_SUM)) : void(reduced(1, MPI_SUM)); }, "float"));
  CHECK(test::throws<Refused>([&] { is_last() ? mpi::broadcast(x, 0, world()) : mpi::allreduce(x, MPI_SUM, world()); },
                              "allreduce", "broadcast"));
  CHECK(test::same(x.get(), data_of(my_rank(), 6)));
  CHECK(reduced(1, MPI_SUM) == rank_count());
}

TEST_CASE("one rank's failure is every rank's error") {
  const auto x = my_array(3);
  const auto doubled = 2 * x;
  if (is_last()) x.set({1, 2, 3});
  CHECK(test::throws<Refused>([&] { mpi::allgather(doubled, world()); }, "rank " + std::to_string(rank_count() - 1),
                              "eval"));
}

TEST_CASE("both ends of a mismatched link get an error, and the other ranks finish") {
  const auto received = cleat::to_device(test::queue(), std::vector<int>(my_rank() == 0 ? 4 : 5, -1));
  const auto pass_on = [&] { mpi::sendrecv(my_array(5), rank_after(1), received, rank_after(-1), world()); };
  if (my_rank() == 0 || is_last()) {
    CHECK(test::throws<Refused>(pass_on, "sends int of shape (5,)", "rank 0 expects int of shape (4,)"));
    CHECK(test::same(received.get(), std::vector<int>(received.size(), -1)));
  } else {
    pass_on();
    CHECK(test::same(received.get(), data_of(rank_after(-1), 5)));
  }
  CHECK(test::throws<Refused>([&] { mpi::sendrecv(received, 99, received, MPI_PROC_NULL, world()); }, "99"));
  CHECK(reduced(1, MPI_SUM) == rank_count());
}

TEST_CASE("create_context takes the devices in turn, and fails on all ranks if one has none") {
  const cleat::Context ctx = mpi::create_context(world(), test::config());
  CHECK(ctx.devices().size() == 1);
  CHECK(ctx.device().platform() == test::device().platform());

  cleat::Config config = test::config();
  if (is_last()) config.device = "no such device";
  CHECK(test::throws<cleat::DeviceNotFound>([&] { mpi::create_context(world(), config); },
                                            "rank " + std::to_string(rank_count() - 1), "no such device"));
  CHECK(test::throws<Refused>([] { mpi::create_context(MPI_COMM_NULL); }, "MPI_COMM_NULL"));
}

TEST_CASE("ranks share the best kind of device, or those that the selector names") {
  using namespace cleat::detail;
  std::vector<DeviceInfo> cards(5);
  Machine machine;
  machine.platforms = {"Cards", "Portable Computing Language"};
  for (size_t k = 0; k < cards.size(); ++k) {
    cards[k].name = k == 2 ? "Older" : "Newer";
    cards[k].id = cat({"card.", k});
    cards[k].device_index = k % 4;
    cards[k].platform_index = k / 4;
    cards[k].fp64 = k != 1;
    machine.devices.push_back(&cards[k]);
  }
  cards[3].unified_memory = true;
  cards[4].type = CL_DEVICE_TYPE_CPU;
  const auto shared = [&](std::optional<std::string> selector, bool fp64 = false) {
    Settings settings;
    settings.config.device = std::move(selector);
    settings.config.require_fp64 = fp64;
    std::string positions;
    for (const DeviceInfo* card : devices_to_share(machine, settings.config, choose(machine, settings, nullptr)))
      append(positions, {card - cards.data()});
    return positions;
  };
  CHECK(shared(std::nullopt) == "012");
  CHECK(shared(std::nullopt, true) == "02");
  CHECK(shared("gpu") == "012");
  CHECK(shared("newer") == "01");
  CHECK(shared("0:1") == "1");
  CHECK(shared("0:3,1") == "31");
  CHECK(shared("cpu") == "4");
  machine.visible = "1,2";
  CHECK(shared("gpu") == "12");
}

TEST_CASE("collectives pass 2^31 elements" * doctest::test_suite("slow")) {
  constexpr size_t length = (size_t{1} << 31) + 5;
  SKIP_IF(rank_count() != 2 || cleat::detail::info(test::device()).max_allocation < length,
          "needs two ranks, each with room for 2 GiB");
  const auto x = cleat::full<std::uint8_t>(test::queue(), {length}, static_cast<std::uint8_t>(my_rank() + 1));
  x(-1).assign(10 * (my_rank() + 1));
  mpi::allreduce(x, MPI_SUM, world());
  CHECK(cleat::sum(x).item() == 3 * (length - 1) + 30);
  x += my_rank();
  mpi::broadcast(x, 1, world());
  CHECK(cleat::sum(x).item() == 4 * (length - 1) + 31);
}
