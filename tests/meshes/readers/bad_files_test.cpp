// Files that must be refused with their cause, and damage at random that must do no harm.
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <random>

#include "meshes/readers/isolation.hpp"
#include "tests/meshes/support.hpp"

namespace feconv::image_tests {
namespace {

TEST(BadFiles, WhatIsNoGreyVolumeIsNamed) {
  ScratchFolder folder;
  expect_refusal({"nowhere.tif"}, {"nowhere.tif", "No such file"});
  expect_refusal({folder.write("empty.vti", "")}, {"empty.vti", "is empty"});
  expect_refusal({folder.write("scan.zip", "PK")}, {".nii.gz", "Unpack"});
  expect_refusal({test_file("special/colour.tif")}, {"colour image"});
  expect_refusal({test_file("special/colour.png")}, {"colour image"});
  expect_refusal({test_file("special/channels.tif")}, {"2 channels"});
  expect_refusal({test_file("special/deep_page.tif")}, {"many slices in one page"});
  expect_refusal({test_file("special/unequal.tif")}, {"page 2 has 17 x 2", "17 x 3"});
  expect_refusal({test_file("special/times.nii.gz")}, {"2 values a voxel"});
  expect_refusal({test_file("special/complex.npy")}, {"not integers or real numbers"});
  expect_refusal({test_file("special/huge_label.npy")}, {"2^53"});
  expect_refusal({test_file("special/lzf.h5")}, {"'lzf'", "gzip"});
  expect_refusal({test_file("special/two_samples.tif")}, {"2 channels"});
  expect_refusal({folder.write("rock_17x3x5_uint16.raw", "x")}, {"size: [17, 3, 5], dtype: uint16"});
  for (const char* detached : {"spaced/nikon.vgi", "placed/mhd.mhd", "placed/nhdr.nhdr", "placed/pair.hdr"}) {
    expect_refusal({patched(folder, detached, 0, "")}, {"such file"});
  }
}

TEST(BadFiles, RawOfTheWrongLengthGivesBothLengths) {
  ScratchFolder folder;
  for (const fs::path& file :
       {folder.write("scan.raw", std::string(255, 'x')), test_file("special/two_members.raw.gz")}) {
    expect_refusal({file}, {"mesh.size"});
    expect_refusal({.file = file, .size = Index3{17, 3, 4}}, {"255 bytes", "need 204"});
    expect_refusal({.file = file, .size = pattern_size, .dtype = VoxelType::int16},
                   {"255 bytes", "need 510"});
    expect_refusal({.file = file, .size = pattern_size, .offset = 300}, {"255 bytes", "need 555"});
    expect_refusal({.file = file, .size = Index3{100000, 100000, 100000}},
                   {"255 bytes", "need 1000000000000000"});
  }
}

TEST(BadFiles, AHeaderThatClaimsTooMuchIsAnInputError) {
  ScratchFolder folder;
  const std::vector<fs::path> files{
      edited(folder, "plain/u1.npy", "(5, 3, 17), }         ", "(9000, 9000, 9000), } "),
      edited(folder, "plain/one_directory.tif", "images=5\nslices=5", "images=5e5\nslic=5"),
      edited(folder, "placed/mha.mha", "17 3 5", "9000 9000 9000"),
      edited(folder, "placed/mha_packed.mha", "17 3 5", "9000 9000 9000"),
      edited(folder, "placed/nrrd.nrrd", "17 3 5", "9000 9000 9000"),
      edited(folder, "placed/nrrd_packed.nrrd", "17 3 5", "9000 9000 9000"),
      edited(folder, "placed/lz4.vti", "0 17 0 3 0 5", "0 9000 0 9000 0 9000"),
      edited(folder, "placed/binary.vtk", "18 4 6", "9000 9000 9000"),
      patched(folder, "placed/scaled.nii", 42, "zzzzzz"),
      patched(folder, "placed/version_2.aim", 56, std::string_view("zz\0\0zz\0\0zz", 10)),
      patched(folder, "special/scan.isq", 44, std::string_view("zz\0\0zz\0\0zz", 10)),
      patched(folder, "plain/bmp_rgb/scan_2_8.bmp", 18, std::string_view("zz\0\0zz", 6)),
      test_file("special/unwritten.h5"),
  };
  for (const fs::path& file : files) expect_refusal({file}, {file.filename().string(), "header claims"});
}

TEST(BadFiles, CutsThatTheLibrariesMissAreNoticed) {
  ScratchFolder folder;
  const auto cut = [&](std::string_view name, std::size_t lost) {
    const std::string bytes = bytes_in(test_file(name));
    return MeshSource{folder.write(fs::path(name).filename(), bytes.substr(0, bytes.size() - lost))};
  };
  // Within appended data, within the link between two pages, and within the last number.
  expect_refusal(cut("placed/raw.vti", 59), {"truncated"});
  expect_refusal(cut("special/scan.ome.tif", 884), {"truncated"});
  for (const MeshSource& text : {cut("placed/ascii_doubles.vtk", 3), cut("placed/ascii.nrrd", 2)}) {
    EXPECT_THAT(load_image(text).warnings, testing::ElementsAre(HasSubstr("may be truncated")));
  }
}

TEST(BadFiles, ASpacingOfZeroNeedsOneFromTheConfig) {
  ScratchFolder folder;
  MeshSource source{edited(folder, "placed/ascii.vti", "0.02 0.025 0.04", "0.02 0 0.04")};
  expect_refusal(source, {"spacing along y is 0", "mesh.spacing"});
  source.spacing = Vector3{1, 2, 3};
  EXPECT_EQ(load_image(source).image.spacing, source.spacing);
}

TEST(BadFiles, FoldersSayWhatTheyHold) {
  ScratchFolder folder;
  const MeshSource source{folder.path()};
  folder.write("notes.txt", "x");
  expect_refusal(source, {"no numbered slices", "notes.txt"});
  folder.write("s1.jp2", "x");
  expect_refusal(source, {"does not read the JPEG 2000 format"});
  fs::copy(test_file("plain/png_16"), folder.path());
  folder.write("scan_2_10.png", bytes_in(test_file("special/small.png")));
  expect_refusal(source, {"scan_2_10.png has 17 x 2", "scan_2_8.png has 17 x 3"});
  folder.write("scan_2_010.PNG", "x");
  expect_refusal(source, {"same number"});
  fs::remove(folder.path() / "scan_2_010.PNG");
  fs::remove(folder.path() / "scan_2_10.png");
  expect_refusal(source, {"gap", "scan_2_9.png", "scan_2_11.png", "slice 10"});
  fs::copy(test_file("plain/tiff_slices"), folder.path());
  expect_refusal(source, {"several series", "4 files like", "5 files like"});
}

TEST(BadFiles, PreviewsDoNotPassForAScanWhoseFormatIsNotRead) {
  ScratchFolder folder;
  for (const char* name : {"s_pp1.png", "s_pp2.png"})
    folder.write(name, bytes_in(test_file("special/small.png")));
  for (const char* name : {"s1.jpg", "s2.jpg", "s3.jpg", "s4.jpg"}) folder.write(name, "x");
  expect_refusal({folder.path()}, {"does not read the JPEG format"});
  EXPECT_EQ(load_image({.file = folder.path(), .dataset = "s_pp"}).image.size[2], 2);
}

TEST(BadFiles, DicomMustBeOneEvenSeries) {
  ScratchFolder folder;
  fs::copy(test_file("placed/dicom"), folder.path());
  fs::copy(test_file("placed/dicom_rle"), folder.path());
  expect_refusal({folder.path()}, {"1 (5 files", "2 (5 files", "mesh.dataset"});
  fs::remove(folder.path() / "IM1");
  expect_refusal({.file = folder.path(), .dataset = "1"}, {"gap", "IM3 and IM4"});
  EXPECT_EQ(load_image({.file = folder.path(), .dataset = "2"}).image.size, pattern_size);
  edited(folder, "placed/dicom_rle/2.dcm", "-0.037500", "-0.057500");
  expect_refusal({.file = folder.path(), .dataset = "2"}, {"tilted gantry"});
}

TEST(BadFiles, DicomFramesMustBeEvenToo) {
  expect_refusal({test_file("special/frame_gap.dcm")}, {"gap", "frame 3 of", "frame 4 of"});
  expect_refusal({test_file("special/two_times.dcm")}, {"repeat"});
  ScratchFolder folder;
  expect_refusal({edited(folder, "placed/dicom/IM2", "-1004.0", "-10.4.0")}, {"-10.4.0 is no number"});
}

TEST(BadFiles, Hdf5MayLackSomeOfItsVoxels) {
  EXPECT_THAT(load_image({test_file("special/half_written.h5")}).warnings,
              testing::ElementsAre(HasSubstr("40 % of its dataset was never written")));
  expect_same_voxels(load_image({test_file("special/virtual.nxs")}).image, image_from(pattern_size, pattern));
  ScratchFolder folder;
  expect_refusal({patched(folder, "special/virtual.nxs", 0, "")}, {"several.h5", "missing"});
  // Which of the two it is depends on the library's version.
  EXPECT_THAT(refusal({test_file("special/latest.h5")}), testing::AnyOf("accepted", HasSubstr("newer HDF5")));
}

TEST(BadFiles, ALibrarysCrashOrChatterStaysInItsProcess) {
  const MeshSource source{test_file("plain/nested.h5")};
  const std::vector<std::string> usual = reader_command();
  testing::internal::CaptureStderr();
  reader_command() = {"/bin/sh", "-c", "ulimit -c 0; echo chatter >&2; kill -ABRT $$"};
  EXPECT_THAT(refusal(source), HasSubstr("reading it as an HDF5 file failed"));
  for (const char* program : {"/bin/true", "/no/such/program"}) {
    reader_command() = {program};
    EXPECT_THAT(refusal<ResourceError>(source), AllOf(HasSubstr("Cannot start"), HasSubstr(program)));
  }
  reader_command() = usual;
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(BadFiles, ReadingForksNothing) {
  static int forks = 0;
  ASSERT_EQ(pthread_atfork([] { ++forks; }, nullptr, nullptr), 0);
  EXPECT_EQ(load_image({test_file("plain/nested.h5")}).image.size, pattern_size);
  EXPECT_EQ(forks, 0);
}

/// Every test file that reads on its own, the first slice standing for a folder.
std::vector<MeshSource> readable_files() {
  std::vector<fs::path> files(fs::recursive_directory_iterator(test_file("")), {});
  std::ranges::sort(files);
  std::vector<MeshSource> sources{{.file = test_file("special/two_members.raw.gz"), .size = pattern_size}};
  fs::path last_folder;
  for (const fs::path& file : files) {
    const bool slice = file.parent_path().parent_path().filename() != "files";
    if (!fs::is_regular_file(file) ||
        (slice && std::exchange(last_folder, file.parent_path()) == file.parent_path()))
      continue;
    if (file.extension() == ".mhd" || file.extension() == ".vgi" || file.string().ends_with("hdr") ||
        file.stem() == "nan.nii")
      continue;
    if (refusal({file}) == "accepted") sources.push_back({file});
  }
  return sources;
}

/// How often each file is damaged. Set FECONV_FUZZ_TRIALS for a longer search.
int fuzz_trials(const MeshSource& source) {
  const char* const asked = std::getenv("FECONV_FUZZ_TRIALS");
  const int trials = asked != nullptr ? std::stoi(asked) : 40;
  return format_of(source).isolated ? trials / 10 : trials;
}

TEST(Fuzz, ATruncatedFileIsNoticedUnlessNoVoxelIsLost) {
  // Otherwise memory that a library leaves unset may still hold the whole file's voxels.
  mallopt(M_PERTURB, 0xa5);
  setenv("MALLOC_PERTURB_", "165", 1);
  ScratchFolder folder;
  for (const MeshSource& whole : readable_files()) {
    const std::string bytes = bytes_in(whole.file);
    const Image image = load_image(whole).image;
    const int trials = std::min<int>(fuzz_trials(whole), static_cast<int>(bytes.size()));
    for (int trial = 0; trial < trials; ++trial) {
      // Cuts near the end are the hardest to notice, so they are the densest.
      const std::size_t lost = 1 + (bytes.size() - 1) * trial * trial / (std::size_t{1} * trials * trials);
      MeshSource cut = whole;
      cut.file = folder.write(whole.file.filename(), bytes.substr(0, bytes.size() - lost));
      if (refusal(cut) != "accepted") continue;
      const LoadedImage loaded = load_image(cut);
      if (testing::Value(loaded.warnings, testing::Contains(HasSubstr("may be truncated")))) continue;
      EXPECT_TRUE(loaded.image.values == image.values) << whole.file << " less " << lost << " bytes";
    }
  }
  mallopt(M_PERTURB, 0);
  unsetenv("MALLOC_PERTURB_");
}

std::string mutated(std::string bytes, std::mt19937& random) {
  const std::array<std::string_view, 8> extremes{std::string_view("\0\0\0\0", 4),
                                                 "\xff\xff\xff\xff",
                                                 "\xff\xff\xff\x7f",
                                                 "\x80",
                                                 "9999",
                                                 "-1",
                                                 "1e99",
                                                 "nan"};
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    // Headers come first.
    const std::size_t at =
        random() % (random() % 2 == 0 ? std::min<std::size_t>(bytes.size(), 300) : bytes.size());
    const std::string by = random() % 2 == 0 ? std::string(extremes.at(random() % extremes.size()))
                                             : std::string(1, static_cast<char>(random()));
    bytes.replace(at, random() % 8 == 0 ? 0 : by.size(), by);
  }
  return bytes;
}

TEST(Fuzz, AMutatedFileGivesAnImageOrAMessage) {
  ScratchFolder folder;
  std::mt19937 random(1);
  std::string faults;
  testing::internal::CaptureStderr();
  for (MeshSource source : readable_files()) {
    const std::string bytes = bytes_in(source.file);
    const int trials = fuzz_trials(source);
    for (int trial = 0; trial < trials; ++trial) {
      source.file = folder.write(source.file.filename(), mutated(bytes, random));
      try {
        Image image = load_image(source).image;
        const Index expected = product(image.size) * bytes_per_voxel(type_of(image.values));
        if (std::ssize(bytes_of(image.values)) != expected)
          throw std::logic_error("size and values disagree");
      } catch (const InputError&) {
        continue;
      } catch (const ResourceError&) {
        continue;
      } catch (const std::exception& error) {
        faults += fmt::format("{}, trial {}: {}\n", source.file.string(), trial, error.what());
      }
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(faults, "");
}

}  // namespace
}  // namespace feconv::image_tests
