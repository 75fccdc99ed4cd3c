// The steps from a scan to a model, against closed forms. tests/python holds them against SciPy too.
#include <cmath>
#include <numbers>
#include <random>

#include "meshes/connectivity/node_runs.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/world.hpp"
#include "tests/meshes/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv::image_tests {
namespace {

/// Unmasked voxels above 0 are solid, and so are the caps.
ValueMeanings positive_is_solid() {
  return {.find_solid = [](const Image& image) {
    std::vector<std::uint8_t> solid;
    for (const double value : values_in(image)) {
      const std::size_t voxel = solid.size();
      solid.push_back(value > 0 && (image.mask.empty() || image.mask[voxel] != 0) ? 1 : 0);
    }
    return solid;
  }};
}

Vector3 centre_in_world(const Image& image, Index voxel) {
  const Index3 at = point_at(voxel, image.size);
  return point_in_world(image, {static_cast<double>(at[0]) + 0.5, static_cast<double>(at[1]) + 0.5,
                                static_cast<double>(at[2]) + 0.5});
}

std::string raw_bytes(const Image& image) {
  VoxelValues values = image.values;
  const std::span<std::byte> bytes = bytes_of(values);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

TEST(Calibration, ComesFromTheLogOfAnAim) {
  const fs::path file = "configs/scans/old_grey.aim";
  const std::vector<double> stored = values_in(load_image({.file = file}).image);
  const LoadedImage loaded = load_image({.file = file, .calibrate = FileCalibration{}});
  EXPECT_EQ(loaded.record.calibration.value_or(Calibration{}).unit, "mg HA/cm3");
  const std::vector<double> densities = values_in(loaded.image);
  for (std::size_t k = 0; k < stored.size(); k += 997)
    EXPECT_NEAR(densities[k], stored[k] / 8192 * 1600 - 390, 1e-4);
  // A mask has its scan's log, but no attenuation.
  expect_refusal({.file = "configs/scans/old_cort.aim", .calibrate = FileCalibration{}},
                 {"no calibration of its own"});
  expect_refusal({.file = test_file("placed/nrrd.nrrd"), .calibrate = FileCalibration{}},
                 {"[slope, intercept]"});
}

TEST(Calibration, ComesFromTheFurtherBlocksOfAnIsq) {
  const std::string plain = bytes_in(test_file("special/scan.isq"));
  std::string bytes =
      plain.substr(0, 512) + std::string(2048, '\0') + plain.substr(plain.size() - 2 * product(pattern_size));
  const auto put = [&](std::size_t at, std::string_view part) { bytes.replace(at, part.size(), part); };
  put(88, {"\0\x10\0\0", 4});  // The scaling is 4096.
  put(508, {"\4\0\0\0", 4});
  put(512 + 8, "MultiHeader     ");
  put(1024 + 8, {"Calibration     \2\0\0\0", 20});
  // 512 and -192, as VAX doubles.
  put(1536 + 648, {"mg HA/ccm       \xa0\x40\0\0\0\0\0\0\x88\xc0\0\0\0\0\0\0", 32});
  ScratchFolder folder;
  const LoadedImage loaded =
      load_image({.file = folder.write("a.isq", bytes), .calibrate = FileCalibration{}});
  EXPECT_EQ(loaded.record.calibration.value_or(Calibration{}).scaling, (Scaling{0.125, -192}));
}

TEST(Smoothing, IsTheSumOverItsSupportWithTheEdgesRepeated) {
  const Smoothing smoothing{{0.8, 1.5, 2}, {1, 4, 3}};
  const std::vector<double> found = values_in(
      prepare_image(image_from(pattern_size, pattern, VoxelType::int16), {.smooth = smoothing}).image);
  const Image expected = image_from(pattern_size, [&](Index x, Index y, Index z) {
    double sum = 0;
    double weights = 0;
    for (Index k = 0; k < Index{3} * 9 * 7; ++k) {
      const Index3 step{k % 3 - 1, k / 3 % 9 - 4, k / 27 - 3};
      double exponent = 0;
      for (int a = 0; a < 3; ++a)
        exponent -= std::pow(static_cast<double>(step[a]) / smoothing.sigma[a], 2) / 2;
      weights += std::exp(exponent);
      sum += std::exp(exponent) * pattern(std::clamp<Index>(x + step[0], 0, 16),
                                          std::clamp<Index>(y + step[1], 0, 2),
                                          std::clamp<Index>(z + step[2], 0, 4));
    }
    return sum / weights;
  });
  EXPECT_THAT(found, Pointwise(DoubleNear(1e-5), values_in(expected)));
}

TEST(Regrid, ALinearFieldStaysWhereItWasInTheWorld) {
  Image image = image_from({20, 16, 12}, [](Index, Index, Index) { return 0; });
  image.spacing = {0.5, 0.7, 1.1};
  image.origin = {3, -2, 7};
  image.direction = rotation_about(1, 20);
  const auto field = [](const Vector3& at) { return 2 * at[0] - 3 * at[1] + 5 * at[2]; };
  for (Index voxel = 0; voxel < product(image.size); ++voxel)
    store_row(std::array{field(centre_in_world(image, voxel))}, image.values, voxel);
  for (const double edge : {0.3, 1.0}) {
    const Image turned =
        prepare_image(image, {.rotation = matrix_product(rotation_about(2, 25), rotation_about(0, -40)),
                              .resample = Vector3{edge, edge, edge}})
            .image;
    const std::vector<double> values = values_in(turned);
    Index checked = 0;
    for (Index voxel = 0; voxel < product(turned.size); ++voxel) {
      Vector3 in_old = centre_in_world(turned, voxel);
      for (int i = 0; i < 3; ++i) in_old[i] -= image.origin[i];
      in_old = from_world(image.direction, in_old);
      const double depth =
          std::min({in_old[0], in_old[1], in_old[2], 10 - in_old[0], 11.2 - in_old[1], 13.2 - in_old[2]});
      ASSERT_EQ(turned.mask[voxel] != 0, depth > 0);
      if (depth < 1.2) continue;
      ASSERT_NEAR(values[voxel], field(centre_in_world(turned, voxel)), 1e-9);
      ++checked;
    }
    EXPECT_GT(checked, 500);
    const auto inside = static_cast<double>(std::ranges::count(turned.mask, 1));
    EXPECT_NEAR(inside * std::pow(edge, 3) / (10 * 11.2 * 13.2), 1, 0.01);
  }
}

TEST(Regrid, AQuarterTurnMovesVoxelsByTheRightHand) {
  Image image = image_from(pattern_size, pattern, VoxelType::uint8);
  image.spacing = pattern_spacing;
  const Image turned =
      prepare_image(image, {.rotation = matrix_product(rotation_about(2, 60), rotation_about(2, 30))}).image;
  expect_same_voxels(turned,
                     image_from({3, 17, 5}, [](Index x, Index y, Index z) { return pattern(y, 2 - x, z); }));
  EXPECT_EQ(turned.spacing, (Vector3{0.025, 0.02, 0.04}));
  EXPECT_EQ(type_of(turned.values), VoxelType::uint8);
  EXPECT_TRUE(turned.mask.empty());
  EXPECT_EQ(to_world(turned.orientation_frame, {1, 0, 0}), (Vector3{0, 1, 0}));
}

TEST(Regrid, GreyValuesAreAveragedAndLabelsAreNot) {
  const Image grey = image_from({4, 2, 2}, [](Index x, Index y, Index z) { return x + 10 * y + 100 * z; });
  MeshSource source{.resample = Vector3{2, 2, 2}, .meanings = {.graded = true}};
  EXPECT_THAT(values_in(prepare_image(grey, source).image), Pointwise(DoubleNear(1e-12), {55.5, 57.5}));
  // The one is left out of its block's mean, and the other lies at its block's centre.
  source.meanings.labels = {0, 113};
  EXPECT_THAT(values_in(prepare_image(grey, source).image), Pointwise(DoubleNear(1e-12), {444.0 / 7, 113.0}));

  const Image labels =
      image_from({9, 9, 9}, [](Index x, Index y, Index z) { return (x + y + z) % 3 == 0 ? 0 : 2; });
  const LoadedImage turned =
      prepare_image(labels, {.rotation = rotation_about(0, 30), .resample = Vector3{0.7, 0.7, 0.7}});
  EXPECT_THAT(values_in(turned.image), testing::Each(testing::AnyOf(0, 2)));
  EXPECT_EQ(turned.record.interpolation, Interpolation::nearest);
}

TEST(CropToSolid, KeepsTheSolidInItsPlace) {
  Image image = image_from({9, 8, 7}, [](Index x, Index y, Index z) {
    return (x == 2 && y == 6 && z == 3) || (x == 5 && y == 1 && z == 4);
  });
  image.spacing = {1, 2, 3};
  const Image cropped = prepare_image(image, {.crop_to_solid = true, .meanings = positive_is_solid()}).image;
  EXPECT_EQ(cropped.size, (Index3{4, 6, 2}));
  EXPECT_EQ(cropped.origin, (Vector3{2, 2, 9}));
  EXPECT_THAT(values_in(cropped), testing::Contains(1).Times(2));
}

/// A layer a line, from the top down: # is solid, and o a cap.
std::string side_view(const Image& image, int axis) {
  const std::vector<double> values = values_in(image);
  std::string view;
  for (Index3 at{}; at[axis] < image.size[axis]; ++at[axis]) {
    std::string line;
    const int across = (axis + 1) % 3;
    for (at[across] = 0; at[across] < image.size[across]; ++at[across]) {
      const Index voxel = flat_index(at, image.size);
      const char solid = image.regions[voxel] == cap_region ? 'o' : '#';
      line += image.mask[voxel] != 0 && (solid == 'o' || values[voxel] > 0) ? solid : '.';
    }
    view.insert(0, line + "\n");
  }
  return view;
}

TEST(EndCaps, FillEachEndToTheirDepthAlongAnyAxis) {
  const std::array<std::string_view, 9> rows{".......", "..#....", ".##.#..", ".##.#..", ".##.##.",
                                             ".#####.", ".#.###.", ".####..", "......."};
  for (int axis = 0; axis < 3; ++axis) {
    Index3 size{1, 1, 1};
    size[axis] = 9;
    size[(axis + 1) % 3] = 7;
    Image image = image_from(size, [&](Index x, Index y, Index z) {
      const Index3 at{x, y, z};
      return rows[8 - at[axis]][at[(axis + 1) % 3]] == '#';
    });
    image.spacing = {0.5, 0.5, 0.5};
    const Image capped =
        prepare_image(image, {.caps = Caps{axis, {0.5, 1.1}, {0.5, 1}}, .meanings = positive_is_solid()})
            .image;
    EXPECT_EQ(side_view(capped, axis),
              ".oooo..\n.oooo..\n.o#oo..\n.##o#..\n.##.#..\n.##.##.\n.#####.\n.#.###.\n.####o.\n.ooooo.\n");
    EXPECT_EQ(capped.origin, Vector3{});
  }
}

TEST(EndCaps, AreNotMovedOrWidenedBySpecks) {
  const auto in_bar = [](Index x, Index y, Index z) {
    return x >= 3 && x < 6 && y >= 3 && y < 6 && z >= 4 && z < 12;
  };
  const auto in_speck = [](Index x, Index y, Index z) { return x % 8 == 0 && y % 8 == 0 && z % 5 == 0; };
  const Image noisy =
      image_from({9, 9, 16}, [&](Index x, Index y, Index z) { return in_bar(x, y, z) || in_speck(x, y, z); });
  const Image capped =
      prepare_image(noisy, {.caps = Caps{2, {2, 2}, {2, 2}}, .meanings = positive_is_solid()}).image;
  EXPECT_EQ(capped.size, (Index3{9, 9, 12}));
  EXPECT_EQ(std::ranges::count(capped.regions, cap_region), 3 * 3 * 4);
}

TEST(EndCaps, AreRefusedWhereTheyWouldMeetAndWarnOfAPoorContact) {
  const Image spike =
      image_from({6, 6, 9}, [](Index x, Index y, Index z) { return z < 6 || (x == 2 && y == 2); });
  MeshSource source{.caps = Caps{2, {1, 1}, {1, 1}}, .meanings = positive_is_solid()};
  EXPECT_THAT(prepare_image(spike, source).warnings, testing::ElementsAre(HasSubstr("touches only 4.1 %")));
  source.caps = Caps{2, {1, 1}, {3, 3}};
  EXPECT_THAT(prepare_image(spike, source).warnings, testing::IsEmpty());
  source.caps = Caps{2, {1, 1}, {4, 5}};
  EXPECT_THROW(prepare_image(spike, source), InputError);
}

TEST(Regions, ComeFromLabelsOrFromMasks) {
  ScratchFolder folder;
  MeshSource source{.file = folder.write("a.raw", "abcd"), .size = Index3{4, 1, 1}};
  source.region_masks = {folder.write("1.raw", {"\0\7\7\7", 4}), folder.write("2.raw", {"\0\0\0\1", 4})};
  EXPECT_THAT(load_image(source).image.regions, testing::ElementsAre(0, 1, 1, 2));
  source.regions = std::exchange(source.region_masks, {}).front();
  EXPECT_THAT(load_image(source).image.regions, testing::ElementsAre(0, 7, 7, 7));
  expect_refusal({.file = test_file("plain/u1.npy"), .regions = test_file("signed/i8.npy")},
                 {"mesh.regions", "no whole numbers from 0 to 32767"});
}

/// Some of the steps, chosen at random.
MeshSource random_steps(std::mt19937& random) {
  const auto chance = [&] { return random() % 2 == 0; };
  const auto axis = [&] { return static_cast<int>(random() % 3); };
  MeshSource source{.crop_to_solid = chance(), .meanings = positive_is_solid()};
  if (chance()) source.calibrate = Scaling{2, -1};
  if (chance()) source.smooth = Smoothing{{1, 1, 1}, {1, 2, 3}};
  if (!source.crop_to_solid && chance()) source.crop = Crop{{1, 0, 2}, {9, 10, 11}};
  if (chance())
    source.rotation = matrix_product(rotation_about(axis(), 37), rotation_about(axis(), chance() ? 90 : 0));
  const auto scale = random() % 5;
  if (scale < 2) source.resample = Vector3{1.3, 0.6, scale == 0 ? 0.45 : 2.2};
  source.refine = scale == 2 ? 2 : 1;
  source.coarsen = scale == 3 ? 2 : 1;
  if (chance()) source.caps = Caps{axis(), {2, 3}, {1, 2}};
  return source;
}

TEST(ImageSteps, GiveTheSameBitsOnAnyNumberOfRanks) {
  std::mt19937 random(19);
  ScratchFolder folder;
  const Index3 size{11, 10, 14};
  const auto blob = [&](Index x, Index y, Index z) {
    return x > 0 && z > 1 && z < 13 ? random() % 200 * (y < 9 ? 1 : 0) : 0;
  };
  const fs::path file = folder.write("a.raw", raw_bytes(image_from(size, blob, VoxelType::uint8)));
  const fs::path regions = folder.write(
      "r.raw", raw_bytes(image_from(
                   size, [](Index x, Index, Index z) { return (x + z) / 6; }, VoxelType::uint8)));
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    MeshSource source = random_steps(random);
    source.file = file;
    source.size = size;
    if (trial % 2 == 0) source.regions = regions;
    const LoadedImage whole = load_image(source);
    on_ranks(2 + trial % 3, [&](const Communicator& ranks) {
      const LoadedImage own = load_image(source, ranks);
      ImageSlab expected{whole.image, whole.image.size, {0, whole.image.size[2]}};
      take_layers(expected, own.partition.slab(), {});
      EXPECT_EQ(own.partition.size, whole.image.size);
      EXPECT_TRUE(own.image.values == expected.image.values && own.image.mask == expected.image.mask &&
                  own.image.regions == expected.image.regions);
      EXPECT_EQ(std::tie(own.image.origin, own.image.direction, own.warnings),
                std::tie(whole.image.origin, whole.image.direction, whole.warnings));
    });
  }
}

}  // namespace
}  // namespace feconv::image_tests
