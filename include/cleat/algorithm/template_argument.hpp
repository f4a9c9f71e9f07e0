// What a kernel template is made of, and what it is called with.
#pragma once

#include <cleat/array/array.hpp>
#include <cleat/base/span.hpp>
#include <cleat/runtime/launch/argument.hpp>

#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>

namespace cleat::detail {

struct FoldSnippets {
  std::string_view arguments, input, combine, neutral;
  std::optional<std::string_view> output{};  // a scan has one
  std::string_view segment_start{};
};

/// An array, an evaluated expression, a buffer, a host value, a queue or a slice. It points into the last four.
struct TemplateArgument {
  TemplateArgument(const View& given) : view(given) {}
  TemplateArgument(const KernelArgument& given) : plain(given) {}
  TemplateArgument(const Queue& given) : queue(&given) {}
  TemplateArgument(const Slice& given) : slice(&given) {}
  template <class A, std::enable_if_t<is_array_like<A>, int> = 0>
  TemplateArgument(const A& given) : view(view_of(given)), is_expression(!is_array<A>) {}
  template <class T, std::enable_if_t<!is_array_like<T>, int> = 0>
  TemplateArgument(const T& given) : plain(AsArgument<T>::get(given)) {}

  std::optional<View> view;
  bool is_expression = false;
  KernelArgument plain;
  const Queue* queue = nullptr;
  const Slice* slice = nullptr;
};

using TemplateArguments = Span<TemplateArgument>;

}  // namespace cleat::detail
