// An image's place in the world, and a second image's place on the first.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "meshes/readers/format.hpp"
#include "meshes/readers/second_image.hpp"
#include "meshes/voxels/world.hpp"
#include "tests/meshes/support.hpp"

namespace feconv::image_tests {
namespace {

/// The axes of the specimen in files/turned/: a turn of 30 degrees about [1, 2, 2], by Rodrigues' formula.
Matrix3 specimen_direction() {
  const Vector3 n{1.0 / 3, 2.0 / 3, 2.0 / 3};
  const Matrix3 across{{{0, -n[2], n[1]}, {n[2], 0, -n[0]}, {-n[1], n[0], 0}}};
  const double cosine = std::sqrt(0.75);
  Matrix3 turn{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j)
      turn[i][j] = cosine * upright[i][j] + (1 - cosine) * n[i] * n[j] + across[i][j] / 2;
  }
  return turn;
}

/// Each voxel's value must be the specimen's at that point of the world.
void expect_specimen_in_place(const Image& image, const Vector3& to_lps_millimetres) {
  const std::vector<double> values = values_in(image);
  for (Index i = 0; i < product(image.size); ++i) {
    const Index3 at{i % image.size[0], i / image.size[0] % image.size[1],
                    i / (image.size[0] * image.size[1])};
    const Vector3 low = corner_in_world(image, at);
    const Vector3 high = corner_in_world(image, {at[0] + 1, at[1] + 1, at[2] + 1});
    Vector3 offset{-3, 2, -1};
    for (int k = 0; k < 3; ++k) offset[k] += to_lps_millimetres[k] * (low[k] + high[k]) / 2;
    Index3 index{};
    for (int k = 0; k < 3; ++k) {
      const double steps = from_world(specimen_direction(), offset)[k] / pattern_spacing[k];
      index[k] = std::lround(steps);
      ASSERT_NEAR(steps, static_cast<double>(index[k]), 1e-3);
    }
    ASSERT_EQ(values[i], pattern(index[0], index[1], index[2]));
  }
}

TEST(Geometry, EveryVoxelLiesWhereItsWriterPutIt) {
  const std::map<std::string, Vector3> worlds{
      {"sform.nii", {-1, -1, 1}}, {"qform.nii.gz", {-1, -1, 1}}, {"microns.nrrd", {-1e-3, -1e-3, 1e-3}},
      {"meta.mha", {1, 1, 1}},    {"cells.vti", {1, 1, 1}},      {"moved.am", {1, 1, 1}},
      {"dicom", {1, 1, 1}}};
  for (const auto& [name, to_lps] : worlds) {
    SCOPED_TRACE(name);
    MeshSource source{test_file("turned") / name};
    expect_specimen_in_place(load_image(source).image, to_lps);
    source.crop = Crop{{1, 1, 2}, {2, 2, 1}};
    expect_specimen_in_place(load_image(source).image, to_lps);
  }
}

TEST(Geometry, ResamplingKeepsIt) {
  const fs::path file = test_file("turned/microns.nrrd");
  const Image plain = load_image({file}).image;
  for (const MeshSource& source :
       {MeshSource{.file = file, .refine = 2}, MeshSource{.file = file, .coarsen = 2}}) {
    const Image image = load_image(source).image;
    EXPECT_EQ(std::tie(image.origin, image.direction, image.unit),
              std::tie(plain.origin, plain.direction, "um"));
  }
  const Image scaled = load_image({.file = file, .spacing = Vector3{0.025, 0.04, 0.02}}).image;
  expect_specimen_in_place(scaled, {-1, -1, 1});
  EXPECT_EQ(scaled.unit, "");
}

TEST(Geometry, TheUnitIsTheFiles) {
  for (const auto& [name, unit] : std::map<std::string, std::string>{{"placed/dicom", "mm"},
                                                                     {"placed/short.AIM", "mm"},
                                                                     {"placed/short.mrc", "angstrom"},
                                                                     {"placed/mha.mha", ""},
                                                                     {"spaced/units.tif", "mm"},
                                                                     {"spaced/nikon.vgi", "mm"},
                                                                     {"special/scan.ome.tif", "um"},
                                                                     {"turned/sform.nii", "mm"}}) {
    EXPECT_EQ(load_image({test_file(name)}).image.unit, unit) << name;
  }
}

TEST(Geometry, FibresTurnWithTheGrid) {
  const Image image = load_image({.file = test_file("turned/cells.vti"), .directions = {"axes"}}).image;
  // The file has the world's x everywhere. Its axes are the specimen's z, y and minus x.
  const Vector3 along_specimen = specimen_direction()[0];
  const std::vector<float>& fibres = image.directions.at("axes");
  EXPECT_THAT(to_world(image.orientation_frame, {fibres[3], fibres[4], fibres[5]}),
              Pointwise(DoubleNear(1e-6), Vector3{along_specimen[2], along_specimen[1], -along_specimen[0]}));
}

TEST(Geometry, AShearedGridIsRefusedInEveryFormat) {
  for (const char* ending : {"nii", "mha", "nrrd", "vti"}) {
    expect_refusal({.file = test_file(std::string("special/sheared.") + ending), .spacing = Vector3{1, 1, 1}},
                   {"sheared", "y and z meet at 78.69 degrees", "Resample"});
  }
  ScratchFolder folder;
  expect_refusal({patched(folder, "placed/short.mrc", 52, "\x42\xa0")}, {"sheared", "80 degrees"});
}

TEST(Geometry, ADefaultSpacingIsNotCreditedToTheFile) {
  ScratchFolder folder;
  for (const fs::path& file :
       {test_file("special/depth_only.dcm"), edited(folder, "placed/mha.mha", "ElementSpacing", "Comment"),
        edited(folder, "placed/nrrd.nrrd", "space directions", "# "),
        edited(folder, "placed/ascii.vti", "Spacing", "Note"),
        edited(folder, "placed/zip.am", "BoundingBox", "Note"),
        edited(folder, "special/scan.ome.tif", "PhysicalSize", "UnrelatedKey")}) {
    SCOPED_TRACE(file);
    const LoadedImage loaded = load_image({file});
    EXPECT_EQ(loaded.spacing_source, SpacingSource::none);
    EXPECT_EQ(loaded.image.spacing, (Vector3{1, 1, 1}));
    EXPECT_THAT(loaded.warnings, testing::ElementsAre(HasSubstr("no pixel spacing")));
    EXPECT_THAT(load_image({.file = file, .spacing = pattern_spacing}).warnings, testing::IsEmpty());
  }
  const LoadedImage flat = load_image({test_file("special/no_z.ome.tif")});
  EXPECT_EQ(flat.spacing_source, SpacingSource::partly_file);
  EXPECT_EQ(flat.image.spacing, (Vector3{0.02, 0.025, 0.02}));
  EXPECT_THAT(flat.warnings, testing::ElementsAre(HasSubstr("along z")));
}

std::vector<double> second_on_first(const fs::path& second, const fs::path& first) {
  return values_in(read_second_image({second}, read_image_file({first}, {}), Portion().memory).image);
}

TEST(SecondImage, IsPlacedWhateverItsFormatAndOrientation) {
  for (const char* first : {"turned/sform.nii", "turned/dicom", "turned/cells.vti"}) {
    const std::vector<double> expected = values_in(load_image({test_file(first)}).image);
    for (const fs::path& second : fs::directory_iterator(test_file("turned")))
      EXPECT_EQ(second_on_first(second, test_file(first)), expected) << second << " on " << first;
  }
}

/// A box of the pattern, with its axes permuted and flipped. It may reach beyond the pattern's size.
struct StoredBox {
  Crop box{{}, pattern_size};
  std::array<int, 3> axes{0, 1, 2};
  std::array<bool, 3> flipped{};
  double stretch = 1;
  double shift = 0;
  std::string space = "LPS";

  [[nodiscard]] Index3 place_of(const Index3& at) const {
    Index3 place = box.from;
    for (int k = 0; k < 3; ++k) place[axes[k]] += flipped[k] ? box.size[axes[k]] - 1 - at[k] : at[k];
    return place;
  }

  [[nodiscard]] std::string as_nrrd() const {
    const Index3 size{box.size[axes[0]], box.size[axes[1]], box.size[axes[2]]};
    std::string text = fmt::format(
        "NRRD0004\ntype: int\ndimension: 3\nsizes: {}\nencoding: text\nspace: {}\nspace directions:",
        fmt::join(size, " "), space);
    Vector3 origin{};
    for (int k = 0; k < 3; ++k) {
      Vector3 step{};
      step[axes[k]] = (flipped[k] ? -stretch : stretch) * pattern_spacing[axes[k]];
      text += fmt::format(" ({})", fmt::join(step, ","));
      origin[k] = (static_cast<double>(place_of({})[k]) + shift) * pattern_spacing[k];
    }
    const Image image = image_from(size, [&](Index x, Index y, Index z) {
      return std::apply(pattern, place_of({x, y, z}));
    });
    return fmt::format("{}\nspace origin: ({})\n\n{}\n", text, fmt::join(origin, ","),
                       fmt::join(values_in(image), " "));
  }
};

TEST(SecondImage, MayBeFlippedPermutedShiftedAndCropped) {
  ScratchFolder folder;
  const fs::path first = folder.write("first.nrrd", StoredBox().as_nrrd());
  std::mt19937 random(15);
  for (int trial = 0; trial < 60; ++trial) {
    StoredBox stored;
    std::ranges::shuffle(stored.axes, random);
    for (int k = 0; k < 3; ++k) {
      stored.flipped[k] = random() % 2 == 0;
      stored.box.from[k] = static_cast<Index>(random() % 3) - 1;
      stored.box.size[k] += static_cast<Index>(random() % 4) - 1;
    }
    const fs::path second = folder.write("second.nrrd", stored.as_nrrd());
    const Image expected = image_from(pattern_size, [&](Index x, Index y, Index z) {
      const auto covers = [&](int k, Index at) {
        return Slab{0, stored.box.size[k]}.holds(at - stored.box.from[k]);
      };
      return covers(0, x) && covers(1, y) && covers(2, z) ? pattern(x, y, z) : 0;
    });
    ASSERT_EQ(second_on_first(second, first), values_in(expected)) << trial;
    // As on a rank that has only some layers.
    const ImagePart slab = read_image_file({first}, {[](const Index3&) { return Slab{3, 5}; }});
    ASSERT_EQ(values_in(read_second_image({second}, slab, Portion().memory).image),
              values_in(crop_image(expected, {{0, 0, 3}, {17, 3, 2}})))
        << trial;
  }
}

TEST(SecondImage, IsRefusedOffTheGrid) {
  ScratchFolder folder;
  const fs::path first = folder.write("first.nrrd", StoredBox().as_nrrd());
  const auto with_mask = [&](const StoredBox& mask) {
    return MeshSource{.file = first, .mask = folder.write("mask.nrrd", mask.as_nrrd())};
  };
  for (const StoredBox& mask : {StoredBox{.shift = 0.5}, StoredBox{.stretch = 2}, StoredBox{.stretch = 1.02}})
    expect_refusal(with_mask(mask), {"mesh.mask", "mask.nrrd", "do not coincide", "Resample"});
  for (const StoredBox& mask : {StoredBox{.shift = 20}, StoredBox{.space = "RAS"}})
    expect_refusal(with_mask(mask), {"lies elsewhere", "0.02 x 0.025 x 0.04", "in LPS"});
  expect_refusal({.file = first, .mask = test_file("turned/meta.mha")}, {"do not coincide", "x along"});
  expect_refusal({.file = first, .mask = test_file("special/xyz.npy")}, {"5 x 3 x 17", "17 x 3 x 5"});
}

TEST(SecondImage, MatchesWhereAConverterCopiedTheNumbers) {
  const std::vector<double> expected = values_in(image_from(pattern_size, pattern));
  EXPECT_EQ(second_on_first(test_file("placed/float.nii.gz"), test_file("placed/mha.mha")), expected);
  // ITK takes an AIM's position for the first voxel's centre.
  ScratchFolder folder;
  EXPECT_EQ(second_on_first(edited(folder, "placed/ascii.vti", R"(Origin="0.02 -0.05 0.12")",
                                   R"(Origin="0.03 -0.0375 0.14")"),
                            test_file("placed/mha.mha")),
            expected);
}

TEST(SecondImage, WithoutAGeometryMatchesByIndex) {
  const std::vector<double> expected = values_in(image_from(pattern_size, pattern));
  EXPECT_EQ(second_on_first(test_file("plain/u1.npy"), test_file("turned/qform.nii.gz")), expected);
  EXPECT_EQ(second_on_first(test_file("placed/dicom"), test_file("special/rounded.tif")), expected);
}

TEST(SecondImage, MayShareItsFile) {
  const fs::path file = test_file("special/two.ome.tif");
  expect_refusal({.file = file, .dataset = "labels", .mask = file}, {"bits, labels", "mesh.mask_dataset"});
  const Image image =
      load_image({.file = file, .dataset = "labels", .mask = file, .mask_dataset = "bits"}).image;
  for (Index x = 0; x < 17; ++x) EXPECT_EQ(image.mask.at(x) != 0, x % 3 == 0);
}

}  // namespace
}  // namespace feconv::image_tests
