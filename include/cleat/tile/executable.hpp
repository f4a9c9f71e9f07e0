// A plan with its kernels built, and running it on a queue.
#pragma once

#include <cleat/array/layer.hpp>
#include <cleat/kernels/gemm/gemm.hpp>
#include <cleat/runtime/launch/launch.hpp>
#include <cleat/tile/language/analysis.hpp>
#include <cleat/tile/plan.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace cleat::detail::tile {

inline std::vector<Ints> shapes_of(const std::vector<View>& views) {
  std::vector<Ints> shapes;
  shapes.reserve(views.size());
  for (const View& view : views) shapes.emplace_back(view.shape.begin(), view.shape.end());
  return shapes;
}

/// What a program is specialised for, as a key: the type, and each input's shape, strides and alignment.
inline std::string signature(DType type, const std::vector<View>& inputs) {
  Ints numbers{type.size};
  for (const View& input : inputs) {
    numbers.push_back(static_cast<Int>(input.rank()));
    numbers.push_back(input.offset % offset_alignment == 0 ? 1 : 0);
    numbers.insert(numbers.end(), input.shape.begin(), input.shape.end());
    numbers.insert(numbers.end(), input.strides.begin(), input.strides.end());
  }
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Int)};
}

/// A program specialised for one device and one signature. It holds no Context, so a context may keep it.
class Executable {
 public:
  Executable(const Queue& queue, const Syntax& syntax, const Target& target, const std::vector<View>& inputs) {
    std::vector<Placement> placements;
    placements.reserve(inputs.size());
    for (const View& input : inputs) {
      placements.push_back({Ints(input.strides.begin(), input.strides.end()), input.offset % offset_alignment == 0});
    }
    const DeviceInfo& device = info(queue.device());
    plan_ = lower(analyse(syntax, shapes_of(inputs)), placements, target);
    for (const Step& step : plan_.steps) {
      if (step.bytes <= device.max_allocation) continue;
      fail<OutOfMemory>({"Tile: a tensor needs ", byte_count(step.bytes), ", but '", device.name,
                         "' allocates at most ", byte_count(device.max_allocation),
                         " at once. Work on smaller pieces."});
    }
    for (const Step& step : plan_.steps) {
      const std::string& source = step.kernel.source;
      kernels_.push_back(step.gemm ? nullptr : &cached_kernel(queue, "tile " + source, [&] {
        return generated_source(queue, source);
      }));
    }
  }

  std::vector<View> run(const Queue& queue, const std::vector<View>& inputs) const {
    std::vector<Tensor> tensors(plan_.nodes);
    for (size_t i = 0; i < inputs.size(); ++i) tensors[i] = {inputs[i].storage, inputs[i].offset};
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      const Step& step = plan_.steps[i];
      tensors[step.result].storage = allocate(queue.context(), step.bytes);
      if (step.gemm) {
        call_gemm(queue, step, tensors);
      } else {
        launch_kernel(queue, step, *kernels_[i], tensors);
      }
      // The queue is in order, so the pool may give this memory to the very next step.
      for (const NodeId done : step.last_reads) tensors[done] = {};
    }
    std::vector<View> outputs;
    outputs.reserve(plan_.outputs.size());
    for (const Output& output : plan_.outputs) {
      outputs.push_back({row_major(output.shape), queue, tensors[output.owner].storage, plan_.target.type});
    }
    return outputs;
  }

 private:
  struct Tensor {
    Storage storage;
    Int offset = 0;
  };

  static void call_gemm(const Queue& queue, const Step& step, const std::vector<Tensor>& tensors) {
    GemmProblem problem = step.gemm->problem;
    const auto bind = [&](GemmMatrix& matrix, NodeId id) {
      matrix.storage = tensors[id].storage;
      matrix.offset += tensors[id].offset;
    };
    bind(problem.a, step.tensors[0]);
    bind(problem.b, step.tensors[1]);
    bind(problem.c, step.result);
    GemmEpilogue epilogue{step.gemm->epilogue, {}, {}};
    for (size_t i = 2; i < step.tensors.size(); ++i) {
      epilogue.inputs.push_back({tensors[step.tensors[i]].storage, tensors[step.tensors[i]].offset});
    }
    if (!epilogue.code.empty()) problem.epilogue = &epilogue;
    gemm(queue, std::move(problem));
  }

  void launch_kernel(const Queue& queue, const Step& step, BuiltKernel& kernel,
                     const std::vector<Tensor>& tensors) const {
    std::vector<Argument> arguments{writes(tensors[step.result].storage)};
    for (const NodeId id : step.tensors) {
      arguments.push_back(reads(tensors[id].storage));
      arguments.push_back(value<cl_long>(tensors[id].offset));
    }
    const size_t group = std::min(static_cast<size_t>(plan_.target.group_size), limits(kernel, queue).max_group_size);
    launch(queue, kernel, Grid(step.kernel.items).local(group).round_up(), arguments);
  }

  Plan plan_;
  std::vector<BuiltKernel*> kernels_;  // one for each step that is not GEMM; the context owns them
};

/// The views of arrays or expressions that hold `T`.
template <class T, class... Arrays>
std::vector<View> views_of(const Arrays&... arrays) {
  static_assert(dtype_of<T>().kind == Kind::real && dtype_of<T>().lanes == 1,
                "cleat: Tile and einsum take float, double or half. Convert with cleat::cast<float>(x).");
  static_assert((std::is_same_v<T, typename Arrays::value_type> && ...),
                "cleat: the inputs of a Tile function or of einsum must all have one element type");
  return {view_of(arrays)...};
}

template <class T>
std::vector<View> views_of_all(const std::vector<Array<T>>& arrays) {
  std::vector<View> views = views_of<T>();
  views.reserve(arrays.size());
  for (const Array<T>& array : arrays) views.push_back(view_of(array));
  return views;
}

}  // namespace cleat::detail::tile
