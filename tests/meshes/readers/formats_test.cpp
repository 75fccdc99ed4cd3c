// One image as many other programs write it, and real scans.
#include <cmath>

#include "tests/meshes/support.hpp"

namespace feconv::image_tests {
namespace {

void for_each_image_in(std::string_view folder, const std::function<void(const LoadedImage&)>& check) {
  int count = 0;
  for (const fs::path& file : fs::directory_iterator(test_file(folder))) {
    const std::string name = file.filename();
    // The voxels of a detached header.
    if (name.find("raw") > name.find('.') && name.find("raw") != std::string::npos) continue;
    if (name.ends_with(".img") || name == "spm.mat") continue;
    SCOPED_TRACE(file);
    EXPECT_NO_THROW({
      const LoadedImage loaded = load_image({file});
      EXPECT_THAT(loaded.warnings, testing::IsEmpty());
      check(loaded);
    });
    ++count;
  }
  EXPECT_GT(count, 2);
}

TEST(Formats, FilesWithoutASpacingGiveTheSameImage) {
  for_each_image_in("plain", [](const LoadedImage& loaded) {
    expect_same_voxels(loaded.image, image_from(pattern_size, pattern));
    EXPECT_EQ(loaded.spacing_source, SpacingSource::none);
    EXPECT_EQ(loaded.image.spacing, (Vector3{1, 1, 1}));
    EXPECT_EQ(loaded.image.origin, Vector3{});
  });
}

TEST(Formats, FilesWithASpacingGiveTheSameImageInTheSamePlace) {
  for_each_image_in("placed", [](const LoadedImage& loaded) {
    expect_same_voxels(loaded.image, image_from(pattern_size, pattern));
    EXPECT_EQ(loaded.spacing_source, SpacingSource::file);
    EXPECT_THAT(loaded.image.spacing, Pointwise(DoubleNear(1e-15), pattern_spacing));
    EXPECT_THAT(loaded.image.origin, Pointwise(DoubleNear(1e-15), Vector3{0.02, -0.05, 0.12}));
  });
}

TEST(Formats, FilesWithASpacingAloneGiveTheSameImage) {
  for_each_image_in("spaced", [](const LoadedImage& loaded) {
    expect_same_voxels(loaded.image, image_from(pattern_size, pattern));
    EXPECT_EQ(loaded.spacing_source, SpacingSource::file);
    EXPECT_THAT(loaded.image.spacing, Pointwise(DoubleNear(1e-15), pattern_spacing));
  });
}

TEST(Formats, BitsAreZeroAndOne) {
  const Image bits = image_from(
      pattern_size, [](Index x, Index y, Index z) { return std::fmod(pattern(x, y, z), 3) == 0 ? 1 : 0; });
  for_each_image_in("binary", [&](const LoadedImage& loaded) { expect_same_voxels(loaded.image, bits); });
}

TEST(Formats, NegativeValuesKeepTheirSign) {
  const Image shifted =
      image_from(pattern_size, [](Index x, Index y, Index z) { return pattern(x, y, z) - 50; });
  for_each_image_in("signed", [&](const LoadedImage& loaded) { expect_same_voxels(loaded.image, shifted); });
}

TEST(Formats, RawTakesItsHeaderFromTheConfig) {
  ScratchFolder folder;
  std::string bytes = "header!";
  for (const double value :
       values_in(image_from({5, 3, 17}, [](Index z, Index y, Index x) { return pattern(x, y, z); }))) {
    bytes.append({'\0', static_cast<char>(value)});
  }
  const Image expected = image_from(pattern_size, pattern);
  expect_same_voxels(load_image({.file = folder.write("scan.any", bytes),
                                 .size = pattern_size,
                                 .dtype = VoxelType::uint16,
                                 .byte_order = ByteOrder::big,
                                 .offset = 7,
                                 .order = AxisOrder::xyz})
                         .image,
                     expected);
  expect_same_voxels(
      load_image({.file = test_file("special/two_members.raw.gz"), .size = pattern_size}).image, expected);
}

TEST(Formats, OrderInTheConfigBeatsTheFile) {
  const Image expected = image_from(pattern_size, pattern);
  const Image swapped = swap_x_and_z(expected);
  expect_same_voxels(load_image({.file = test_file("special/xyz.npy"), .order = AxisOrder::xyz}).image,
                     expected);
  expect_same_voxels(load_image({.file = test_file("plain/fortran.npy"), .order = AxisOrder::xyz}).image,
                     swapped);
  expect_same_voxels(load_image({.file = test_file("plain/fans.hdf5"), .order = AxisOrder::zyx}).image,
                     swapped);
}

TEST(Formats, DatasetsAndDirectionsAreChosenByName) {
  for (const char* name : {"special/several.h5", "special/several.vti"}) {
    MeshSource source{test_file(name)};
    expect_refusal(source, {"bits", "labels", "mesh.dataset"});
    source.dataset = "lables";
    expect_refusal(source, {"'lables'", "labels"});
    source.dataset = "labels";
    source.directions = {"bits"};
    expect_refusal(source, {"'bits'", "axes"});
    source.directions = {"axes"};
    const Image image = load_image(source).image;
    expect_same_voxels(image, image_from(pattern_size, pattern));
    EXPECT_EQ(image.spacing, pattern_spacing);
    const float* const direction = &image.directions.at("axes").at(3 * flat_index({9, 1, 4}, pattern_size));
    EXPECT_EQ((Vector3{direction[0], direction[1], direction[2]}), (Vector3{9, 1, 4}));
  }
}

TEST(Formats, ADatasetChoosesALayerAnImageOrAVariable) {
  for (const char* name : {"layers.seg.nrrd", "layers_last.nrrd", "two.ome.tif", "two.mat", "fields.am"}) {
    SCOPED_TRACE(name);
    const fs::path file = test_file("special") / name;
    expect_refusal({file}, {"labels", "mesh.dataset"});
    expect_same_voxels(load_image({.file = file, .dataset = "labels"}).image,
                       image_from(pattern_size, pattern));
  }
  EXPECT_EQ(values_in(load_image({.file = test_file("special/layers.seg.nrrd"), .dataset = "0"}).image)[3],
            1);
}

TEST(Formats, NrrdMayBeHexOrSpreadOverFiles) {
  ScratchFolder folder;
  const std::string header =
      "NRRD0004\r\ntype: unsigned short\r\ndimension: 3\r\nsizes: 2 1 2\r\nendian: big\r\n";
  folder.write("z08.raw", "\x01\x01\x01\x02");
  folder.write("z10.raw", "\x01\x03\x01\x0a");
  for (const char* rest :
       {"encoding: hex\r\n\r\n0101 0102\r\n0103010A\r\n", "encoding: raw\ndata file: z%02d.raw 8 10 2\n",
        "encoding: raw\ndatafile: LIST\nz08.raw\nz10.raw"}) {
    EXPECT_THAT(values_in(load_image({folder.write("scan.nhdr", header + rest)}).image),
                testing::ElementsAre(257, 258, 259, 266))
        << rest;
  }
}

TEST(Formats, DetachedVoxelsMayHaveBeenGzipped) {
  ScratchFolder folder;
  folder.write("scan.raw.gz", bytes_in(test_file("special/two_members.raw.gz")));
  for (const char* name : {"scan.raw.gz", "scan.raw"}) {
    const std::string header = fmt::format(
        "NDims = 3\nDimSize = 17 3 5\nElementType = MET_UCHAR\nElementSize = 2 3 4\nElementDataFile = {}\n",
        name);
    const Image image = load_image({folder.write("scan.mhd", header)}).image;
    expect_same_voxels(image, image_from(pattern_size, pattern));
    EXPECT_EQ(image.spacing, (Vector3{2, 3, 4}));
  }
}

TEST(Formats, SizeHasAFileReadAsRaw) {
  const MeshSource source{.file = test_file("placed/float.rec"),
                          .size = pattern_size,
                          .dtype = VoxelType::float32,
                          .offset = 1024};
  expect_same_voxels(load_image(source).image, image_from(pattern_size, pattern));
}

TEST(Formats, DicomExtendsTheSignOfItsStoredBits) {
  expect_same_voxels(
      load_image({test_file("special/unsigned_stream.dcm")}).image,
      image_from({34, 33, 1}, [](Index x, Index y, Index) { return pattern(x % 17, y % 3, 0) - 50; }));
}

TEST(Formats, RoundedHeadersGiveTheSpacingThatWasMeant) {
  EXPECT_EQ(load_image({test_file("special/rounded.dcm")}).image.spacing[2], 0.625);
  EXPECT_EQ(load_image({test_file("special/rounded.tif")}).image.spacing, (Vector3{60.7, 60.7, 60.7}));
}

TEST(Formats, ParosolGivesItsVoxelSize) {
  const Image image = load_image({test_file("special/parosol.h5")}).image;
  expect_same_voxels(image, image_from(pattern_size, pattern));
  EXPECT_EQ(image.spacing, (Vector3{0.05, 0.05, 0.05}));
}

TEST(Formats, CellsThatVtkHidesAreVoid) {
  const Image image = load_image({test_file("special/blanked.vti")}).image;
  for (Index x = 0; x < 17; ++x) EXPECT_EQ(image.mask.at(x) == 0, x % 3 == 0);
  EXPECT_FALSE(image.mask_is_outline);
}

TEST(Formats, AimMayHaveIeeeFloatsAndAVersionInItsName) {
  ScratchFolder folder;
  std::string bytes = bytes_in(test_file("placed/float.aim"));
  bytes[70] = 26;
  const std::vector<double> values = values_in(image_from(pattern_size, pattern));
  const std::vector<float> floats(values.begin(), values.end());
  bytes.replace(bytes.size() - 4 * floats.size(), std::string::npos,
                reinterpret_cast<const char*>(floats.data()), 4 * floats.size());
  EXPECT_EQ(values_in(load_image({folder.write("C0001234.AIM;12", bytes)}).image), values);
}

TEST(Formats, SkyScanFoldersHavePreviewsStepsAndALog) {
  ScratchFolder folder;
  const auto slice = [](int z) {
    return bytes_in(test_file(fmt::format("plain/png_16/scan_2_{}.png", z + 8)));
  };
  for (int z = 0; z < 5; ++z) folder.write(fmt::format("s_rec{:08}.png", 420 + 2 * z), slice(z));
  for (const char* preview : {"s_pp1.png", "s_pp2.png"}) folder.write(preview, slice(0));
  EXPECT_THAT(load_image({folder.path()}).warnings,
              testing::ElementsAre(HasSubstr("steps of 2"), HasSubstr("s_pp2.png")));

  for (int view = 0; view < 9; ++view) folder.write(fmt::format("s_{:04}.png", view), slice(0));
  folder.write("s_.log", "[Reconstruction]\r\nPixel Size (um)=3\r\n");
  folder.write("s_rec.log",
               "[Acquisition]\r\nImage Pixel Size (um)=3\r\n[Reconstruction]\r\nPixel Size (um)=7,00082\r\n");
  expect_refusal({folder.path()}, {"several series", "mesh.dataset"});
  const LoadedImage loaded = load_image({.file = folder.path(), .dataset = "s_rec"});
  expect_same_voxels(loaded.image, image_from(pattern_size, pattern));
  EXPECT_EQ(loaded.image.spacing, (Vector3{0.00700082, 0.00700082, 0.01400164}));
  EXPECT_THAT(loaded.warnings, testing::IsEmpty());
}

TEST(Formats, Hdf5FollowsALinkThatIsNamed) {
  expect_same_voxels(load_image({.file = test_file("special/several.h5"), .dataset = "link"}).image,
                     image_from(pattern_size, pattern));
}

TEST(Formats, SlicesSortByTheNumberThatCountsUp) {
  ScratchFolder folder;
  for (int z = 0; z < 5; ++z) {
    folder.write(fmt::format("z{}_at_{}.png", z + 98, 50 - 7 * z),
                 bytes_in(test_file(fmt::format("plain/png_16/scan_2_{}.png", z + 8))));
  }
  expect_same_voxels(load_image({folder.path()}).image, image_from(pattern_size, pattern));
}

TEST(Formats, OmeTiffAndIsqGiveASpacing) {
  for (const char* name : {"special/scan.ome.tif", "special/scan.isq"}) {
    const Image image = load_image({test_file(name)}).image;
    expect_same_voxels(image, image_from(pattern_size, pattern));
    EXPECT_EQ(image.spacing, pattern_spacing);
  }
}

TEST(Formats, AimLosesItsFrameOfInvalidVoxels) {
  const Image runs = load_image({test_file("special/margin.aim")}).image;
  expect_same_voxels(runs, image_from({7, 7, 7}, [](Index x, Index y, Index z) {
                       return flat_index({x, y, z}, {7, 7, 7}) < 300 ? 127 : 0;
                     }));
  EXPECT_THAT(runs.origin, Pointwise(DoubleNear(1e-15), Vector3{0.04, -0.025, 0.16}));
  ScratchFolder folder;
  expect_same_voxels(load_image({patched(folder, "placed/short.AIM", 136, "\x02")}).image,
                     image_from({17, 3, 1}, [](Index x, Index y, Index) { return pattern(x, y, 2); }));
}

TEST(Formats, NiftiKeepsNaN) {
  EXPECT_TRUE(std::isnan(values_in(load_image({test_file("special/nan.nii.gz")}).image)[0]));
}

TEST(Formats, RectilinearGridMustBeEven) {
  ScratchFolder folder;
  const auto grid = [&](std::string_view xs) {
    return folder.write(
        "grid.VTK", fmt::format("# vtk DataFile Version 3.0\r\nx\r\nASCII\r\nDATASET RECTILINEAR_GRID\r\n"
                                "DIMENSIONS 3 2 2\r\nX_COORDINATES 3 float\r\n{}\r\nY_COORDINATES 2 "
                                "float\r\n0 1\r\nZ_COORDINATES 2 float\r\n"
                                "5 7\r\nCELL_DATA 2\r\nSCALARS id int\r\nLOOKUP_TABLE default\r\n4 -6\r\n",
                                xs));
  };
  const Image image = load_image({grid("1 1.5 2")}).image;
  EXPECT_EQ(values_in(image), (std::vector<double>{4, -6}));
  EXPECT_EQ(image.spacing, (Vector3{0.5, 1, 2}));
  EXPECT_EQ(image.origin, (Vector3{1, 0, 5}));
  expect_refusal({grid("1 1.2 2")}, {"not evenly spaced along x"});
}

TEST(Formats, FoldersIgnoreStrayFiles) {
  for (const char* name : {"plain/png_16", "plain/bmp_rgb", "placed/dicom"}) {
    ScratchFolder folder;
    fs::copy(test_file(name), folder.path());
    for (const char* stray : {"Thumbs.db", "scan_2_.log", "._scan_2_9.png", "scan_2_spr.bmp"})
      folder.write(stray, "x");
    fs::create_directory(folder.path() / "scan_2_13.png");
    expect_same_voxels(load_image({folder.path()}).image, image_from(pattern_size, pattern));
  }
}

struct RealScan {
  std::string file;
  Index3 size;
  double threshold;
  Index count;
  Vector3 centre;
  /// Where the image is in an archive.
  std::string member{};
};

void check_real_scan(const fs::path& data, const RealScan& scan) {
  SCOPED_TRACE(scan.file);
  const ScratchFolder folder;
  MeshSource source{data / scan.file};
  if (!scan.member.empty()) {
    const std::string unzip = fmt::format("cd '{}' && '{}' -E tar xf '{}'", folder.path().string(),
                                          FECONV_CMAKE, fs::absolute(source.file).string());
    ASSERT_EQ(std::system(unzip.c_str()), 0);
    source.file = folder.path() / scan.member;
  }
  if (scan.file.ends_with(".raw.gz")) source.size = scan.size;
  const Image image = load_image(source).image;
  ASSERT_EQ(image.size, scan.size);

  Index count = 0;
  Index3 sum{};
  const Index width = scan.size[0];
  std::vector<double> row(width);
  for (Index i = 0; i < scan.size[1] * scan.size[2]; ++i) {
    load_row(image.values, i * width, row);
    const double* const values = row.data();
    Index in_row = 0;
    Index along = 0;
    for (Index x = 0; x < width; ++x) {
      if (values[x] < scan.threshold) continue;
      ++in_row;
      along += x;
    }
    count += in_row;
    sum = {sum[0] + along, sum[1] + in_row * (i % scan.size[1]), sum[2] + in_row * (i / scan.size[1])};
  }
  EXPECT_EQ(count, scan.count);
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_NEAR(static_cast<double>(sum[axis]) / static_cast<double>(count), scan.centre[axis], 0.00501);
  }
}

TEST(Formats, AppendedDataIsNotParsedAsXml) {
  // The data must reach past the first 4096 bytes, which VTK reads at once.
  const std::string header = R"(<VTKFile type="ImageData" byte_order="LittleEndian">
<ImageData WholeExtent="0 32 0 16 0 16"><Piece Extent="0 32 0 16 0 16"><CellData>
<DataArray type="UInt8" Name="data" format="appended" offset="0"/>
</CellData></Piece></ImageData><AppendedData encoding="raw">_)";
  const std::string length{0, 0x20, 0, 0};
  ScratchFolder folder;
  const fs::path file =
      folder.write("long.vti", header + length + std::string(8192, '<') + "</AppendedData></VTKFile>");
  expect_same_voxels(load_image({.file = file}).image,
                     image_from({32, 16, 16}, [](Index, Index, Index) { return 60; }));
}

TEST(Formats, RealScansHaveTheirKnownSizeCountAndCentre) {
  const char* const data = std::getenv("FECONV_DATA_DIR");
  if (data == nullptr) GTEST_SKIP() << "FECONV_DATA_DIR is not set";
  const std::vector<RealScan> scans{
      {"scans/berea.zip", {400, 400, 400}, 1, 51427006, {199.96, 199.41, 200.31}, "berea.tif"},
      {"formats/electrode.tiff", {256, 256, 256}, 85, 9228855, {127.49, 127.52, 127.55}},
      {"formats/100_fiberform.tif", {100, 100, 100}, 90, 167140, {72.81, 49.95, 48.67}},
      {"formats/lhdl_slices.zip", {200, 200, 200}, 64, 1822435, {99.34, 100.02, 103.30}, "LHDL_slices"},
      {"formats/tibia.nii.gz", {109, 99, 80}, 1, 251834, {54.65, 50.14, 39.45}},
      {"formats/vertebra.nii.gz", {86, 95, 50}, 1e-9, 87345, {41.80, 32.24, 25.75}},
      {"formats/artifib.vtk", {50, 50, 50}, 128, 12510, {26.44, 23.84, 26.82}},
      {"formats/fibers_with_orientation.vti", {50, 50, 50}, 128, 12510, {26.44, 23.84, 26.82}},
      {"formats/RhomDod_6_6_8_20_lattice.vtk", {64, 64, 64}, 1, 52512, {31.5, 31.5, 31.5}},
      {"formats/12grains6x7x8.vti", {6, 7, 8}, 6, 169, {2.99, 3.02, 3.36}},
      {"formats/vtk8.vti", {31, 32, 30}, 10, 15911, {15.18, 16.77, 14.41}},
      {"formats/sphere32.h5", {32, 32, 32}, 1, 8744, {15.5, 15.5, 15.5}},
      {"formats/test_mha.mha", {25, 25, 25}, 1, 81, {12, 12, 12}},
      {"formats/test_nrrd.nrrd", {25, 25, 25}, 1, 81, {12, 12, 12}},
      {"formats/test_aim.AIM", {25, 25, 25}, 1, 81, {12, 12, 12}},
      {"formats/test_isq.ISQ", {25, 25, 25}, 1, 81, {12, 12, 12}},
      {"formats/BallBinary30x30x30.nhdr", {30, 30, 30}, 1, 14328, {14.5, 14.5, 14.5}},
      {"formats/BallBinary30x30x30_gz.nrrd", {30, 30, 30}, 1, 14328, {14.5, 14.5, 14.5}},
      {"formats/grosmont_128.raw.gz", {128, 128, 128}, 128, 4715, {51.83, 75.64, 40.45}},
  };
  for (const RealScan& scan : scans) check_real_scan(data, scan);

  const LoadedImage in_inches = load_image({fs::path(data) / "formats/100_fiberform.tif"});
  EXPECT_EQ(in_inches.spacing_source, SpacingSource::none);
  EXPECT_THAT(in_inches.warnings, testing::ElementsAre(HasSubstr("inches")));
}

}  // namespace
}  // namespace feconv::image_tests
