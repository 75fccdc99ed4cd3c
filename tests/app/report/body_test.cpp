// The picture of the body, against shapes whose surfaces are known.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "app/report/ray_casting.hpp"
#include "app/report/sections.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv::report {
namespace {

Look solid_unless_zero(double value, Region /*region*/) {
  return value == 0 ? Look{} : Look{.top_layer = Look::everywhere};
}

/// A ball about the origin of a box with edges of 2, with its cut voxels.
Image ball_image(const Index3& size, double radius) {
  constexpr int samples = 6;
  Image image{.size = size, .partial = true};
  for (int axis = 0; axis < 3; ++axis) image.spacing[axis] = 2.0 / static_cast<double>(size[axis]);
  std::vector<std::uint8_t> labels(product(size));
  for (Index voxel = 0; voxel < product(size); ++voxel) {
    const auto square = [&](int axis, Index index, int sample) {
      const double position =
          (static_cast<double>(index) + (sample + 0.5) / samples) * image.spacing[axis] - 1;
      return position * position;
    };
    float share = 0;
    for (int k = 0; k < samples * samples * samples; ++k) {
      const double distance = square(0, voxel % size[0], k % samples) +
                              square(1, voxel / size[0] % size[1], k / samples % samples) +
                              square(2, voxel / size[0] / size[1], k / samples / samples);
      if (distance < radius * radius) ++share;
    }
    share /= samples * samples * samples;
    labels[voxel] = share >= 0.5F ? 1 : 0;
    if (share > 0 && share < 1) image.cuts.push_back({voxel, std::max(share, 1 - share), 1 - labels[voxel]});
  }
  image.values = labels;
  return image;
}

TEST(BodyPicture, DrawsABallOfUnequalVoxelsRoundAndSmooth) {
  const Image image = ball_image({20, 24, 32}, 0.8);
  const Camera camera = aim_camera({2, 2, 2});
  const SeenSurface seen =
      cast_rays(make_miniature(image, {image.size}, solid_unless_zero, false), camera, false);
  const double half = camera.box[0] / 2;
  const double voxel = camera.box[0] / 20;
  double worst = 0;
  Index strays = 0;
  for (Index pixel = 0; pixel < camera.width * camera.height; ++pixel) {
    const auto [row, column] = std::div(pixel, camera.width);
    const Vector3 start = camera.point_at(static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5);
    const double off_centre = std::hypot(static_cast<double>(column) - camera.column_of({half, half, half}),
                                         static_cast<double>(row) - camera.row_of({half, half, half}));
    if (seen.depths[pixel] == SeenSurface::nothing) {
      if (off_centre < 0.8 * half - 0.2 * voxel) ++strays;
      continue;
    }
    const auto from_centre = [&](int axis) {
      return start[axis] + seen.depths[pixel] * camera.forward[axis] - half;
    };
    worst =
        std::max(worst, std::abs(std::hypot(from_centre(0), from_centre(1), from_centre(2)) - 0.8 * half));
  }
  EXPECT_EQ(strays, 0);
  // Whole voxels would be off by half a voxel.
  EXPECT_LT(worst, 0.2 * voxel);
}

// The image is large enough for rays to leap by blocks of several voxels.
TEST(BodyPicture, ShowsEachLoneVoxelWhereItIsUnlessMasked) {
  const Index3 size{150, 120, 100};
  const std::vector<Index3> lone{{0, 0, 0}, {149, 3, 7}, {64, 64, 64}, {31, 119, 99}, {95, 40, 16}};
  std::vector<float> values(product(size));
  for (const Index3& at : lone) values[flat_index(at, size)] = 1;
  Image image{.size = size, .values = values, .mask = std::vector<std::uint8_t>(values.size(), 1)};
  image.mask[flat_index(lone.back(), size)] = 0;
  const Camera camera = aim_camera({150, 120, 100});
  const SeenSurface seen = cast_rays(make_miniature(image, {size}, solid_unless_zero, false), camera, false);
  for (const Index3& at : lone) {
    Vector3 centre{};
    for (int axis = 0; axis < 3; ++axis)
      centre[axis] = (static_cast<double>(at[axis]) + 0.5) * camera.box[0] / 150;
    const Index pixel = static_cast<Index>(camera.column_of(centre)) +
                        camera.width * static_cast<Index>(camera.row_of(centre));
    EXPECT_EQ(seen.depths[pixel] != SeenSurface::nothing, at != lone.back()) << at[0];
  }
}

TEST(BodyPicture, HasRightHandedAxesWithZUpwards) {
  const Camera camera = aim_camera({1, 1, 1});
  const auto [x, y, z] = camera.forward;
  EXPECT_LT(camera.row_of({0, 0, 1}), camera.row_of({}));
  // On a page, right x down points into it.
  EXPECT_NEAR(camera.right[1] * camera.down[2] - camera.right[2] * camera.down[1], x, 1e-12);
  EXPECT_NEAR(camera.right[2] * camera.down[0] - camera.right[0] * camera.down[2], y, 1e-12);
  EXPECT_NEAR(camera.right[0] * camera.down[1] - camera.right[1] * camera.down[0], z, 1e-12);
}

std::string section_of(const Image& slab, const Partition& partition, const std::vector<double>& fractions) {
  const Problem problem{.materials = {{.name = "pore", .labels = {0}},
                                      {.name = "<resin>", .labels = {1}, .stiffness = Matrix6{}},
                                      {.name = "glass", .labels = {2}, .stiffness = Matrix6{}}}};
  return body_section(slab, partition, problem, {.survey = {.volume_fractions = fractions}});
}

TEST(BodyPicture, OpensOnlyDenseBodies) {
  using testing::HasSubstr;
  const Image image{.size = {8, 8, 8}, .values = std::vector<std::uint8_t>(512, 1)};
  const auto shown = [&](const std::vector<double>& fractions) {
    return section_of(image, {image.size}, fractions);
  };
  EXPECT_THAT(shown({0, 0.8, 0.2}), HasSubstr("<b>&#60;resin&#62;</b> is left out of the upper half"));
  EXPECT_THAT(shown({0.2, 0.8, 0}), HasSubstr("corner is cut away"));
  EXPECT_THAT(shown({0.7, 0.2, 0.1}), HasSubstr("smoothed.</p>"));
  EXPECT_THAT(shown({0, 1, 0}), HasSubstr("smoothed.</p>"));
}

// It is so long that some slabs have voxels that are not sampled.
TEST(BodyPicture, IsTheSameOnAnyNumberOfRanks) {
  const Index3 size{40, 30, 610};
  const auto slab_image = [&](const Slab& slab) {
    std::mt19937 random(1);
    const Index layer = size[0] * size[1];
    random.discard(slab.begin * layer);
    Image image{.size = {size[0], size[1], slab.layers()}};
    std::vector<std::uint8_t> labels(product(image.size));
    for (Index voxel = 0; voxel < std::ssize(labels); ++voxel) {
      const auto draw = random();
      labels[voxel] = draw % 3;
      if (draw % 7 == 0) image.cuts.push_back({voxel, 0.6F, (labels[voxel] + 1) % 3});
    }
    image.values = labels;
    return image;
  };
  const std::vector fractions{0.3, 0.4, 0.3};
  const std::string alone = section_of(slab_image({0, size[2]}), {size}, fractions);
  EXPECT_THAT(alone, testing::HasSubstr("at a lower resolution"));
  on_ranks(3, [&](const Communicator& ranks) {
    const Partition partition{size, ranks.cut_at({0, 1, 377, size[2]})};
    EXPECT_TRUE(section_of(slab_image(partition.slab()), partition, fractions) == alone);
  });
}

}  // namespace
}  // namespace feconv::report
