// The result files, read back and compared with a homogeneous strain, whose fields are known.
#include <gmock/gmock.h>

#include <cmath>

#include "app/output/chunks.hpp"
#include "app/run.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"

namespace feconv {
namespace {

using testing::ElementsAre;

/// lambda = mu = 80, so the stresses are 640, 800, 960, 320, 400, 480.
constexpr const char* strained_cell = R"(materials: [{labels: 1, young: 200, poisson: 0.25}]
analysis: {type: homogenization, cases: [], load: {strain: [1, 2, 3, 4, 5, 6]}}
output: {fields: [displacement, reaction, strain, stress, von_mises, energy_density], hdf5: true}
)";

class Files : public Program {
 protected:
  void solve_cell(const std::string& size, const std::string& precision = "mixed") const {
    std::ignore = solved(
        strained_cell, {"--set", "mesh={generate: {shape: block, size: " + size + "}, spacing: [0.5, 1, 2]}",
                        "--set", "solver.precision=" + precision});
  }
};

/// The values are `tuple`, `count` times over.
void expect_uniform(const std::vector<double>& values, const std::vector<double>& tuple, std::size_t count) {
  ASSERT_EQ(values.size(), count * tuple.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    ASSERT_NEAR(values[i] / tuple[i % tuple.size()], 1, 1e-4) << i;
}

TEST_F(Files, AVtiFollowsParaViewsConventions) {
  for (const auto& [precision, bytes] : {std::pair{"mixed", 4}, {"double", 8}}) {
    solve_cell("[4, 3, 2]", precision);
    const StoredGrid grid = read_result_vti(path("out/load.vti"));
    // Where ParaView 5.11 with a newer expat needs the tag to be.
    EXPECT_EQ((read_file(path("out/load.vti")).find("<AppendedData") + 18) % 4096, 0);
    EXPECT_THAT(grid.nodes, ElementsAre(5, 4, 3));
    EXPECT_THAT(grid.spacing, ElementsAre(0.5, 1, 2));
    EXPECT_THAT(grid.active, ElementsAre("von_mises", "displacement", "stress"));
    expect_uniform(grid.arrays.at("label").values, {1}, 24);
    expect_uniform(grid.arrays.at("strain").values, {1, 2, 3, 3, 2, 2.5}, 24);
    expect_uniform(grid.arrays.at("stress").values, {640, 800, 960, 480, 320, 400}, 24);
    expect_uniform(grid.arrays.at("von_mises").values, {std::sqrt(76800 + 3 * 492800)}, 24);
    expect_uniform(grid.arrays.at("energy_density").values, {5640}, 24);
    EXPECT_THAT(grid.arrays.at("stress").component_names, ElementsAre("XX", "YY", "ZZ", "XY", "YZ", "XZ"));
    EXPECT_EQ(grid.arrays.at("stress").value_bytes, bytes);
    EXPECT_TRUE(grid.arrays.at("displacement").nodal && grid.arrays.at("reaction").nodal);
    // The far corner, (2, 3, 4), moves by the strain tensor times that.
    const std::vector<double>& u = grid.arrays.at("displacement").values;
    expect_uniform({u.end()[-3] - u[0], u.end()[-2] - u[1], u.end()[-1] - u[2]}, {21, 20, 23}, 1);
  }
}

TEST_F(Files, AVtiHidesWhatWasNotSolvedAndOverlaysItsInput) {
  write("a.mhd",
        "NDims = 3\nDimSize = 3 1 2\nElementType = MET_UCHAR\nElementSpacing = 2 4 6\nOffset = 10 20 "
        "30\nElementDataFile = a.raw\n");
  write("a.raw", std::string("\1\0\1\1\0\0", 6));
  const Json json =
      solved(block_config, {"--set", "mesh={file: a.mhd}", "--set", "materials.1={labels: 0, void: true}"});
  EXPECT_EQ(json.at("mesh").at("removed_voxels"), 1);
  EXPECT_EQ(json.at("mesh").at("spacing_source"), "file");
  const StoredGrid grid = read_result_vti(path("out/solution.vti"));
  EXPECT_THAT(grid.origin, ElementsAre(9, 18, 27));
  EXPECT_THAT(grid.arrays.at("label").values, ElementsAre(1, 0, 1, 1, 0, 0));
  EXPECT_THAT(grid.visible, ElementsAre(true, false, false, true, false, false));
}

TEST_F(Files, AVtiOfMostlyVoidIsCompressedAndStillReadByVtk) {
  // Columns along z, in uniform compression. The stress fills several parts, and its last block is short.
  const Index3 size{90, 81, 70};
  const auto in_column = [&](Index voxel) {
    return voxel % size[0] % 30 < 7 && voxel / size[0] % size[1] % 27 < 9;
  };
  std::string voxels(product(size), '\0');
  for (Index k = 0; k < product(size); ++k) voxels[k] = in_column(k) ? '\1' : '\0';
  write("a.raw", voxels);
  std::ignore = solved(
      block_config, {"--set", "mesh={file: a.raw, size: [90, 81, 70]}", "--set", "materials.0.poisson=0",
                     "--set", "materials.1={labels: 0, void: true}", "--set", "analysis.ends=bonded", "--set",
                     "output={fields: [displacement, stress], hdf5: true}"});
  EXPECT_LT(std::filesystem::file_size(path("out/solution.vti")), 38 * product(size) / 8);
  const StoredGrid grid = read_result_vti(path("out/solution.vti"));
  const std::vector<double>& stress = grid.arrays.at("stress").values;
  ASSERT_EQ(std::ssize(stress), 6 * product(size));
  Index wrong = 0;
  for (Index k = 0; k < product(size); ++k) {
    const bool right = in_column(k) ? std::abs(stress[6 * k + 2] + 2) < 1e-3 : stress[6 * k + 2] == 0;
    wrong +=
        right && grid.visible[k] == in_column(k) && grid.arrays.at("label").values[k] == voxels[k] ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_TRUE(read_result_array(path("out/results.h5"), "solution/displacement").values ==
              grid.arrays.at("displacement").values);
}

TEST_F(Files, AVtiAndItsFieldsTurnWithTheInput) {
  // The image's z runs along [0.6, 0, 0.8], and its y is mirrored.
  write("a.nrrd",
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1 1 2\nencoding: text\nspace: LPS\nspace origin: "
        "(7,-5,1)\n"
        "space directions: (8,0,-6) (0,-10,0) (6,0,8)\nspace units: \"microns\" \"um\" \"um\"\n\n1 1\n");
  const Json json =
      solved(block_config, {"--set", "mesh={file: a.nrrd}", "--set", "materials.0.poisson=0", "--set",
                            "analysis.ends=bonded", "--set", "output.fields=[displacement, strain, stress]"});
  EXPECT_EQ(json.at("mesh").at("unit"), "um");
  EXPECT_EQ(json.at("mesh").at("direction"), Json::parse("[[0.8, 0, 0.6], [0, -1, 0], [-0.6, 0, 0.8]]"));
  EXPECT_NEAR(json.at("cases")[0].at("mean_stress")[2].get<double>(), -2, 1e-5);
  const StoredGrid grid = read_result_vti(path("out/solution.vti"));
  const auto near = [](const std::vector<double>& values) {
    return testing::Pointwise(testing::DoubleNear(1e-5), values);
  };
  EXPECT_THAT(grid.origin, near({0, 0, 0}));
  EXPECT_THAT(grid.far_corner, near({20, -10, 10}));
  const std::vector<double>& u = grid.arrays.at("displacement").values;
  EXPECT_THAT(std::vector(u.end() - 3, u.end()), near({-0.12, 0, -0.16}));
  for (const auto& [name, axial] : {std::pair{"strain", -0.01}, {"stress", -2.0}}) {
    const std::vector<double>& t = grid.arrays.at(name).values;
    EXPECT_THAT(std::vector(t.begin(), t.begin() + 6),
                near({0.36 * axial, 0, 0.64 * axial, 0, 0, 0.48 * axial}));
  }
}

TEST_F(Files, ARefusalSaysWhereTheScannersAxesAre) {
  write("a.mhd",
        "NDims = 3\nDimSize = 1 1 2\nElementType = MET_UCHAR\nTransformMatrix = 0 0 1 0 1 0 1 0 "
        "0\nElementDataFile = a.raw\n");
  write("a.raw", std::string("\0\1", 2));
  const Exit exit =
      solve(block_config, {"--set", "mesh={file: a.mhd}", "--set", "materials.1={labels: 0, void: true}"});
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.err, testing::AllOf(testing::HasSubstr("touches no solid"),
                                       testing::HasSubstr("the scanner's z is this image's x")));
}

TEST_F(Files, Hdf5HoldsTheFieldsInTheSummarysConventions) {
  // The stress fills two chunks and part of a third.
  solve_cell("[50, 40, 45]");
  const std::filesystem::path file = path("out/results.h5");
  EXPECT_EQ(read_result_text(file, "summary"), read_file(path("out/summary.json")));
  const StoredArray stress = read_result_array(file, "load/stress");
  EXPECT_THAT(stress.extents, ElementsAre(45, 40, 50, 6));
  EXPECT_TRUE(stress.compressed);
  expect_uniform(stress.values, {640, 800, 960, 320, 400, 480}, 90000);
  expect_uniform(read_result_array(file, "load/strain").values, {1, 2, 3, 4, 5, 6}, 90000);
  expect_uniform(read_result_array(file, "label").values, {1}, 90000);
  expect_uniform(read_result_array(file, "solid").values, {1}, 90000);
  const StoredArray displacement = read_result_array(file, "load/displacement");
  EXPECT_THAT(displacement.extents, ElementsAre(46, 41, 51, 3));
  EXPECT_TRUE(displacement.values == read_result_vti(path("out/load.vti")).arrays.at("displacement").values);
}

TEST(Chunks, OfAHugeImageAreCompressedOneAtATime) {
  const SlabArray stress{.value_bytes = sizeof(float), .components = 6};
  constexpr double plane = 4096.0 * 4096 * 6 * sizeof(float);
  // As it is read, shuffled and deflated.
  EXPECT_NEAR(static_cast<double>(funnel_bytes(stress, Partition{{4096, 4096, 32}})) / plane, 3, 0.01);
}

TEST_F(Files, TheLibrarySolvesAnImageInMemoryAndLeavesKeptFieldsAlone) {
  const Image image{.size = {2, 1, 1}, .values = std::vector<std::uint8_t>{1, 1}};
  for (const bool with_files : {false, true}) {
    std::vector<Field> kept;
    ConfigInput input{.text = strained_cell, .overrides = {"output.fields=[strain]"}};
    if (with_files) input.output = path("out");
    const Outcome outcome =
        run(input, image, {.fields = [&](const CaseFields& solved) { kept = solved.fields; }});
    EXPECT_EQ(Json::parse(outcome.summary).at("mesh").at("solid_voxels"), 2);
    EXPECT_EQ(outcome.files.size(), with_files ? 4 : 0);
    const float* strain = std::get<0>(kept.at(0).values).get();
    expect_uniform({strain, strain + 12}, {1, 2, 3, 4, 5, 6}, 2);
  }
  expect_uniform(read_result_vti(path("out/load.vti")).arrays.at("strain").values, {1, 2, 3, 3, 2, 2.5}, 2);
}

}  // namespace
}  // namespace feconv
