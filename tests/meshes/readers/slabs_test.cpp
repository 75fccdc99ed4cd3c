// The slabs that several ranks load are those of the image that one rank does.
#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/distributed/sample_sort.hpp"
#include "meshes/readers/format.hpp"
#include "tests/meshes/ranks_in_turn.hpp"
#include "tests/meshes/support.hpp"

namespace feconv::image_tests {
namespace {

/// As bytes, so that a NaN equals itself.
template <class T>
std::string_view layers_in(const std::vector<T>& array, const Index3& size, const Slab& slab) {
  const std::size_t layer = array.size() * sizeof(T) / size[2];
  return {reinterpret_cast<const char*>(array.data()) + slab.begin * layer, slab.layers() * layer};
}

void expect_slab_of(const Image& whole, const Image& own, const Slab& slab) {
  ASSERT_EQ(own.size, slab_size(whole.size, slab));
  ASSERT_EQ(name_of(type_of(own.values)), name_of(type_of(whole.values)));
  EXPECT_EQ(own.spacing, whole.spacing);
  EXPECT_EQ(own.origin, whole.origin);
  EXPECT_EQ(own.direction, whole.direction);
  const auto same = [&](const auto& all, const auto& some) {
    return layers_in(all, whole.size, slab) == layers_in(some, own.size, {0, own.size[2]});
  };
  EXPECT_TRUE(
      std::visit([&]<class Values>(const Values& all) { return same(all, std::get<Values>(own.values)); },
                 whole.values));
  EXPECT_TRUE(same(whole.mask, own.mask));
  for (const auto& [name, directions] : whole.directions)
    EXPECT_TRUE(same(directions, own.directions.at(name)));
  EXPECT_EQ(own.partial, whole.partial);
  const auto cuts_of = [](const Image& image, Index first, Index count) {
    std::vector<std::tuple<Index, float, std::int32_t, std::array<float, 3>>> cuts;
    for (const auto& [voxel, share, other, normal] : image.cuts) {
      if (voxel >= first && voxel < first + count) cuts.emplace_back(voxel - first, share, other, normal);
    }
    return cuts;
  };
  EXPECT_EQ(cuts_of(own, 0, product(whole.size)),
            cuts_of(whole, slab.begin * whole.size[0] * whole.size[1], product(own.size)));
}

void expect_same_on_ranks(const MeshSource& source, std::initializer_list<int> counts = {2, 3, 4}) {
  const LoadedImage whole = load_image(source);
  for (const int count : counts) {
    SCOPED_TRACE(fmt::format("{} ranks", count));
    std::vector<LoadedImage> slabs(count);
    const auto load = [&](const Communicator& ranks) { slabs[ranks.rank()] = load_image(source, ranks); };
    const std::string too_many = fmt::format("{} ranks are too many", count);
    if (count > whole.image.size[2]) {
      EXPECT_THAT(on_ranks_in_turn(count, load), testing::Each(HasSubstr(too_many)));
      continue;
    }
    ASSERT_THAT(on_ranks_in_turn(count, load), testing::Each(""));
    for (const LoadedImage& own : slabs) {
      ASSERT_EQ(own.partition.size, whole.image.size);
      EXPECT_EQ(own.spacing_source, whole.spacing_source);
      EXPECT_EQ(own.warnings, whole.warnings);
      expect_slab_of(whole.image, own.image, own.partition.slab());
    }
  }
}

void expect_same_refusal_on_ranks(const MeshSource& source, int count) {
  const std::string message = refusal(source);
  const auto failures =
      on_ranks_in_turn(count, [&](const Communicator& ranks) { load_image(source, ranks); });
  EXPECT_THAT(failures, testing::Contains(message));
  EXPECT_THAT(failures, testing::Each(testing::AnyOf(message, another_failed)));
}

template <class T>
MeshSource raw_source(ScratchFolder& folder, const fs::path& name, const Index3& size, VoxelType type,
                      const std::function<double(Index, Index, Index)>& value) {
  std::vector<T> stored;
  for (const double number : values_in(image_from(size, value))) stored.push_back(static_cast<T>(number));
  return {.file = folder.write(name, layers_in(stored, size, {0, size[2]})), .size = size, .dtype = type};
}

TEST(Slabs, OfEveryFile) {
  int read = 0;
  for (const fs::path& kind : fs::directory_iterator(test_file(""))) {
    for (const fs::path& file : fs::directory_iterator(kind)) {
      SCOPED_TRACE(file);
      MeshSource source{file};
      if (file.stem() == "several") source = {.file = file, .dataset = "labels", .directions = {"axes"}};
      if (file.stem().string().starts_with("layers") || file.stem() == "two.ome") source.dataset = "labels";
      if (file.stem() == "two_members.raw") source.size = pattern_size;
      if (refusal(source) == "accepted") {
        expect_same_on_ranks(source, {3});
        // A reader process takes a moment to start.
        if (!format_of(source).isolated) expect_same_on_ranks(source, {2, 4});
        ++read;
      } else if (file.filename() != "colour.png") {  // One slice, which is refused for that too.
        expect_same_refusal_on_ranks(source, 2);
      }
    }
  }
  EXPECT_GT(read, 75);
}

TEST(Slabs, OfAMaskInAnotherOrientation) {
  expect_same_on_ranks({.file = test_file("turned/qform.nii.gz"), .mask = test_file("turned/sform.nii")});
}

TEST(Slabs, OfArraysWithZFastest) {
  expect_same_on_ranks({.file = test_file("special/xyz.npy"), .order = AxisOrder::xyz});
  expect_same_on_ranks({.file = test_file("plain/nested.h5"), .order = AxisOrder::xyz});
  expect_same_on_ranks(
      {.file = test_file("special/two_members.raw.gz"), .size = Index3{5, 3, 17}, .order = AxisOrder::xyz});
  expect_same_on_ranks({.file = test_file("special/several.h5"),
                        .dataset = "labels",
                        .order = AxisOrder::xyz,
                        .directions = {"axes"}});
}

TEST(Slabs, OfNrrdWhereverItsVoxelsStart) {
  ScratchFolder folder;
  std::string voxels;
  for (const double value : values_in(image_from(pattern_size, pattern)))
    voxels.append({'\0', static_cast<char>(value)});
  for (const char* skip : {"\n", "line skip: 1\nbyte skip: 3\n\na line\nabc", "byte skip: -1\n\nany bytes"}) {
    const std::string header =
        "NRRD0004\ntype: uint16\ndimension: 3\nsizes: 17 3 5\nendian: big\nencoding: raw\n";
    const MeshSource source{folder.write("scan.nrrd", fmt::format("{}{}{}", header, skip, voxels))};
    expect_same_voxels(load_image(source).image, image_from(pattern_size, pattern));
    expect_same_on_ranks(source, {2});
  }
}

TEST(Slabs, OfBitsInVtk) {
  ScratchFolder folder;
  const MeshSource source{folder.write("bits.vti", R"(<VTKFile type="ImageData" byte_order="LittleEndian">
<ImageData WholeExtent="0 3 0 1 0 4"><Piece Extent="0 3 0 1 0 4"><CellData>
<DataArray type="Bit" Name="data" format="appended" offset="0"/>
</CellData></Piece></ImageData><AppendedData encoding="base64">_AgAAAJ0Q</AppendedData></VTKFile>)")};
  EXPECT_THAT(values_in(load_image(source).image), testing::ElementsAre(1, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1));
  expect_same_on_ranks(source, {4});
}

TEST(Slabs, OfEveryGenerator) {
  for (const auto& [name, shape] : shape_names) {
    SCOPED_TRACE(name);
    expect_same_on_ranks({.generate = Generator{shape, {12, 9, 11}}}, {4});
    expect_same_on_ranks({.generate = Generator{shape, {12, 9, 11}}, .voxels = Voxels::whole}, {3});
  }
  const Generator sphere{Shape::sphere, {12, 9, 11}};
  expect_same_on_ranks({.generate = sphere, .crop = Crop{{1, 2, 3}, {8, 6, 5}}, .refine = 3});
  expect_same_on_ranks({.generate = sphere, .crop = Crop{{1, 2, 1}, {8, 6, 9}}, .coarsen = 2});
  for (const int axis : {0, 1, 2}) {
    expect_same_on_ranks({.generate = Generator{.shape = Shape::fibres,
                                                .size = {19, 14, 23},
                                                .axis = axis,
                                                .cells = {1, 1, 2},
                                                .count = 5,
                                                .seed = 3}});
  }
}

TEST(Slabs, OfMaskedCroppedRefinedAndCoarsenedImages) {
  MeshSource source{.file = test_file("special/several.vti"),
                    .dataset = "labels",
                    .spacing = Vector3{1, 2, 3},
                    .mask = test_file("binary/cubes.aim"),
                    .coarsen = 2,
                    .directions = {"axes"}};
  expect_same_on_ranks(source, {2, 3});
  source.crop = Crop{{1, 0, 1}, {9, 2, 4}};
  expect_same_on_ranks(source, {2});
  source.coarsen = 1;
  expect_same_on_ranks(source, {3});
  source.refine = 3;
  expect_same_on_ranks(source, {2, 3, 4, 5, 12});
}

TEST(Slabs, HaveTheTypeThatTheWholeImageNeeds) {
  ScratchFolder folder;
  using enum VoxelType;
  for (const auto& [low, high, type] : {std::tuple{0., 300., uint16},
                                        {-1, 100, int8},
                                        {-1, 200, int16},
                                        {0, 7e4, uint32},
                                        {-1, 3e9, float64}}) {
    const MeshSource source = raw_source<Index>(folder, "labels.raw", {2, 2, 4}, int64,
                                                [low = low, high = high](Index, Index, Index z) {
                                                  return z == 0 ? low : z == 3 ? high : 1;
                                                });
    EXPECT_EQ(type_of(load_image(source).image.values), type);
    expect_same_on_ranks(source);
  }
  // The last slice alone has values that are not whole.
  fs::create_directory(folder.path() / "series");
  fs::copy(test_file("placed/dicom"), folder.path() / "series");
  fs::rename(edited(folder, "placed/dicom/IM2", "-1004.0", "-1004,4"), folder.path() / "series/IM2");
  EXPECT_EQ(type_of(load_image({folder.path() / "series"}).image.values), float32);
  expect_same_on_ranks({folder.path() / "series"});
}

TEST(Slabs, CountBadVoxelsOnce) {
  const fs::path file = test_file("special/nan.nii.gz");
  for (const MeshSource& source :
       {MeshSource{.file = file, .mask = file, .refine = 3}, MeshSource{.file = file, .coarsen = 2}}) {
    expect_refusal(source, {"NaN"});
    expect_same_refusal_on_ranks(source, 2);
  }
}

TEST(Slabs, TooManyRanksAreRefusedBeforeAVoxelIsMade) {
  const MeshSource source{.generate = Generator{Shape::block, {500000, 500000, 7}}, .coarsen = 2};
  EXPECT_THAT(on_ranks_in_turn(4, [&](const Communicator& ranks) { load_image(source, ranks); }),
              testing::Each(AllOf(HasSubstr("4 ranks"), HasSubstr("has 3"), HasSubstr("mpirun -n 3"))));
}

TEST(Slabs, OfCoarsenedNoiseGrainsAndGrey) {
  ScratchFolder folder;
  std::mt19937 random(2);
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const Index3 size{13, 12, 17};
    const unsigned labels = std::array{2, 3, 20, 5000}[trial % 4];
    const Index grain = 1 + trial / 4 % 3;
    std::vector<double> grains(product(size));
    // The lowest layers have nothing to share out.
    for (Index i = 4 * size[0] * size[1]; i < product(size); ++i)
      grains[i] = static_cast<double>(random() % labels);
    MeshSource source =
        raw_source<float>(folder, "fine.raw", size, VoxelType::float32, [&](Index x, Index y, Index z) {
          return grains[flat_index({(x + grain - 1) / grain, (y + grain - 1) / grain, z - z % grain}, size)];
        });
    if (trial >= 12) {
      const auto solid = [&](Index, Index, Index) { return random() % 8; };
      source.mask = raw_source<std::uint8_t>(folder, "mask.raw", size, VoxelType::uint8, solid).file;
    }
    source.coarsen = 2 + trial % 3;
    expect_same_on_ranks(source);
  }
}

TEST(SampleSort, GivesEachRankItsShareWhoeverHadTheItems) {
  // Two values only, and nearly all of them on one rank.
  constexpr int count = 4;
  std::vector<std::vector<int>> buckets(count);
  on_ranks(count, [&](const Communicator& ranks) {
    std::vector<int> own(ranks.rank() == 1 ? 970 : 10, 7);
    own[0] = 3;
    buckets[ranks.rank()] = sample_sort(ranks, own);
  });
  std::vector<int> merged;
  for (const std::vector<int>& bucket : buckets) {
    EXPECT_LE(bucket.size(), 375);
    merged.insert(merged.end(), bucket.begin(), bucket.end());
  }
  std::vector<int> expected(1000, 7);
  std::fill_n(expected.begin(), count, 3);
  EXPECT_EQ(merged, expected);
}

}  // namespace
}  // namespace feconv::image_tests
