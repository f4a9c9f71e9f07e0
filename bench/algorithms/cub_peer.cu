#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <stdexcept>

#include "cub_peer.hpp"

static void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
static T* input_and_output(const std::vector<T>& input) {
  T* device = nullptr;
  require(cudaMalloc(&device, 2 * input.size() * sizeof(T)));
  require(cudaMemcpy(device, input.data(), input.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

template <class T>
static std::vector<T> output_of(const T* device, std::size_t count) {
  std::vector<T> host(count);
  require(cudaMemcpy(host.data(), device + count, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

CubPeer::CubPeer(Work work, const std::vector<float>& host)
    : work_(work), count_(host.size()), floats_(input_and_output(host)) {
  if (work == Work::argsort) {
    std::vector<std::int64_t> positions(count_);
    std::iota(positions.begin(), positions.end(), 0);
    indices_ = input_and_output(positions);
  }
  start();  // sizes the scratch
  require(cudaMalloc(&scratch_, scratch_bytes_));
}

CubPeer::~CubPeer() {
  for (void* memory : {scratch_, static_cast<void*>(indices_), static_cast<void*>(floats_)}) cudaFree(memory);
}

void CubPeer::start() {
  const int n = static_cast<int>(count_);
  if (work_ == Work::scan) require(cub::DeviceScan::InclusiveSum(scratch_, scratch_bytes_, floats_, floats_ + n, n));
  if (work_ == Work::sort) require(cub::DeviceRadixSort::SortKeys(scratch_, scratch_bytes_, floats_, floats_ + n, n));
  if (work_ == Work::argsort)
    require(cub::DeviceRadixSort::SortPairs(scratch_, scratch_bytes_, floats_, floats_ + n, indices_, indices_ + n, n));
}

void CubPeer::finish() { require(cudaDeviceSynchronize()); }
std::vector<float> CubPeer::floats() const { return output_of(floats_, count_); }
std::vector<std::int64_t> CubPeer::indices() const { return output_of(indices_, count_); }
