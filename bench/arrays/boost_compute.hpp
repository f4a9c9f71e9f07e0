// Boost.Compute on cleat's queue and memory, where it is installed.
#pragma once

#include "cases.hpp"

#ifdef CLEAT_BENCH_HAS_BOOST_COMPUTE
#define BOOST_COMPUTE_MAX_CL_VERSION 102
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/lambda.hpp>

inline boost::compute::command_queue boost_queue() {
  return boost::compute::command_queue(bench::queue().native().get());
}

/// An array's memory. Its iterators live no longer than it does.
class BoostRange {
 public:
  explicit BoostRange(const cleat::Array<float>& x) : buffer_(x.buffer().native().get()), size_(x.size()) {}
  auto begin() const { return boost::compute::make_buffer_iterator<float>(buffer_, 0); }
  auto end() const { return boost::compute::make_buffer_iterator<float>(buffer_, size_); }

 private:
  boost::compute::buffer buffer_;
  size_t size_;
};
#endif
