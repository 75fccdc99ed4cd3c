#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "app/report/html.hpp"
#include "app/report/picture.hpp"
#include "app/report/place_marks.hpp"
#include "app/report/ray_casting.hpp"
#include "app/report/sections.hpp"
#include "solver/materials/material_map.hpp"
#include "solver/materials/voxel_tally.hpp"

namespace feconv::report {
namespace {

/// Where there are more solids, they take these in turn.
constexpr std::array<Colour, 9> solid_colours{{{112, 158, 222},
                                               {238, 158, 84},
                                               {104, 186, 150},
                                               {218, 118, 128},
                                               {164, 138, 212},
                                               {226, 202, 104},
                                               {110, 198, 214},
                                               {182, 146, 120},
                                               {178, 184, 196}}};

/// What the picture shows, and what it leaves out so that the inside can be seen.
struct Staging {
  /// The materials that are not void and have voxels, in the config's order.
  std::vector<std::size_t> solids{};
  /// For each material.
  std::vector<Look> looks{};
  std::size_t paint_count = 1;
  bool open_corner = false;
  std::string remark{};
};

/// A porous body shows its inside by itself. A composite has its matrix taken off above some height, as by
/// etching, and any other dense body loses a corner.
Staging stage_body(const Problem& problem, const Survey& survey, const Index3& size) {
  constexpr double dense = 2.0 / 3;
  constexpr double least_matrix = 1.0 / 3;
  constexpr Index fewest_layers = 8;
  const std::vector<double>& fractions = survey.volume_fractions;
  Staging staging{.looks = std::vector<Look>(fractions.size())};
  double filled = 0;
  for (std::size_t m = 0; m < fractions.size(); ++m) {
    if (!problem.materials[m].is_matter(problem.physics()) || fractions[m] == 0) continue;
    staging.looks[m] = {.paint = static_cast<std::uint8_t>(staging.solids.size() % solid_colours.size()),
                        .top_layer = Look::everywhere};
    staging.solids.push_back(m);
    filled += fractions[m];
  }
  staging.paint_count = std::clamp<std::size_t>(staging.solids.size(), 1, solid_colours.size());
  if (filled < dense || std::ranges::min(size) < fewest_layers) return staging;

  const std::size_t largest =
      std::ranges::max(staging.solids, {}, [&](std::size_t m) { return fractions[m]; });
  if (staging.solids.size() > 1 && fractions[largest] >= least_matrix) {
    staging.looks[largest].top_layer = size[2] / 2;
    staging.remark = fmt::format(" <b>{}</b> is left out of the upper half, to show the other materials.",
                                 escaped(problem.materials[largest].name));
  } else if (fractions[largest] < 1) {
    staging.open_corner = true;
    staging.remark = " The nearest corner is cut away, to show the inside.";
  }
  return staging;
}

/// From a cool shadow, through the colour itself, towards white.
Colour lit_colour(const Colour& colour, double light) {
  constexpr double plain_light = 0.72;
  constexpr Colour shadow{10, 14, 30};
  Colour lit{};
  for (int i = 0; i < 3; ++i) {
    const double level = light < plain_light ? std::lerp(shadow[i], colour[i], light / plain_light)
                                             : std::lerp(colour[i], 255, 1.9 * (light - plain_light));
    lit[i] = static_cast<std::uint8_t>(std::lround(level));
  }
  return lit;
}

/// A palette makes a quarter of the bytes to compress. The paints share its entries.
IndexedPicture painted(const SeenSurface& surface, const Camera& camera, std::size_t paint_count) {
  const int shades = std::min(64, 255 / static_cast<int>(paint_count));
  IndexedPicture picture{.width = camera.width, .height = camera.height};
  for (std::size_t paint = 0; paint < paint_count; ++paint) {
    for (int shade = 0; shade < shades; ++shade)
      picture.palette.push_back(lit_colour(solid_colours[paint], (shade + 0.5) / shades));
  }
  picture.indices.resize(surface.depths.size());
  for (std::size_t pixel = 0; pixel < surface.depths.size(); ++pixel) {
    const int shade =
        std::min(shades - 1, static_cast<int>(surface.lights[pixel] * static_cast<float>(shades)));
    picture.indices[pixel] = static_cast<std::uint8_t>(surface.depths[pixel] == SeenSurface::nothing
                                                           ? std::ssize(picture.palette)
                                                           : surface.paints[pixel] * shades + shade);
  }
  return picture;
}

/// Each of `shares` goes from 0 to 1 along an edge of the box.
std::array<double, 2> on_picture(const Camera& camera, const Vector3& shares) {
  const Vector3 point{shares[0] * camera.box[0], shares[1] * camera.box[1], shares[2] * camera.box[2]};
  return {camera.column_of(point), camera.row_of(point)};
}

/// All edges but the three at the nearest corner, which would cross the body.
std::string box_edges(const Camera& camera) {
  std::string path;
  const auto add = [&](char command, const Vector3& corner) {
    const auto [column, row] = on_picture(camera, corner);
    path += fmt::format("{}{:.1f} {:.1f}", command, column, row);
  };
  for (const Vector3& corner : {Vector3{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {1, 1, 1}, {0, 1, 1}, {0, 0, 1}})
    add(path.empty() ? 'M' : 'L', corner);
  path += 'Z';
  for (const Vector3& corner : {Vector3{0, 0, 0}, {1, 1, 0}, {0, 1, 1}}) {
    add('M', {0, 1, 0});
    add('L', corner);
  }
  return fmt::format("<path class=edge d='{}'/>", path);
}

/// Beside an edge of the outline along each axis: its name, the box's length, and an arrow the way it runs.
std::string axis_labels(const Camera& camera, const Vector3& edges, std::string_view unit) {
  constexpr std::array<Vector3, 3> middles{{{0.5, 0, 0}, {1, 0.5, 0}, {0, 0, 0.5}}};
  std::string labels;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [column, row] = on_picture(camera, middles[axis]);
    const double angle = std::atan2(camera.down[axis], camera.right[axis]) * 180 / std::numbers::pi;
    labels += fmt::format(
        "<text transform='translate({:.1f} {:.1f})rotate({:.1f})' y={}><tspan class=axis>{}</tspan> &ensp;{} "
        "{} "
        "→</text>",
        column, row, angle, axis == 2 ? -14 : 14, "xyz"[axis], number(edges[axis]), escaped(unit));
  }
  return labels;
}

std::string solids_table(const Problem& problem, const Survey& survey, const Staging& staging) {
  if (staging.solids.size() > solid_colours.size()) {
    return fmt::format("<p class=note>The {} materials take {} colours in turn.</p>",
                       count(std::ssize(staging.solids)), solid_colours.size());
  }
  std::vector<std::vector<std::string>> rows{{"Material", "Volume"}};
  for (const std::size_t m : staging.solids) {
    rows.push_back(
        {fmt::format("<i class=swatch style='background:{}'></i>{}",
                     css_colour(solid_colours[staging.looks[m].paint]), escaped(problem.materials[m].name)),
         percentage(survey.volume_fractions[m])});
  }
  return table(rows);
}

/// A curve may end unloaded, so its places are those under its largest load.
std::span<const PlaceResult> loaded_places(const Result& result) {
  if (result.cases.empty() || result.conductivity) return {};
  const LoadCurve* curve = result.curve();
  if (curve == nullptr || curve->steps.empty()) return result.cases.front().places;
  const auto size = [](const LoadStep& step) { return std::abs(step.factor); };
  return std::ranges::max_element(curve->steps, {}, size)->places;
}

}  // namespace

std::string body_section(const Image& image, const Partition& partition, const Problem& problem,
                         const Result& result) {
  const Survey& survey = result.survey;
  const Staging staging = stage_body(problem, survey, partition.size);
  const MaterialMap map(problem.materials, problem.physics(), holds_floats(image));
  const auto look_of = [&](double value, Region region) {
    const VoxelKind kind = map.kind(value, region);
    return kind.is_void() ? Look{} : staging.looks[kind.material];
  };
  Vector3 edges{};
  for (int axis = 0; axis < 3; ++axis)
    edges[axis] = static_cast<double>(partition.size[axis]) * image.spacing[axis];
  const Camera camera = aim_camera(edges);
  const Miniature miniature = make_miniature(image, partition, look_of, staging.paint_count > 1);
  SeenSurface surface = cast_rays(miniature, camera, staging.open_corner);
  add_depth_cues(surface, camera);

  const std::string places = draw_places(loaded_places(result), edges, camera, surface);
  const std::string picture = fmt::format(
      "<svg class=body viewBox='0 0 {0} {1}' style='max-width:{0}px' role=img aria-label='The body in three "
      "dimensions'>{2}<image width={0} height={1} href='{3}'/>{4}{5}</svg>",
      camera.width, camera.height, box_edges(camera),
      png_data_url(painted(surface, camera, staging.paint_count)), axis_labels(camera, edges, image.unit),
      places);
  return section(
      "Body",
      fmt::format("The image, with its voxels' corners smoothed{}{}.{}{}",
                  miniature.size == partition.size ? "" : ", at a lower resolution",
                  survey.removed_voxels > 0 ? ", and with the loose pieces that were removed" : "",
                  staging.remark,
                  places.empty() ? ""
                  : problem.physics() == Physics::conduction
                      ? " Dots show where each condition acts, and are faint behind the body."
                      : " Dots show where each support or load acts, and are faint behind the "
                        "body. An arrow shows its force."),
      fmt::format("<div class=beside>{}{}</div>", picture, solids_table(problem, survey, staging)));
}

}  // namespace feconv::report
