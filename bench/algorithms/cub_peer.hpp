// CUB's scan and sorts behind plain functions, so that only cub_peer.cu needs nvcc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

class CubPeer {
 public:
  enum class Work { scan, sort, argsort };  // argsort carries int64_t indices, which it has ready beforehand

  CubPeer(Work work, const std::vector<float>& host);
  CubPeer(const CubPeer&) = delete;
  CubPeer& operator=(const CubPeer&) = delete;
  ~CubPeer();

  void start();
  static void finish();
  std::vector<float> floats() const;
  std::vector<std::int64_t> indices() const;

 private:
  Work work_;
  std::size_t count_, scratch_bytes_ = 0;
  float* floats_ = nullptr;  // the input and then the output, as are the indices
  std::int64_t* indices_ = nullptr;
  void* scratch_ = nullptr;
};
