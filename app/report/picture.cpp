#include "app/report/picture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "app/report/html.hpp"

namespace feconv::report {
namespace {

/// More than the eye tells apart, and few enough to compress well.
constexpr int colour_levels = 64;

std::string base64(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    std::uint32_t group = 0;
    for (std::size_t i = first; i < first + 3; ++i) group = group << 8 | (i < bytes.size() ? bytes[i] : 0);
    for (std::size_t i = 0; i < 4; ++i)
      text += first + i <= bytes.size() ? digits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

double ColourScale::share(double value) const {
  return high > low ? (std::clamp(value, low, high) - low) / (high - low) : 0.5;
}

Colour ColourScale::colour_at(double share) const {
  const double position = share * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  Colour colour{};
  for (int i = 0; i < 3; ++i) {
    const double level =
        std::lerp(stops[below][i], stops[below + 1][i], position - static_cast<double>(below));
    colour[i] = static_cast<std::uint8_t>(std::lround(level));
  }
  return colour;
}

std::string css_colour(const Colour& colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); }

std::string colour_bar(const ColourScale& scale) {
  std::string gradient;
  for (const Colour& stop : scale.stops) gradient += fmt::format(",{}", css_colour(stop));
  std::string ticks;
  for (const double share : {0.0, 0.5, 1.0}) {
    ticks += fmt::format("<span>{}{}</span>", share == 1 && scale.clipped ? "≥ " : "",
                         number(std::lerp(scale.low, scale.high, share), 3));
  }
  return fmt::format("<div class=bar><i style='background:linear-gradient(90deg{})'></i>{}</div>", gradient,
                     ticks);
}

std::string png_data_url(const Picture& picture, const ColourScale& scale) {
  IndexedPicture indexed{.width = picture.width, .height = picture.height};
  for (int level = 0; level < colour_levels; ++level)
    indexed.palette.push_back(scale.colour_at(level / (colour_levels - 1.0)));
  for (Index row = picture.height - 1; row >= 0; --row) {
    for (const double value : std::span(picture.values).subspan(row * picture.width, picture.width)) {
      indexed.indices.push_back(static_cast<std::uint8_t>(
          std::isnan(value) ? colour_levels : std::lround(scale.share(value) * (colour_levels - 1))));
    }
  }
  return png_data_url(indexed);
}

std::string png_data_url(const IndexedPicture& picture) {
  std::vector<std::array<std::uint8_t, 4>> palette(picture.palette.size() + 1);
  std::ranges::transform(picture.palette, palette.begin(), [](const Colour& colour) {
    return std::array<std::uint8_t, 4>{colour[0], colour[1], colour[2], 255};
  });

  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = static_cast<png_uint_32>(picture.width);
  png.height = static_cast<png_uint_32>(picture.height);
  png.format = PNG_FORMAT_RGBA_COLORMAP;
  png.flags = PNG_IMAGE_FLAG_FAST;
  png.colormap_entries = static_cast<png_uint_32>(palette.size());
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::uint8_t> bytes(size);
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, picture.indices.data(), 0, palette.data()) ==
      0) {
    throw std::runtime_error(fmt::format("libpng could not draw a picture: {}", png.message));
  }
  bytes.resize(size);
  return "data:image/png;base64," + base64(bytes);
}

}  // namespace feconv::report
