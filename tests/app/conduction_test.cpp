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
  EXPECT_THAT(exit.out, HasSubstr("Mean temperature"));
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
  const std::string fibre = R"(mesh: {generate: {shape: cubic, size: 24, radius: 0.2}, voxels: whole}
materials: [{labels: 0, void: true}, {labels: 1, conductivity: 1}]
analysis: {type: conduction, cases: [z, y]}
)";
  const double fine = solved(fibre).at("conductivity").at(2).at(2);
  const Json json = solved(fibre, {"--set", "mesh.coarsen=4", "--set", "analysis.cases=z"});
  EXPECT_NEAR(json.at("coarsening_error"), 1 - fine / json.at("conductivity").at(2).at(2).get<double>(),
              1e-4);
  EXPECT_EQ(json.at("cases").at(0).at("resolution_error"), json.at("resolution_error"));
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
