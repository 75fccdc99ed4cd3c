// Whole jobs from a scan to a number, each in one config, through the program.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "app/run.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using testing::HasSubstr;

class Jobs : public Program {
 protected:
  Jobs() {
    std::filesystem::create_directory_symlink(std::filesystem::absolute("configs/scans"), path("scans"));
  }

  /// A byte a voxel. `value` takes the voxel's centre.
  void write_raw(const std::string& name, const Index3& size,
                 const std::function<int(double, double, double)>& value) const {
    std::string bytes;
    for (Index i = 0; i < product(size); ++i) {
      const Index3 at = point_at(i, size);
      bytes += static_cast<char>(value(static_cast<double>(at[0]) + 0.5, static_cast<double>(at[1]) + 0.5,
                                       static_cast<double>(at[2]) + 0.5));
    }
    write(name, bytes);
  }

  const std::string scan_config_ = read_file("configs/bone-scan.yaml");
};

double number_at(const Json& summary, const std::string& pointer) {
  return summary.at(Json::json_pointer(pointer)).get<double>();
}

TEST_F(Jobs, AGreyScanGivesLoadSharesForEachSlice) {
  EXPECT_THAT(solve(scan_config_, {"--check"}).out,
              HasSubstr("Calibration       0.195312 x value - 390, in mg HA/cm3"));
  const Json json = solved(scan_config_);
  const std::vector<CsvRow> slices = read_csv(path("out/slices.csv"));
  ASSERT_EQ(slices.size(), 32);
  double cortical_volume = 0;
  for (const CsvRow& slice : slices) {
    EXPECT_NEAR(std::stod(slice.at("cortical.share")) + std::stod(slice.at("trabecular.share")), 1, 1e-4);
    cortical_volume += std::stod(slice.at("cortical.area")) * 0.0607;
  }
  // The shell between two ellipses, from which the scan was made.
  EXPECT_NEAR(cortical_volume / (std::numbers::pi * (22 * 22 - 17 * 17) / 1.15 * 32 * std::pow(0.0607, 3)), 1,
              0.02);
  EXPECT_NEAR(std::stod(slices.back().at("cortical.share")),
              number_at(json, "/cases/0/materials/cortical/load_share/upper"), 1e-4);
  const std::string page = read_file(path("out/report.html"));
  EXPECT_THAT(page, testing::AllOf(HasSubstr("<h1>young_grey.aim · run.yaml"), HasSubstr("Where it fails"),
                                   HasSubstr(">upper</text>")));
  // The summary's config repeats the run.
  EXPECT_EQ(solved(json.at("config").dump()).at("test"), json.at("test"));
}

TEST_F(Jobs, ACheckWritesThePreparedImageAndReplacesNothingElse) {
  ASSERT_EQ(solve(scan_config_, {"--check", "--prepared", "model.vti"}).code, 0);
  const StoredGrid grid = read_result_vti(path("model.vti"));
  const Index centre = flat_index({24, 24, 0}, {48, 48, 32});
  const Index in_cortex = flat_index({4, 24, 0}, {48, 48, 32});
  EXPECT_EQ(std::pair(grid.arrays.at("region").values[centre], grid.arrays.at("material").values[in_cortex]),
            std::pair(2.0, 1.0));
  EXPECT_NEAR(grid.arrays.at("label").values[in_cortex], 900, 100);
  EXPECT_FALSE(grid.visible[0]);
  EXPECT_FALSE(listing("").contains("out"));

  for (const char* name : {"model.vti", "model.nii.gz", "model.nii.gz"})
    EXPECT_EQ(solve(scan_config_, {"--check", "--prepared", name}).code, 0);
  EXPECT_EQ(load_image({path("model.nii.gz")}).image.size, (Index3{48, 48, 32}));
  write("mine.vti", "mine");
  EXPECT_THAT(solve(scan_config_, {"--check", "--prepared", "mine.vti"}).err, HasSubstr("would be replaced"));
  EXPECT_THAT(
      solve(block_config, {"--check", "--prepared", "model.nii.gz", "--set", "mesh={file: model.nii.gz}"})
          .err,
      HasSubstr("would be replaced"));
  EXPECT_EQ(read_file(path("mine.vti")), "mine");
}

TEST_F(Jobs, ImagesOfFieldsAreTheSameOnSeveralRanks) {
  const auto image_of = [&](int count, const std::string& format) {
    const ConfigInput input{.text = block_config,
                            .overrides = {"mesh.refine=3", "analysis.ends=bonded",
                                          "output={fields: [von_mises, stress], images: " + format + "}",
                                          "solver={backend: cpu, tolerance: 1e-10}"},
                            .output = path("out")};
    on_ranks(count, [&](const Communicator& ranks) { run(input, {}, {}, ranks); });
    return load_image(
               {path(format == "nrrd" ? "out/solution.von_mises.nrrd" : "out/solution.von_mises.nii.gz")})
        .image;
  };
  const Image plain = image_of(1, "nifti");
  const std::vector<double> expected =
      read_result_vti(path("out/solution.vti")).arrays.at("von_mises").values;
  for (const Image& image : {plain, image_of(3, "nifti"), image_of(2, "nrrd")})
    EXPECT_THAT(std::get<std::vector<float>>(image.values),
                testing::Pointwise(testing::FloatNear(1e-5), expected));
  EXPECT_EQ(listing("out/earlier"), std::set<std::string>{"1"});
}

// A shaft that lies askew in the scan, with a head on one side and a trochanter on the other.
TEST_F(Jobs, AFemurInASidewaysFallHasAFailureLoad) {
  const auto femur = [](double x, double y, double z) {
    const bool in_shaft = std::hypot(x, y) < 6 && z > -22 && z < 10;
    const bool in_neck = std::hypot(x, z - 8) < 5 && std::abs(y) < 12;
    return in_shaft || in_neck || std::hypot(x, y - 12, z - 10) < 8 || std::hypot(x, y + 8, z - 6) < 8 ? 200
                                                                                                       : 0;
  };
  write_raw("upright.raw", {24, 48, 48},
            [&](double x, double y, double z) { return femur(x - 12, y - 24, z - 24); });
  const double cosine = std::cos(std::numbers::pi / 9);
  const double sine = std::sin(std::numbers::pi / 9);
  write_raw("askew.raw", {30, 70, 70}, [&](double x, double y, double z) {
    return femur(0.8 * (x - 15), 0.8 * (cosine * (y - 35) - sine * (z - 35)),
                 0.8 * (sine * (y - 35) + cosine * (z - 35)));
  });
  const std::string config = R"(mesh:
  file: askew.raw
  size: [30, 70, 70]
  spacing: 0.8
  crop: solid
  rotate: {axis: x, angle: 20}
  resample: 1
  caps: {axis: y, thickness: 3, depth: 3, material: pmma}
materials:
  - {labels: 0, void: true}
  - {above: 0, name: bone, young: {scale: 10500, reference: 1000, exponent: 2.29, calibration: [2, 0]}, poisson: 0.3}
  - {name: pmma, young: 2500, poisson: 0.3}
analysis:
  type: static
  conditions:
    - {name: ground, where: y_min, displacement: [free, 0, free]}
    - {name: shaft, where: {surface: z_min, depth: 2}, displacement: [0, free, 0]}
    - {name: head, where: y_max, displacement: [free, -0.1, free]}
  failure: {critical_strain: 0.007}
output: {fields: []})";
  const Json turned = solved(config);
  const Json upright = solved(config, {"--set",
                                       "mesh={file: upright.raw, size: [24, 48, 48], crop: solid, caps: "
                                       "{axis: y, thickness: 3, depth: 3, material: pmma}}"});
  const std::string failure = "/cases/0/places/head/failure_force/1";
  EXPECT_NEAR(number_at(turned, failure) / number_at(upright, failure), 1, 0.1);
  EXPECT_DOUBLE_EQ(number_at(turned, failure),
                   number_at(turned, "/failure_factor") * number_at(turned, "/cases/0/places/head/force/1"));
  EXPECT_EQ(turned.at("failure_criterion").at("materials"), Json{"bone"});
  EXPECT_EQ(turned.at("config").at("mesh").at("interpolation"), "linear");
}

// A stiff pin in a thin disc that is held round its rim. The disc shears, with the stiffness 2 pi G t / ln(b
// / a).
TEST_F(Jobs, AScrewsStiffnessComesFromTheSummary) {
  write_raw("screw.raw", {48, 48, 3},
            [](double x, double y, double) { return std::hypot(x - 24, y - 24) < 6 ? 2 : 1; });
  const Json json = solved(R"(mesh: {file: screw.raw, size: [48, 48, 3], spacing: 0.25}
materials:
  - {labels: 1, name: bone, young: 260, poisson: 0.3}
  - {labels: 2, name: screw, young: 1e6, poisson: 0.3}
analysis:
  type: static
  conditions:
    - {name: flat, where: {any: [z_min, z_max]}, displacement: [0, 0, free]}
    - {name: ring, where: {all: [{surface: z_max, depth: 0}, {cylinder: {axis: z, centre: [6, 6], radius: [4.5, 7]}}]}, displacement: [0, 0, 0]}
    - {name: pull, where: {material: screw, end: z_max}, force: [0, 0, 1]}
)");
  const double stiffness = number_at(json, "/cases/0/places/pull/force/2") /
                           number_at(json, "/cases/0/places/pull/mean_displacement/2");
  EXPECT_NEAR(stiffness / (2 * std::numbers::pi * 100 * 0.75 / std::log(4.5 / 1.5)), 1, 0.1);
  EXPECT_NEAR(number_at(json, "/cases/0/places/ring/force/2"), -1, 1e-5);
  EXPECT_EQ(number_at(json, "/cases/0/places/ring/mean_displacement/2"), 0);
}

TEST_F(Jobs, CapsKeepTheirShapeUnderAccuracyAndCoarsen) {
  const std::string config =
      R"(mesh: {file: bar.raw, size: [4, 4, 12], caps: {thickness: 2.2, depth: 0, material: resin}}
materials: [{labels: 0, void: true}, {labels: 1, young: 100, poisson: 0}, {name: resin, young: 10, poisson: 0}]
analysis: {type: test, strain: -0.01})";
  write_raw("bar.raw", {4, 4, 12}, [](double, double, double z) { return z > 2 && z < 10; });
  for (const Arguments& more : {Arguments{}, {"--set", "accuracy=0.01"}, {"--set", "mesh.coarsen=2"}}) {
    const Json json = solved(config, more);
    EXPECT_NEAR(number_at(json, "/test/stiffness"), 16 / (8.0 / 100 + 4.0 / 10), 1e-4);
    EXPECT_LT(number_at(json, "/resolution_error"), 1e-3);
  }
}

TEST_F(Jobs, CapsAreNoPartOfTheMaskAndAnUnusedEntryIsNamed) {
  write_raw("bar.raw", {4, 4, 8}, [](double x, double, double) { return x < 2; });
  write_raw("mask.raw", {4, 4, 8}, [](double x, double, double) { return x < 3; });
  const Json json = solved(R"(
mesh: {file: bar.raw, size: [4, 4, 8], mask: mask.raw, regions: mask.raw, caps: {thickness: 2, depth: 0, material: bone}}
materials: [{labels: 0, void: true}, {name: bone, labels: 1, young: 100, poisson: 0}, {name: screw, region: 7, young: 1, poisson: 0}]
analysis: {type: test, strain: -0.01})");
  EXPECT_NEAR(number_at(json, "/materials/bone/volume_fraction_in_mask"), 2.0 / 3, 1e-12);
  EXPECT_THAT(json.at("warnings").dump(), HasSubstr("'screw' has no voxels"));
}

TEST_F(Jobs, MistakesInTheNewKeysAreNamed) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"mesh.crop=bone", "the word solid"},
      {"mesh.calibrate=true", "no calibration of its own"},
      {"mesh.smooth={sigma: 1e9}", "at most 256"},
      {"mesh.interpolation=linear", "only to 'rotate' and 'resample'"},
      {"mesh={generate: {shape: block, size: 4}, resample: 2, refine: 2}", "Give one of them"},
      {"mesh.resample=1e-9", "each axis must have"},
      {"mesh.caps={thickness: 1, depth: 0, material: pmma}", "expected one of steel"},
      {"mesh.caps={thickness: 1, depth: 9, material: steel}", "would span it"},
      {"materials.0.region=1", "mesh.regions"},
      {"materials.1={name: pmma, young: 1, poisson: 0}", "which image values"},
      {"analysis.upper=[z_max, x_max]", "{any: [...]}"},
      {"analysis={type: test, kind: shear, strain: 1, ends: {upper: sliding}}", "carry no load"},
      {"analysis={type: static, conditions: [{where: z_min, displacement: {file: absent.npy}}]}",
       "cannot be opened"}};
  for (const auto& [assignment, words] : mistakes)
    EXPECT_THAT(solve(block_config, {"--set", assignment}), testing::FieldsAre(2, "", HasSubstr(words)))
        << assignment;
}

}  // namespace
}  // namespace feconv
