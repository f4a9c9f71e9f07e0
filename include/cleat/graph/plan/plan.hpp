// A plan: launches in order, with the lifetimes of their buffers. Running it analyses nothing.
#pragma once

#include <cleat/graph/plan/flat_graph.hpp>

#include <memory>
#include <vector>

namespace cleat::detail {

/// One kernel or one call. Its memory is in numbered slots.
struct Step {
  struct Result {
    size_t slot, bytes;
    size_t donor = nowhere;  // the input whose memory it takes, if the run allows
  };

  Action action;  // empty for a call, and for a result without elements
  std::shared_ptr<const Call> call;
  std::vector<Operand> operands;  // of a call
  std::vector<Result> results;
  std::vector<size_t> reads;
  std::vector<size_t> last_uses;
};

/// It holds no Context, unless its graph had arrays in it. Any thread may run it.
struct Plan {
  struct Output {
    size_t slot;
    Shape shape;
    DType type;
  };

  size_t slots = 0;  // the first are the inputs', and then the constants'
  std::vector<Storage> constants;
  std::vector<std::pair<Shape, std::shared_ptr<const Watch>>> watches;  // on those
  std::vector<Step> steps;
  std::vector<Output> outputs;

  /// Gives contiguous arrays. `target` is for a plan that was made with one. `homes` has a contiguous view for each
  /// output, or one without storage. The output goes there if its step can put it there, and is otherwise new.
  std::vector<View> run(const Queue& queue, const std::vector<View>& inputs, const View* target = nullptr,
                        Event* done = nullptr, const std::vector<View>& homes = {}) const {
    for (const auto& [shape, watch] : watches) check_unwritten(*watch, shape);
    std::vector<Storage> memory(slots);
    for (size_t k = 0; k < inputs.size(); ++k) memory[k] = inputs[k].storage;
    std::copy(constants.begin(), constants.end(), memory.begin() + static_cast<std::ptrdiff_t>(inputs.size()));
    std::vector<std::int64_t> shifts(slots);
    for (size_t k = 0; k < inputs.size(); ++k) shifts[k] = inputs[k].offset / shift_step * shift_step;
    for (size_t k = 0; k < homes.size(); ++k)
      if (homes[k].storage && homes[k].offset % shift_step == 0)
        memory[outputs[k].slot] = homes[k].storage, shifts[outputs[k].slot] = homes[k].offset;

    // The queue is in order, so a step may take the memory that the one before has finished with.
    Storage spare;
    const auto memory_for = [&](size_t bytes) {
      if (spare && spare.bytes() == bytes) return std::exchange(spare, {});
      spare = {};
      return allocate(queue.context(), bytes);
    };

    std::vector<Binding> bindings;
    for (const Step& step : steps) {
      if (step.call) {
        spare = {};
        std::vector<View> operands;
        operands.reserve(step.reads.size());
        for (size_t k = 0; k < step.reads.size(); ++k) {
          operands.push_back({step.operands[k].layout, queue, memory[step.reads[k]], step.operands[k].type});
          operands.back().offset += shifts[step.reads[k]];
        }
        std::vector<View> results = (*step.call)(queue, operands);
        for (size_t k = 0; k < step.results.size(); ++k)
          if (const size_t slot = step.results[k].slot; slot != nowhere)
            memory[slot] = std::move(results[k].storage), shifts[slot] = 0;
      } else {
        bindings.clear();
        for (const Step::Result& result : step.results) {
          const bool is_target = target != nullptr && result.slot == outputs[0].slot;
          if (!memory[result.slot])
            memory[result.slot] = is_target                          ? target->storage
                                  : can_donate(inputs, result.donor) ? inputs[result.donor].storage
                                                                     : memory_for(result.bytes);
          bindings.push_back({&memory[result.slot], shifts[result.slot], is_target ? region_of(*target) : Region{}});
        }
        for (const size_t slot : step.reads) bindings.push_back({&memory[slot], shifts[slot]});
        spare = {};
        if (step.action) step.action(queue, bindings.data(), done);
      }
      for (const size_t slot : step.last_uses)
        if (Storage done_with = std::exchange(memory[slot], {}); done_with.is_unshared()) spare = std::move(done_with);
    }

    std::vector<View> views;
    views.reserve(outputs.size());
    for (const Output& output : outputs) {
      views.push_back({row_major(output.shape), queue, std::move(memory[output.slot]), output.type});
      views.back().offset = shifts[output.slot];
    }
    return views;
  }

 private:
  /// Only all of a buffer that the run reads under no other name.
  bool can_donate(const std::vector<View>& inputs, size_t donor) const {
    if (donor == nowhere) return false;
    const View& given = inputs[donor];
    size_t sharers = 0;
    for (const View& input : inputs) sharers += share_memory(input.storage, given.storage) ? 1U : 0U;
    for (const Storage& constant : constants) sharers += share_memory(constant, given.storage) ? 1U : 0U;
    return sharers == 1 && given.offset == 0 && given.bytes() == given.storage.bytes();
  }
};

}  // namespace cleat::detail
