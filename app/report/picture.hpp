// Values drawn as colours.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/types.hpp"

namespace feconv::report {

using Colour = std::array<std::uint8_t, 3>;

inline constexpr std::array<Colour, 2> greys{{{24, 28, 36}, {226, 229, 234}}};
/// Lightness rises steadily along it, so it reads the same in grey and to colour-blind eyes.
inline constexpr std::array<Colour, 6> night_to_sand{
    {{22, 20, 84}, {84, 32, 140}, {164, 48, 128}, {226, 92, 84}, {250, 160, 56}, {248, 228, 112}}};

struct ColourScale {
  /// Evenly spaced from `low` to `high`.
  std::span<const Colour> stops{};
  double low = 0;
  double high = 0;
  /// Values above `high` exist, and take its colour.
  bool clipped = false;

  /// From 0 to 1.
  [[nodiscard]] double share(double value) const;
  [[nodiscard]] Colour colour_at(double share) const;
};

std::string css_colour(const Colour& colour);
std::string colour_bar(const ColourScale& scale);

/// The first row is the lowest. NaN is transparent.
struct Picture {
  Index width = 0;
  Index height = 0;
  std::vector<double> values{};
};

std::string png_data_url(const Picture& picture, const ColourScale& scale);

/// The first row is the top.
struct IndexedPicture {
  Index width = 0;
  Index height = 0;
  /// At most 255 colours. The index after the last is transparent.
  std::vector<Colour> palette{};
  std::vector<std::uint8_t> indices{};
};

std::string png_data_url(const IndexedPicture& picture);

}  // namespace feconv::report
