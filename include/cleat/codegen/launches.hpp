// Launches of generated kernels with all worked out but the memory, so that they can be made again and again.
#pragma once

#include <cleat/codegen/builder.hpp>
#include <cleat/codegen/fusion.hpp>

#include <cstdint>
#include <cstring>
#include <vector>

namespace cleat::detail {

/// The memory of one array in one run.
struct Binding {
  const Storage* storage = nullptr;
  std::int64_t shift = 0;  // added to the layout's offset; a multiple of `shift_step`
  Region written{};
};

/// A kernel that suits one offset suits any that differs by a multiple of this many elements.
inline constexpr std::int64_t shift_step = 16;

/// The words that a scalar takes among a kernel's numbers.
inline size_t words_of(DType type) { return type.size > 8 ? 2 : 1; }

inline void append_scalars(std::vector<std::int64_t>& numbers, const std::vector<Scalar>& scalars) {
  for (const Scalar& scalar : scalars) {
    const size_t at = numbers.size();
    numbers.resize(at + words_of(scalar.type));
    std::memcpy(&numbers[at], bytes_of(scalar, computed_type(scalar.type)).data, 8 * words_of(scalar.type));
  }
}

/// A kernel takes its pointers, and then one struct of numbers, since drivers charge for each argument. Those start
/// with the offset of each pointer.
struct Launch {
  struct Pointer {
    size_t binding;
    Access access;
  };

  ProgramPtr program;
  size_t groups = 1, group = 1;
  std::vector<Pointer> pointers;
  std::vector<std::int64_t> numbers;

  void add_pointer(size_t binding, Access access, std::int64_t offset) {
    pointers.push_back({binding, access});
    numbers.push_back(offset);
  }

  void enqueue(const Queue& queue, const Binding* bindings, Event* done) const {
    std::vector<Argument> arguments;
    std::vector<std::int64_t> shifted;
    arguments.reserve(pointers.size() + 1);
    for (const Pointer& pointer : pointers) {
      const Binding& bound = bindings[pointer.binding];
      if (bound.shift != 0 && shifted.empty()) shifted = numbers;
      if (bound.shift != 0) shifted[arguments.size()] += bound.shift;
      arguments.push_back(accesses(*bound.storage, pointer.access, bound.written));
    }
    arguments.push_back(value_bytes((shifted.empty() ? numbers : shifted).data(), numbers.size() * sizeof numbers[0]));
    launch(queue, program->kernels[0], groups_of(groups, group), arguments, done);
  }
};

/// The launches of one fusion. Their bindings are its arrays, and then scratch memory.
struct Launches {
  std::vector<Launch> launches;
  size_t arrays = 0;
  std::vector<size_t> scratch_bytes{};

  void operator()(const Queue& queue, const Binding* bindings, Event* done) const {
    if (scratch_bytes.empty()) {
      for (const Launch& each : launches) each.enqueue(queue, bindings, done);
      return;
    }
    std::vector<Storage> scratch;
    std::vector<Binding> all_bindings(bindings, bindings + arrays);
    scratch.reserve(scratch_bytes.size());
    for (const size_t bytes : scratch_bytes)
      all_bindings.push_back({&scratch.emplace_back(allocate(queue.context(), bytes))});
    for (const Launch& each : launches) each.enqueue(queue, all_bindings.data(), done);
  }
};

inline Launches only_launch(Launch launch) {
  Launches one;
  one.launches.push_back(std::move(launch));
  return one;
}

}  // namespace cleat::detail
