// Turns a picture file into the network's input.
#pragma once

#include <stb_image.h>
#if __has_include(<stb_image_resize2.h>)
#include <stb_image_resize2.h>
#define MOBILENET_HAS_RESIZE2
#else
#include <stb_image_resize.h>
#endif

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "model.hpp"

namespace mobilenet {

/// Scales a square of `side` pixels, whose rows are `pitch` bytes apart, to the network's size.
inline std::vector<unsigned char> resized(const unsigned char* square, int side, int pitch, bool bicubic) {
  std::vector<unsigned char> result(image_values);
  const stbir_filter filter = bicubic ? STBIR_FILTER_CATMULLROM : STBIR_FILTER_TRIANGLE;
#ifdef MOBILENET_HAS_RESIZE2
  const bool done = stbir_resize(square, side, side, pitch, result.data(), image_side, image_side, 0, STBIR_RGB,
                                 STBIR_TYPE_UINT8, STBIR_EDGE_CLAMP, filter) != nullptr;
#else
  const bool done = stbir_resize_uint8_generic(square, side, side, pitch, result.data(), image_side, image_side, 0,
                                               image_channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, filter,
                                               STBIR_COLORSPACE_LINEAR, nullptr) != 0;
#endif
  if (!done) throw std::runtime_error("cannot resize the image");
  return result;
}

/// The central square of 7/8 of the shorter side, as [row, column, channel] in [-1, 1]. Both published models take
/// that.
inline std::vector<float> load_image(const std::string& path, bool bicubic) {
  constexpr int channels = image_channels;
  int width = 0, height = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, channels), stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read the image '" + path + "': " + stbi_failure_reason());
  if (width < 1 || height < 1) throw std::runtime_error("the image '" + path + "' is empty");

  const int side = std::max(1, std::min(width, height) * 7 / 8);
  const int corner = ((height - side) / 2 * width + (width - side) / 2) * channels;
  std::vector<float> image;
  for (const unsigned char value : resized(pixels.get() + corner, side, width * channels, bicubic)) {
    image.push_back(static_cast<float>(value) / 127.5F - 1);
  }
  return image;
}

}  // namespace mobilenet
