// Finds what each pixel of a picture sees of a miniature.
#pragma once

#include <cstdint>
#include <vector>

#include "app/report/camera.hpp"
#include "app/report/miniature.hpp"

namespace feconv::report {

/// For each pixel, row by row, the first point of the body on its ray.
struct SeenSurface {
  /// The depth of a pixel that sees nothing.
  static constexpr float nothing = 1e9F;

  /// Along Camera::forward, in pixels.
  std::vector<float> depths{};
  /// From 0 to 1: how much light the surface would catch if nothing stood around it.
  std::vector<float> lights{};
  std::vector<std::uint8_t> paints{};
};

/// The surface lies where the shares, interpolated between the samples, pass a level. With `open_corner`, the
/// eighth of the box that is nearest to the camera is cut away.
SeenSurface cast_rays(const Miniature& miniature, const Camera& camera, bool open_corner);

/// Darkens the lights of what lies far away, and in hollows.
void add_depth_cues(SeenSurface& surface, const Camera& camera);

}  // namespace feconv::report
