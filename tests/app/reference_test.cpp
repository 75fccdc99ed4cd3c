// The answers that others got on real scans, through the program. FECONV_DATA_DIR holds the scans.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zip.h>

#include <cmath>
#include <cstdlib>

#include "kernels/runtime/device.hpp"
#include "meshes/source.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"

namespace feconv {
namespace {

class Reference : public Program, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !Device::cuda_available()) GTEST_SKIP() << "no GPU";
  }
  /// `iterations` is the most that any case takes today. Rounding, which differs between back ends and
  /// processors, may change that by one, or by a twentieth.
  [[nodiscard]] Json result_of(const std::string& config, int iterations) const {
    Json json = solved(config, {"--backend", GetParam()});
    EXPECT_EQ(json.at("backend"), GetParam());
    int most = 0;
    for (const Json& solved_case : json.at("cases"))
      most = std::max(most, solved_case.at("iterations").get<int>());
    EXPECT_NEAR(most, iterations, std::max(1, iterations / 20));
    return json;
  }
};

class ReferenceScan : public Reference {
 protected:
  void SetUp() override {
    const char* data = std::getenv("FECONV_DATA_DIR");
    if (data == nullptr) GTEST_SKIP() << "FECONV_DATA_DIR is not set";
    for (const char* folder : {"scans", "formats"})
      std::filesystem::create_directory_symlink(std::filesystem::absolute(data) / folder, path(folder));
    Reference::SetUp();
  }

  /// Saves the first file of a zip archive.
  void unzip(const std::string& archive, const std::string& name) const {
    const std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open(path(archive).c_str(), ZIP_RDONLY, nullptr),
                                                       zip_discard);
    zip_stat_t entry{};
    ASSERT_TRUE(zip && zip_stat_index(zip.get(), 0, 0, &entry) == 0) << archive;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip.get(), 0, 0),
                                                                 zip_fclose);
    std::string bytes(entry.size, '\0');
    ASSERT_EQ(zip_fread(file.get(), bytes.data(), bytes.size()), bytes.size());
    write(name, bytes);
  }
};

std::string backend_name(const testing::TestParamInfo<std::string>& info) { return info.param; }
INSTANTIATE_TEST_SUITE_P(, Reference, testing::Values("cpu", "cuda"), backend_name);
INSTANTIATE_TEST_SUITE_P(, ReferenceScan, testing::Values("cpu", "cuda"), backend_name);

/// `upper` is the upper triangle, row by row.
void expect_stiffness(const Json& summary, const std::array<double, 21>& upper, double tolerance) {
  const auto stiffness = summary.at("stiffness").get<Matrix6>();
  std::size_t next = 0;
  for (std::size_t i = 0; i < 6; ++i) {
    for (std::size_t j = i; j < 6; ++j, ++next) {
      EXPECT_NEAR(stiffness[i][j], upper.at(next), tolerance) << i << j;
      EXPECT_NEAR(stiffness[j][i], upper.at(next), tolerance) << j << i;
    }
  }
}

// Dong, Tang and Zhao, who give four decimals.
TEST_P(Reference, StrutLattice) {
  const Json json = result_of(R"(mesh: {generate: {shape: cubic, size: 40, radius: 0.1}, voxels: whole}
materials: [{labels: 0, void: true}, {labels: 1, lambda: 115.4, shear: 79.6}]
analysis: {type: homogenization}
output: {fields: []})",
                              8);
  EXPECT_EQ(json.at("mesh").at("solid_voxels"), 5472);
  constexpr double c11 = 7.1876;
  constexpr double c12 = 0.3875;
  constexpr double c44 = 0.1489;
  expect_stiffness(json, {c11, c12, c12, 0, 0, 0, c11, c12, 0, 0, 0, c11, 0, 0, 0, c44, 0, 0, c44, 0, c44},
                   1e-4);
}

// From the manual of FAIM 10, section 7.7, which gives four decimals.
TEST_P(Reference, PlasticCantilever) {
  const Json json = solved(R"(mesh: {generate: {shape: block, size: [200, 1, 20]}, spacing: 0.5}
materials: [{labels: 1, young: 2e5, poisson: 0.3, plasticity: {model: von_mises, yield: 120}}]
analysis:
  type: static
  conditions: [{where: x_min, displacement: [0, free, 0]}, {name: tip, where: x_max, force: [0, 0, -1]}]
  steps: [12, 13, 14, 14.5, 0, 15]
solver: {element: full}
output: {fields: []})",
                           {"--backend", GetParam()});
  const std::array deflections{0.4869, 0.5404, 0.6149, 0.6700, 0.0874, 0.7560};
  for (std::size_t k = 0; k < deflections.size(); ++k) {
    const Json& tip = json.at("cases").at(0).at("steps").at(k).at("places").at("tip");
    EXPECT_NEAR(-tip.at("mean_displacement").at(2).get<double>() / deflections[k], 1, 1e-3) << k;
  }
}

// From FANS 0.6.2.
TEST_P(ReferenceScan, ConductingSphere) {
  const Json json = result_of(R"(mesh: {file: formats/sphere32.h5}
materials: [{labels: 0, conductivity: 1}, {labels: 1, conductivity: 10}]
analysis: {type: conduction})",
                              5);
  for (int axis = 0; axis < 3; ++axis)
    EXPECT_NEAR(json.at("conductivity").get<Matrix3>()[axis][axis] / 1.8014548, 1, 1e-6);
}

// From chfem.
TEST_P(ReferenceScan, ConductingCastIron) {
  const Json json = result_of(R"(mesh: {file: scans/ggg40_100.raw, size: [100, 100, 100], dtype: uint8}
materials: [{labels: 87, conductivity: 129}, {labels: 182, conductivity: 80.4}]
analysis: {type: conduction, cases: x}
output: {fields: []})",
                              5);
  EXPECT_NEAR(json.at("conductivity").at(0).at(0).get<double>() / 85.24927, 1, 1e-6);
}

// From FANS 0.6.2.
TEST_P(ReferenceScan, SphereInAPlasticMatrix) {
  const Json json = result_of(R"(mesh: {file: formats/sphere32.h5}
materials:
  - {labels: 0, young: 75, poisson: 0.3, plasticity: {model: von_mises, yield: 0.2, hardening: 5}}
  - {labels: 1, young: 400, poisson: 0.2}
analysis: {type: homogenization, cases: [], load: {strain: [0.02, 0, 0, 0, 0, 0]}, steps: 10}
solver: {element: full}
output: {fields: []})",
                              118);
  for (const auto& [step, xx, yy] : {std::tuple{0, 0.2779019, 0.1053010}, std::tuple{4, 1.0059139, 0.6758361},
                                     std::tuple{9, 1.8652705, 1.4178754}}) {
    const auto stress = json.at("cases").at(0).at("steps").at(step).at("mean_stress").get<Vector6>();
    EXPECT_NEAR(stress[0] / xx, 1, 1e-5);
    EXPECT_NEAR(stress[1] / yy, 1, 1e-5);
  }
}

// From chfem, in double precision.
TEST_P(ReferenceScan, CastIron) {
  const Json json = result_of(R"(mesh: {file: scans/ggg40_100.raw, size: [100, 100, 100]}
materials: [{labels: 87, young: 39.7, poisson: 0.2225}, {labels: 182, young: 210, poisson: 0.3}]
analysis: {type: homogenization}
output: {fields: []})",
                              7);
  expect_stiffness(json,
                   {234.688, 94.196, 92.981, -0.409, -0.145, 0.479, 233.161, 92.879, -0.777, -0.228, 0.215,
                    230.576, -0.494, -0.170, 0.260,  68.225, 0.208, -0.212,  68.242, -0.305, 69.345},
                   0.005);
}

// From chfem, with the pores at a millionth of the grains' modulus.
TEST_P(ReferenceScan, Berea) {
  if (GetParam() == "cpu") GTEST_SKIP() << "400^3 voxels take too long without a GPU";
  unzip("scans/berea.zip", "berea.tif");
  const Json json = result_of(R"(mesh: {file: berea.tif}
materials: [{labels: 0, void: true}, {labels: 255, young: 94.5, poisson: 0.074}]
analysis: {type: homogenization}
output: {fields: []})",
                              12);
  expect_stiffness(json,
                   {51.108, 6.136,  6.214,  0.035, -0.296, -0.096, 49.997, 6.325,  0.019, -0.007, -0.059,
                    51.745, -0.060, -0.359, 0.026, 22.242, 0.011,  -0.152, 22.467, 0.020, 22.145},
                   0.05);
}

TEST_P(ReferenceScan, ALooseToleranceGivesARocksStiffnessToFiveDigits) {
  unzip("scans/berea.zip", "berea.tif");
  const auto stiffness_at = [&](const std::string& tolerance) {
    const Json json = solved(R"(mesh: {file: berea.tif, crop: {from: [0, 0, 0], size: [160, 160, 160]}}
materials: [{labels: 0, void: true}, {labels: 255, young: 94.5, poisson: 0.074}]
analysis: {type: homogenization, boundary: periodic, cases: [xx]}
output: {fields: []})",
                             {"--backend", GetParam(), "--set", "solver.tolerance=" + tolerance});
    return json.at("stiffness").at(0).at(0).get<double>();
  };
  EXPECT_NEAR(stiffness_at("1e-2") / stiffness_at("1e-5"), 1, 2e-5);
}

// Gassmann's equations, on chfem's dry tensor.
TEST_P(ReferenceScan, SaturatedBerea) {
  if (GetParam() == "cpu") GTEST_SKIP() << "400^3 voxels take too long without a GPU";
  unzip("scans/berea.zip", "berea.tif");
  const Json json = solved(R"(mesh: {file: berea.tif}
materials: [{labels: 0, bulk: 2.2, shear: 0}, {labels: 255, young: 94.5, poisson: 0.074}]
analysis: {type: homogenization, cases: [xx]}
output: {fields: []})",
                           {"--backend", GetParam()});
  EXPECT_LE(json.at("cases").at(0).at("iterations"), 2 * 15) << "twice those of the dry rock";
  constexpr double mineral = 94.5 / (3 * (1 - 2 * 0.074));
  constexpr double porosity = 1 - 51427006 / 64e6;
  constexpr double biot = 1 - (51.108 + 6.136 + 6.214) / (3 * mineral);
  constexpr double mean_biot = 1 - (51.108 + 49.997 + 51.745 + 2 * (6.136 + 6.214 + 6.325)) / (9 * mineral);
  const double gassmann = 51.108 + biot * biot / ((mean_biot - porosity) / mineral + porosity / 2.2);
  EXPECT_NEAR(json.at("stiffness").at(0).at(0).get<double>() / gassmann, 1, 1e-4);
}

// Published with parosol-py.
TEST_P(ReferenceScan, ThinTrabecularBone) {
  const Json test = result_of(R"(mesh: {file: scans/trab1240.npy, spacing: 0.0606985}
materials: [{labels: 0, void: true}, {labels: 1, young: 10000, poisson: 0.3}]
analysis: {type: test, strain: -0.01}
output: {fields: [energy_density]})",
                              49)
                        .at("test");
  EXPECT_NEAR(test.at("force").get<double>() / -71.519, 1, 5e-4);
  EXPECT_NEAR(test.at("stiffness").get<double>() / 935.13, 1, 5e-4);
  EXPECT_NEAR(test.at("failure_load").get<double>() / -50.933, 1, 5e-4);

  unzip("scans/trab1240_sed.npz", "sed.npy");
  const std::vector<double> theirs =
      std::visit([](const auto& values) { return std::vector<double>(values.begin(), values.end()); },
                 load_image({.file = path("sed.npy")}).image.values);
  const std::vector<double> ours =
      read_result_vti(path("out/solution.vti")).arrays.at("energy_density").values;
  ASSERT_EQ(ours.size(), theirs.size());
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    error += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
    norm += theirs[i] * theirs[i];
  }
  EXPECT_LT(std::sqrt(error / norm), 2e-3);
}

// From ParOSol.
TEST_P(ReferenceScan, TrabecularBone) {
  const Json json = result_of(R"(mesh: {file: scans/lhdl_200.tif, spacing: 0.0195}
materials: [{labels: 0, void: true}, {labels: 1, young: 18000, poisson: 0.3}]
analysis: {type: test, strain: -0.01}
output: {fields: []})",
                              13);
  EXPECT_NEAR(json.at("test").at("force").get<double>() / -233.470, 1, 1e-4);
}

constexpr const char* vertebra_config =
    R"(mesh: {file: scans/l2_density.nii.gz, regions: scans/l2_regions.nii.gz}
materials:
  - {region: [0, 5, 6], void: true}
  - {region: [1, 2, 3, 4], young: {scale: 2980, reference: 1000, exponent: 1.05, min: 1e-4}, poisson: 0.3}
  - {name: pmma, young: 2500, poisson: 0.3}
analysis: {type: test, strain: -0.01, ends: sliding}
output: {fields: []})";

// From version 0.1, on an image that NumPy had merged.
TEST_P(ReferenceScan, VertebraWithItsRegions) {
  const Json json =
      solved(vertebra_config, {"--backend", GetParam(), "--set", "materials.0.region=0", "--set",
                               "materials.2.region=[5, 6]", "--set", "analysis.lower={region: 5, end: z_min}",
                               "--set", "analysis.upper={region: 6, end: z_max}"});
  EXPECT_NEAR(json.at("test").at("stiffness").get<double>(), 10547, 0.5);
}

// The benchmark's own caps are shaped by other rules.
TEST_P(ReferenceScan, VertebraWithCapsOfOurOwn) {
  const Arguments caps{"--backend", GetParam(), "--set",
                       "mesh.caps={thickness: 3, depth: 5, material: pmma, region: [1, 2]}"};
  const Json test = solved(vertebra_config, caps).at("test");
  EXPECT_NEAR(test.at("stiffness").get<double>() / 10547, 1, 0.05);
  EXPECT_EQ(test.at("failure_criterion").at("materials"), Json{"material_1"});
  // The margin has no part in the answer.
  Arguments cropped = caps;
  cropped.insert(cropped.end(), {"--set", "mesh.crop=solid"});
  const Json tight = solved(vertebra_config, cropped).at("test");
  EXPECT_NEAR(tight.at("apparent_modulus").get<double>() / test.at("apparent_modulus").get<double>(), 1,
              1e-6);
}

// From parosol-py, at its tolerance of 1e-4.
TEST_P(ReferenceScan, VertebraBondedBelowAndSlidingAbove) {
  const Json json = result_of(R"(mesh: {file: formats/vertebra.nii.gz}
materials: [{labels: 0, void: true}, {labels: 2500, name: cap, young: 2500, poisson: 0.3}, {above: 0, young: value, poisson: 0.3}]
analysis:
  type: test
  displacement: -0.2924
  ends: {lower: bonded, upper: sliding}
  lower: {material: cap, end: z_min}
  upper: {material: cap, end: z_max}
output: {fields: []})",
                              12);
  EXPECT_NEAR(json.at("test").at("force").get<double>() / -6830.07, 1, 2e-4);
}

// The wrap would cut most struts, and about halve the stiffness.
TEST_P(ReferenceScan, BoneIsHomogenizedBetweenMirrorsAndRockIsWrapped) {
  const auto choices = [&](const std::string& file) {
    const Exit exit = solve(fmt::format(R"(mesh: {{file: {}}}
materials: [{{labels: 0, void: true}}, {{above: 0, young: 1, poisson: 0.3}}]
analysis: {{type: homogenization}})",
                                        file),
                            {"--check", "--backend", GetParam()});
    return exit.out;
  };
  using testing::ContainsRegex;
  for (const std::string bone : {"scans/lhdl_200.tif", "scans/trab1240.npy"})
    EXPECT_THAT(choices(bone), ContainsRegex("Element +full.*Boundary +mixed")) << bone;
  unzip("scans/ketton.zip", "ketton.tif");
  EXPECT_THAT(choices("ketton.tif"), ContainsRegex("Element +full.*Boundary +periodic"));
}

}  // namespace
}  // namespace feconv
