// The distinct convolutions of ResNet-50 v1.5 and the depthwise ones of MobileNet v1, on images of 224 by 224.
#pragma once

#include <cleat/kernels/conv/geometry.hpp>
#include <cstdint>
#include <string>

namespace bench {

/// Square, and padded by half of the window.
struct ConvLayer {
  std::int64_t size, channels, filters, window, stride, groups = 1;

  /// conv_peer.py reads the numbers from this.
  std::string name() const {
    using std::to_string;
    return to_string(size) + "x" + to_string(channels) + "to" + to_string(filters) + "w" + to_string(window) + "s" +
           to_string(stride);
  }

  cleat::detail::ConvGeometry geometry(std::int64_t batch) const {
    const cleat::detail::WindowAxis axis{size, (size - 1) / stride + 1, window, stride, 1, window / 2};
    return {batch, groups, channels / groups, filters / groups, 2, {{{}, axis, axis}}};
  }
};

inline constexpr ConvLayer resnet_layers[] = {
    {224, 3, 64, 7, 2},    {56, 64, 64, 1, 1},   {56, 64, 64, 3, 1},    {56, 64, 256, 1, 1},   {56, 256, 64, 1, 1},
    {56, 256, 128, 1, 1},  {56, 128, 128, 3, 2}, {56, 256, 512, 1, 2},  {28, 128, 512, 1, 1},  {28, 512, 128, 1, 1},
    {28, 128, 128, 3, 1},  {28, 512, 256, 1, 1}, {28, 256, 256, 3, 2},  {28, 512, 1024, 1, 2}, {14, 256, 1024, 1, 1},
    {14, 1024, 256, 1, 1}, {14, 256, 256, 3, 1}, {14, 1024, 512, 1, 1}, {14, 512, 512, 3, 2},  {14, 1024, 2048, 1, 2},
    {7, 512, 2048, 1, 1},  {7, 2048, 512, 1, 1}, {7, 512, 512, 3, 1}};

inline constexpr ConvLayer mobilenet_layers[] = {
    {112, 32, 32, 3, 1, 32},   {112, 64, 64, 3, 2, 64},   {56, 128, 128, 3, 1, 128},
    {56, 128, 128, 3, 2, 128}, {28, 256, 256, 3, 1, 256}, {28, 256, 256, 3, 2, 256},
    {14, 512, 512, 3, 1, 512}, {14, 512, 512, 3, 2, 512}, {7, 1024, 1024, 3, 1, 1024}};

/// Of a network for images of 28 by 28.
inline constexpr ConvLayer small_layers[] = {{28, 1, 32, 3, 1}, {14, 32, 64, 3, 1}};

}  // namespace bench
