#include <atomic>
#include <cleat/runtime/memory/transfer_commands.hpp>
#include <cleat/runtime/state/queue_state.hpp>
#include <thread>
#include <vector>

#include "sources.hpp"

using cleat::Buffer;
using cleat::Grid;
using cleat::InvalidArgument;

TEST_CASE("an event's time needs a queue that profiles") {
  const cleat::Kernel kernel = cleat::Program(test::context(), test::affine_source).kernel("affine");
  const Buffer<int> data(test::context(), std::vector<int>(67));
  CHECK(test::throws<InvalidArgument>([&] { kernel(test::queue(), Grid(67), data, data, 1, 1).seconds(); },
                                      "Profiling::on"));
  CHECK(cleat::Event().seconds() == 0);
  SKIP_IF(test::on_llvmpipe(), "this rusticl reports no times");
  const cleat::Queue timed(test::context(), test::device(), cleat::Profiling::on);
  CHECK(kernel(timed, Grid(67), data, data, 1, 1).seconds() > 0);
}

TEST_CASE("finish waits for work that has been flushed") {
  const cleat::Queue queue(test::context());
  const cleat::Buffer<int> numbers(test::context(), std::vector<int>(test::size_or_simulated(1 << 22, 64), 1));
  const cleat::Kernel kernel = cleat::Program(test::context(), test::affine_source).kernel("affine");
  for (int round = 0; round < 4; ++round) {
    const cleat::Event event = kernel(queue, cleat::Grid(numbers.size()), numbers, numbers, 2, 1);
    queue.flush();
    queue.finish();
    CHECK(event.native().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() == CL_COMPLETE);
  }
}

TEST_CASE("work on one buffer is ordered across queues, even if it has been adopted again") {
  const cleat::Kernel kernel = cleat::Program(test::context(), test::affine_source).kernel("affine");
  const cleat::Queue queues[] = {cleat::Queue(test::context()), cleat::Queue(test::context()),
                                 cleat::Queue(test::context())};
  std::vector<int> expected = test::random_vector<int>(test::size_or_simulated(200003, 67), 7, -9, 9);
  const Buffer<int> data(test::context(), expected), alias(test::context(), data.native());
  for (int step = 0; step < 12; ++step) {
    const Buffer<int>& either = step % 4 == 3 ? alias : data;
    kernel(queues[step % 3], Grid(data.size()), either, either, 2, step);
    expected = test::affine(expected, 2, step);
  }
  CHECK(test::same(data.get(test::queue()), expected));
}

TEST_CASE("wait_for orders work that cleat cannot see") {
  const cleat::Queue first(test::context()), second(test::context());
  const std::vector<int> host = test::random_vector<int>(test::size_or_simulated(200003, 67), 8, -9, 9);
  const Buffer<int> data(test::context(), host);
  const auto read_natively = [&] {
    std::vector<int> got(host.size());
    cl::Event read;
    REQUIRE(second.native().enqueueReadBuffer(data.native(), CL_FALSE, 0, sizeof(int) * got.size(), got.data(), nullptr,
                                              &read) == CL_SUCCESS);
    read.wait();
    return got;
  };
  const cleat::Kernel kernel = cleat::Program(test::context(), test::affine_source).kernel("affine");
  cleat::Event last;
  for (int step = 0; step < 20; ++step) last = kernel(first, Grid(host.size()), data, data, 1, 1);
  second.wait_for(last);
  CHECK(test::same(read_natively(), test::affine(host, 1, 20)));

  cleat::Queue(test::new_context()).wait_for(kernel(first, Grid(host.size()), data, data, 1, 1));
  CHECK(test::same(read_natively(), test::affine(host, 1, 21)));
}

TEST_CASE("native handles are adopted and retained") {
  std::optional<cleat::Queue> queue;
  std::optional<Buffer<int>> buffer;
  std::vector<int> host = test::random_vector<int>(67, 9);
  {
    const cl::Context context(test::device().native());
    const cleat::Context adopted(context);
    CHECK(adopted.device() == test::device());
    CHECK(adopted.native().get() == context.get());
    queue.emplace(adopted, cl::CommandQueue(context, test::device().native()));
    buffer.emplace(adopted, cl::Buffer(context, CL_MEM_COPY_HOST_PTR, sizeof(int) * host.size(), host.data()).get());
  }
  CHECK(test::same(buffer->get(*queue), host));
  CHECK(test::still_works(*queue));
  CHECK(test::throws<InvalidArgument>([&] { cleat::Queue(test::context(), queue->native()); }, "another context"));
  CHECK(test::throws<InvalidArgument>([&] { Buffer<int>(test::context(), buffer->native()); }, "another context"));
  CHECK(test::throws<InvalidArgument>([] { cleat::Context(cl::Context{}); }, "null"));
  CHECK(test::throws<InvalidArgument>([] { cleat::Queue(test::context(), cl::CommandQueue{}); }, "null"));
  CHECK(test::throws<InvalidArgument>([] { cleat::Context(std::vector<cleat::Device>{}); }, "at least one"));
  CHECK(test::throws<InvalidArgument>([] { cleat::Context(std::vector<cleat::Device>(2, test::device())); }, "twice"));
}

TEST_CASE("an out-of-order queue is refused") {
  const auto offered = test::device().native().getInfo<CL_DEVICE_QUEUE_PROPERTIES>();
  SKIP_IF((offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, "the device has no such queue");
  const cl::CommandQueue unordered(test::context().native(), test::device().native(),
                                   CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  CHECK(test::throws<InvalidArgument>([&] { cleat::Queue(test::context(), unordered); }, "out of order"));
}

TEST_CASE("eight threads share one kernel object, and each gets its own result") {
  SKIP_WITHOUT_THREADS();
  const cleat::Kernel kernel = cleat::Program(test::context(), test::affine_source).kernel("affine");
  const std::vector<int> host = test::random_vector<int>(67, 10, -99, 99);
  const Buffer<int> in(test::context(), host);
  const cleat::Queue shared = test::queue();
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads(8);
  for (int id = 0; id < 8; ++id) {
    threads[static_cast<size_t>(id)] = std::thread([&, id] {
      const cleat::Queue queue = id % 2 == 0 ? shared : cleat::Queue(shared.context());
      const Buffer<int> out(shared.context(), host.size());
      for (int round = 0; round < 50; ++round) {
        kernel(queue, Grid(host.size()), out, in, id, round);
        wrong += out.get(queue) == test::affine(host, id, round) ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
}

TEST_CASE("a hundred contexts each run their own kernels, and each dies with all that it holds") {
  const int count = test::on_simulator() || test::device().is_gpu() ? 10 : 100;  // NVIDIA takes 0.3 s for each
  const test::ScopedVariable cached("CLEAT_NO_CACHE", std::nullopt);
  for (int i = 0; i < count; ++i) {
    std::weak_ptr<int> witness;
    {
      const cleat::Queue queue{cleat::Context(test::device())};
      const Buffer<int> data(queue.context(), 67);
      cleat::detail::fill_by_kernel(queue, cleat::detail::storage_of(data), 0, 67, &i, sizeof i, nullptr);
      REQUIRE(data.get(queue) == std::vector<int>(67, i));
      cleat::detail::device_slots(queue).get<int>("witness", [&] {
        auto object = std::make_shared<int>();
        witness = object;
        return object;
      });
    }
    REQUIRE(witness.expired());
  }
}

TEST_CHILD(exit_in_flight) {
  static const cleat::Queue queue(test::new_context());
  static const Buffer<int> data(queue.context(), std::vector<int>(test::get_variable("SMALL") ? 67 : 200003));
  static const cleat::Kernel kernel = cleat::Program(queue.context(), test::affine_source).kernel("affine");
  for (int step = 0; step < 50; ++step) kernel(queue, Grid(data.size()), data, data, 1, 1);
  queue.flush();
  return 0;
}

TEST_CASE("a static context with work in flight exits with status 0") {
  test::ProcessOptions options;
  if (test::on_simulator()) options.variables.emplace_back("SMALL", "1");
  CHECK(test::run_child("exit_in_flight", {}, options).status == 0);
  // Now PoCL compiles at the launch, and cleat stores the binary at exit.
  const test::TempFolder cache;
  options.variables.insert(options.variables.end(),
                           {{"POCL_KERNEL_CACHE", "0"}, {"CLEAT_NO_CACHE", "0"}, {"CLEAT_CACHE_DIR", cache.path()}});
  CHECK(test::run_child("exit_in_flight", {}, options).status == 0);
  CHECK(test::list_files(cache.path()).size() == 1);
}
