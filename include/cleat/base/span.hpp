// C++20's std::span, for a parameter that takes a list in braces or a vector.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

namespace cleat::detail {

template <class T>
class Span {
 public:
  Span(std::initializer_list<T> items) : Span(items.begin(), items.size()) {}
  Span(const std::vector<T>& items) : Span(items.data(), items.size()) {}

  const T* begin() const { return first_; }
  const T* end() const { return first_ + count_; }
  std::size_t size() const { return count_; }

 private:
  Span(const T* first_item, std::size_t item_count) : first_(first_item), count_(item_count) {}

  const T* first_;
  std::size_t count_;
};

}  // namespace cleat::detail
