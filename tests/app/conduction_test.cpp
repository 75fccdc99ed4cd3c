// Conduction as a user meets it: the config, the summary, the files and the report.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"

namespace feconv {
namespace {

using testing::HasSubstr;
using Conduction = Program;

/// A quarter of it, along z, is the second material.
const std::string two_layers =
    R"(mesh: {generate: {shape: laminate, size: [2, 3, 8], volume_fraction: 0.25}, spacing: 0.5}
materials:
  - {labels: 0, name: resin, young: 3, poisson: 0.35, conductivity: 2}
  - {labels: 1, name: foil, young: 70, poisson: 0.3, plasticity: {model: von_mises, yield: 1}, conductivity: [10, 20, 6]}
analysis: {type: conduction}
)";

const std::string holed_cell = R"(mesh: {generate: {shape: sphere, size: 12, volume_fraction: 0.2}}
materials: [{labels: 0, void: true, conductivity: 4}, {labels: 1, young: 1, poisson: 0.3, conductivity: 0}]
analysis: {type: conduction, cases: z}
output: {fields: []}
)";

TEST_F(Conduction, OneListOfMaterialsServesBothAnalyses) {
  const Json json = solved(two_layers, {"--set", "output.hdf5=true"});
  const auto tensor = json.at("conductivity").get<Matrix3>();
  EXPECT_NEAR(tensor[0][0], 4, 1e-9);
  EXPECT_NEAR(tensor[1][1], 6.5, 1e-9);
  EXPECT_NEAR(tensor[2][2], 2.4, 1e-9);
  EXPECT_FALSE(json.contains("tortuosity"));
  EXPECT_NEAR(json.at("cases").at(2).at("materials").at("foil").at("mean_gradient").at(2), 0.4, 1e-6);
  EXPECT_NEAR(json.at("cases").at(1).at("materials").at("foil").at("greatest_temperature"), 1.5, 1e-6);
  EXPECT_THAT(read_file(path("out/report.html")), HasSubstr("Effective conductivity"));

  const StoredGrid grid = read_result_vti(path("out/z.vti"));
  EXPECT_TRUE(grid.arrays.at("temperature").nodal);
  EXPECT_NEAR(grid.arrays.at("temperature").values.back() - grid.arrays.at("temperature").values.front(), 4,
              1e-5);
  EXPECT_NEAR(grid.arrays.at("flux").values.at(2), -2.4, 1e-5);
  EXPECT_EQ(read_result_array(path("out/results.h5"), "z/flux").values, grid.arrays.at("flux").values);
  EXPECT_TRUE(solved(two_layers, {"--set", "analysis.type=homogenization"}).contains("stiffness"));
}

TEST_F(Conduction, TheFluxIsAlongTheWorldsAxesInParaView) {
  write("block.nrrd",
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 1 1 1\nspace: left-posterior-superior\n"
        "space directions: (0,1,0) (-1,0,0) (0,0,1)\nencoding: raw\n\n\x01");
  std::ignore = solved(
      "mesh: {file: block.nrrd}\nmaterials: [{labels: 1, conductivity: 3}]\nanalysis: {type: conduction}");
  EXPECT_THAT(read_result_vti(path("out/x.vti")).arrays.at("flux").values, testing::ElementsAre(0, -3, 0));
}

TEST_F(Conduction, ConditionsReportTheirFlows) {
  const Exit exit = solve(
      two_layers,
      {"--set",
       "analysis.conditions=[{name: <hot>, where: z_min, temperature: 100}, {where: z_max, flow: -9}]"});
  ASSERT_EQ(exit.code, 0) << exit;
  const Json places = summary().at("cases").at(0).at("places");
  EXPECT_NEAR(places.at("<hot>").at("flow"), 9, 1e-5);
  EXPECT_NEAR(places.at("z_max").at("mean_temperature"), 100 - 9 / 1.5 / 2.4 * 4, 1e-5);
  EXPECT_THAT(exit.out, HasSubstr("from 90 to 100"));
  EXPECT_THAT(read_file(path("out/report.html")), testing::Not(HasSubstr("<hot>")));
}

// Rayleigh's series for a cubic array of insulating spheres, to the term that matters here.
TEST_F(Conduction, AccuracyExtrapolatesTheTortuosity) {
  const double exact = 1 + 0.6 / (-2 - 0.2 + 1.3045 * 0.75 * std::pow(0.2, 10.0 / 3));
  const Json json = solved(holed_cell, {"--set", "accuracy=0.002"});
  EXPECT_NEAR(json.at("formation_factor").at(2).get<double>() * exact, 1, 0.002);
  EXPECT_NEAR(json.at("tortuosity").at(2).get<double>() * exact, 0.8, 0.002);
  EXPECT_TRUE(json.at("tortuosity").at(0).is_null());
  EXPECT_GE(json.at("levels").size(), 3);
}

TEST_F(Conduction, CoarseningIsMeasuredOnTheAxesThatConduct) {
  // Three layers of 16 across x, which become four.
  std::string plate;
  for (int voxel = 0; voxel < 16 * 4 * 4; ++voxel) plate += voxel % 16 < 3 ? '\1' : '\0';
  write("plate.raw", plate);
  const Json json = solved(R"(mesh: {file: plate.raw, size: [16, 4, 4], dtype: uint8, coarsen: 4}
materials: [{labels: 0, void: true}, {labels: 1, conductivity: 1}]
analysis: {type: conduction, cases: [x, z]})");
  EXPECT_EQ(json.at("conductivity").at(0).at(0), 0);
  EXPECT_NEAR(json.at("coarsening_error"), 0.25, 1e-4);
  EXPECT_NEAR(json.at("cases").at(0).at("resolution_error"), 0.25, 1e-4);
}

TEST_F(Conduction, CropSolidKeepsAnInsulatorButNotTheVoid) {
  write("row.raw", std::string("\0\1\2\1\1\0", 6));
  const Json json = solved(R"(mesh: {file: row.raw, size: [6, 1, 1], dtype: uint8, crop: solid}
materials: [{labels: 0, void: true}, {labels: 1, conductivity: 0}, {labels: 2, conductivity: 100}]
analysis: {type: conduction, cases: z})");
  EXPECT_NEAR(json.at("conductivity").at(2).at(2), 25, 1e-9);
}

TEST_F(Conduction, AccuracyLooksFurtherForAPathThroughAShape) {
  const Exit exit =
      solve(holed_cell, {"--set", "accuracy=0.02", "--set",
                         "mesh={generate: {shape: sphere, size: 8, radius: 0.72}, voxels: whole}"});
  EXPECT_EQ(summary().at("levels").size(), 3) << exit;
  EXPECT_THAT(exit.out, HasSubstr("staircase"));
}

TEST_F(Conduction, APhaseThatDoesNotCrossGivesZeroAndSaysSo) {
  for (const char* more : {"output.fields=[flux]", "accuracy=0.01", "output.hdf5=true"}) {
    const Exit exit = solve(holed_cell, {"--set", "materials.0.conductivity=0", "--set",
                                         "materials.1.conductivity=1", "--set", more});
    ASSERT_EQ(exit.code, 0) << exit;
    EXPECT_EQ(summary().at("conductivity").at(2).at(2), 0);
    EXPECT_TRUE(summary().at("formation_factor").at(2).is_null());
    EXPECT_THAT(exit.err, HasSubstr("No conducting path crosses the sample along z"));
  }
}

TEST_F(Conduction, AnotherRunKeepsItsFieldsWhole) {
  std::ignore = solved(two_layers, {"--set", "output.images=nrrd"});
  const std::string field = read_file(path("out/x.vti"));
  std::ignore = solved(two_layers, {"--set", "analysis.cases=z"});
  EXPECT_EQ(read_file(path("out/earlier/1/x.vti")), field);
  EXPECT_TRUE(std::filesystem::exists(path("out/earlier/1/y.flux.nrrd")));
  EXPECT_FALSE(std::filesystem::exists(path("out/x.vti")));
  EXPECT_EQ(summary().at("cases").size(), 1);
}

TEST_F(Conduction, ItKeepsTheResultsOfElasticity) {
  std::ignore =
      solved(two_layers, {"--set", "output.fields=[]", "--set",
                          "analysis={type: static, conditions: [{where: z_min, displacement: [0, 0, 0]}]}"});
  const Exit exit = solve(two_layers, {"--set", "output.fields=[]", "--set",
                                       "analysis.conditions=[{where: z_min, temperature: 1}]"});
  EXPECT_THAT(exit.err, HasSubstr("because they are of elasticity"));
  EXPECT_EQ(summary("out/earlier/1").at("config").at("analysis").at("type"), "static");
}

TEST_F(Conduction, ACheckWithoutMaterialsSuggestsAConductivity) {
  const Exit exit = solve(
      "mesh: {generate: {shape: block, size: 2}}\nanalysis: {type: conduction}\noutput: {fields: [flux]}",
      {"--check"});
  EXPECT_THAT(exit.out, HasSubstr("{labels: 1, conductivity: 1}"));
}

TEST_F(Conduction, ASweepTabulatesIt) {
  const Exit exit = solve(two_layers + "sweep: {materials.resin.conductivity: [2, 6]}\n");
  ASSERT_EQ(exit.code, 0) << exit;
  EXPECT_THAT(exit.out, HasSubstr("Conductivity, z"));
  EXPECT_NEAR(std::stod(read_csv(path("out/table.csv")).at(1).at("conductivity.2.2")), 6, 1e-9);
}

TEST_F(Conduction, MistakesAreNamed) {
  for (const auto& [change, message] :
       {std::pair{"materials.resin.conductivity=null", "needs its 'conductivity'"},
        {"materials.resin.conductivity=-1", "must not be negative"},
        {"materials.resin.conductivity=[[1, 0], [0, 1]]", "materials[0].conductivity"},
        {"analysis.boundary=mixed", "auto, periodic, plates"},
        {"analysis.axis=z", "cases: z"},
        {"analysis.type=diffusion", "'conduction'"},
        {"materials.resin.diffusivity=1", "'conductivity'"},
        {"analysis.source=1", "conduction without 'conditions'"},
        {"analysis={type: conduction, cases: x, conditions: [{where: z_min, temperature: 1}]}",
         "conduction with 'conditions'"},
        {"output.fields=[stress]", "temperature, share, flux, gradient"}}) {
    const Exit exit = solve(two_layers, {"--set", change});
    EXPECT_EQ(exit.code, 2) << change;
    EXPECT_THAT(exit.err, HasSubstr(message));
  }
  EXPECT_THAT(
      solve(holed_cell, {"--set", "materials.0.void=null", "--set", "analysis={type: homogenization}"}).err,
      HasSubstr("has only a 'conductivity'"));
}

}  // namespace
}  // namespace feconv
