// CUB's sum, behind a class that needs no CUDA compiler.
#pragma once

#include <cstddef>
#include <vector>

class CubSum {
 public:
  explicit CubSum(const std::vector<float>& host);
  CubSum(const CubSum&) = delete;
  CubSum& operator=(const CubSum&) = delete;
  ~CubSum();

  void start();
  static void finish();
  float result() const;

 private:
  std::size_t count_, scratch_bytes_ = 0;
  float* data_ = nullptr;  // the input, and then the result
  void* scratch_ = nullptr;
};
