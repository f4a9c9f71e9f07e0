#include <cub/device/device_reduce.cuh>
#include <stdexcept>

#include "cub_sum.hpp"

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

CubSum::CubSum(const std::vector<float>& host) : count_(host.size()) {
  check(cudaMalloc(&data_, (count_ + 1) * sizeof(float)));
  check(cudaMemcpy(data_, host.data(), count_ * sizeof(float), cudaMemcpyHostToDevice));
  start();  // with no scratch, CUB only says how much it needs
  check(cudaMalloc(&scratch_, scratch_bytes_));
}

CubSum::~CubSum() {
  cudaFree(scratch_);
  cudaFree(data_);
}

void CubSum::start() {
  check(cub::DeviceReduce::Sum(scratch_, scratch_bytes_, data_, data_ + count_, static_cast<int>(count_)));
}

void CubSum::finish() { check(cudaDeviceSynchronize()); }

float CubSum::result() const {
  float sum = 0;
  check(cudaMemcpy(&sum, data_ + count_, sizeof sum, cudaMemcpyDeviceToHost));
  return sum;
}
