// STL files as programs really write them.
#include <random>

#include "tests/meshes/surfaces/parts.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace feconv::image_tests {
namespace {

/// Assimp leaks about 2 kB of its own each time that it gives up on a text file.
struct WithoutLeakCheck {
#ifdef __SANITIZE_ADDRESS__
  __lsan::ScopedDisabler disabler;
#endif
};

using StlFiles = StlTest;
using StlMending = StlTest;

Facets scaled_ball(double radius, const Corner& centre = Corner::Zero()) {
  return mapped(ball(5), [&](const Corner& point) { return Corner(centre + radius * point); });
}

Facets hollow_ball() { return scaled_ball(1) + flipped(scaled_ball(0.6)); }

Facets without_facets_at(Facets facets, const Corner& centre, double half_width) {
  std::erase_if(facets, [&](const Facet& facet) {
    return ((facet[0] + facet[1] + facet[2]) / 3 - centre).lpNorm<Eigen::Infinity>() < half_width;
  });
  return facets;
}

TEST_F(StlFiles, AllFormsGiveTheSamePart) {
  const Facets part = hollow_ball();
  const std::string binary = binary_stl(part);
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : text_stl(part)) {
    windows += letter == '\n' ? "\r\n" : std::string(1, static_cast<char>(std::toupper(letter)));
  }
  const std::string several = text_stl(scaled_ball(1), "Körper with a facet") + "\n" + text_stl({}, "") +
                              text_stl(flipped(scaled_ball(0.6)), "vertex 2", "-nan(ind) 1.#QNAN 0");
  for (const std::string& bytes :
       {text_stl(part), windows, several, binary_stl(part, "solid part\n"), binary_stl(part, "\xFF\xFE"),
        binary + "\r\n", std::string(binary).replace(80, 4, 4, '\0')}) {
    SCOPED_TRACE(bytes.substr(0, 20));
    expect_like(source_of(bytes, 20, "PART.STL"), part);
  }
}

TEST_F(StlFiles, DamagedOnesAreRefused) {
  [[maybe_unused]] const WithoutLeakCheck unchecked{};
  const Facets part = hollow_ball();
  const std::string text = text_stl(scaled_ball(1)) + text_stl(scaled_ball(2));
  expect_refusal(source_of(binary_stl(part).substr(0, 84 + 50 * 300)), {"cut short", "600", "300"});
  expect_refusal(source_of(text.substr(0, text.size() * 3 / 4)), {"cut short", "endsolid"});
  expect_refusal(source_of(std::string(text).replace(text.find("vertex"), 6, "")), {"damaged"});
  expect_refusal(source_of(std::string(text).replace(text.find("vertex"), 7, "vertex x")), {"damaged"});
  expect_refusal(source_of(""), {"empty"});
  expect_refusal(source_of("hello"), {"too short"});
  expect_refusal(source_of(Facets()), {"no triangles"});
  expect_refusal(source_of(text_stl({})), {"no triangles"});
  expect_refusal({.file = folder.path() / "missing.stl", .part_size = 8}, {"cannot be opened"});
  Facets spoilt = part;
  spoilt[6][1].y() = std::nan("");
  expect_refusal(source_of(spoilt), {"triangle 7", "NaN"});
  expect_refusal(source_of(text_stl(spoilt)), {"triangle 7", "NaN"});
  expect_refusal(source_of(block({0, 0, 1}, {1, 1, 1})), {"no volume"});
  expect_refusal(source_of(part + flipped(part)), {"no volume"});
}

TEST_F(StlFiles, AnyChangedBytesGiveAnImageOrAnError) {
  [[maybe_unused]] const WithoutLeakCheck unchecked{};
  std::mt19937 random(1);
  const Facets part = block({0, 0, 0}, {3, 2, 1}) + block({1, 1, 0}, {2, 3, 2});
  for (const std::string& clean : {binary_stl(part), text_stl(part)}) {
    for (int trial = 0; trial < 40; ++trial) {
      std::string bytes = clean;
      for (int k = 0; k <= trial % 3; ++k) bytes[random() % bytes.size()] = static_cast<char>(random());
      EXPECT_NO_THROW(refusal(source_of(bytes, 6)));
    }
  }
}

TEST_F(StlMending, FlippedRepeatedAndDegenerateTrianglesChangeNothing) {
  const Facets part = hollow_ball();
  expect_like(source_of(flipped(part)), part);
  expect_like(source_of(part + part), part);
  Facets spoilt = part;
  for (std::size_t k = 0; k < part.size(); k += 7) std::swap(spoilt[k][0], spoilt[k][1]);
  for (std::size_t k = 0; k < part.size(); k += 11) spoilt.push_back(part[k]);
  spoilt.push_back({part[0][0], part[0][0], part[0][1]});
  spoilt.push_back({Corner(5, 5, 5), Corner(6, 6, 6), Corner(7, 7, 7)});
  expect_like(source_of(spoilt), part);
}

TEST_F(StlMending, SoDoesAFlippedOrRepeatedTriangleWhereBodiesTouch) {
  const Facets part = block({0, 0, 0}, {1, 1, 1}) + block({1, 0, 0}, {2, 1, 1}) + block({0, 1, 1}, {1, 2, 2});
  for (std::size_t k = 0; k < part.size(); ++k) {
    SCOPED_TRACE(k);
    Facets spoilt = part;
    std::swap(spoilt[k][0], spoilt[k][1]);
    expect_like(source_of(spoilt, 5), part);
    expect_like(source_of(part + Facets{part[k]}, 5), part);
  }
}

TEST_F(StlMending, RoundedVerticesAndTJunctionsAreNoHoles) {
  std::mt19937 random(2);
  const auto shaken = [&](Corner point) {
    for (double& coordinate : point) coordinate += 2e-5 * (static_cast<double>(random()) / 0x1p32 - 0.5);
    return point;
  };
  expect_like(source_of(mapped(hollow_ball(), shaken)), hollow_ball(), 1e-3);

  const auto skewed = [](const Corner& at) {
    return Corner(at.x() + at.y() / 3, at.y() + at.z() / 3, at.z() + at.x() / 3);
  };
  const Facets uneven = divided_block({0, 0, 0}, {1, 1, 1}, [](int face) { return face + 1; });
  expect_like(source_of(mapped(uneven, skewed)), mapped(block({0, 0, 0}, {1, 1, 1}), skewed));

  // On a curved seam the two sides' chords leave a gap.
  const Facets faces = divided_block({-1, -1, -1}, {1, 1, 1}, [](int face) { return 20 + 2 * face; });
  expect_like(source_of(mapped(faces, [](const Corner& at) { return at.normalized(); })), ball(24), 0.02);
}

TEST_F(StlMending, CavitiesAndBodiesInThemAreToldByTheirFacing) {
  const double unit = volume_within(scaled_ball(1));
  EXPECT_NEAR(part_volume(image_of(hollow_ball() + scaled_ball(0.5))) / unit, 1 - 0.216 + 0.125, 1e-5);

  const LoadedImage buried = load_image(source_of(scaled_ball(1) + scaled_ball(0.6)));
  EXPECT_NEAR(part_volume(buried.image) / unit, 1, 1e-5);
  EXPECT_THAT(buried.warnings, testing::ElementsAre(HasSubstr("If it is meant as a cavity")));

  const LoadedImage mirrored =
      load_image(source_of(block({0, 0, 0}, {4, 4, 4}) + flipped(block({1, 1, 3}, {2, 2, 5})), 10));
  EXPECT_NEAR(part_volume(mirrored.image), 65, 1e-4);
  EXPECT_THAT(mirrored.warnings,
              testing::ElementsAre(AllOf(HasSubstr("(1.5, 1.5, 4)"), HasSubstr("as solid"))));

  expect_refusal(source_of(scaled_ball(2) + flipped(scaled_ball(1) + scaled_ball(1, {0.5, 0, 0}))),
                 {"in doubt", "cavities overlap"});
}

TEST_F(StlMending, AHoleIsRefusedWithItsPlaceAndWidth) {
  const Facets cube = block({10, 20, 30}, {20, 30, 40}, 10);
  const Facets holed = without_facets_at(cube, {13, 30, 36}, 1);
  expect_refusal(source_of(holed), {"not closed", "a hole: 2 wide at (13, 30, 36)"});
  expect_refusal(source_of(without_facets_at(holed, {10, 24.5, 33.5}, 0.5)),
                 {"2 holes: 2 wide at (13, 30, 36); 1 wide at (10, 24.5, 33.5)"});
  // The open body shares an edge with a sound one.
  Facets pair = block({0, 0, 0}, {1, 1, 1}) + block({1, 1, 0}, {2, 2, 1});
  pair.erase(pair.begin() + 2, pair.begin() + 4);
  expect_refusal(source_of(pair), {"1 wide at (1, 0.5, 0.5)"});
}

TEST_F(StlMending, ATinyHoleLeavesNoStreakAtAnyRefinement) {
  const Facets cube = divided_block({0, 0, 0}, {1, 1, 1}, [](int face) { return face == 0 ? 125 : 1; });
  MeshSource source = source_of(without_facets_at(cube, {0, 0.5, 0.5}, 0.004), 5);
  source.refine = 25;
  for (const Voxels voxels : {Voxels::partial, Voxels::whole}) {
    source.voxels = voxels;
    const std::vector<double> shares = part_shares(load_image(source).image);
    EXPECT_EQ(std::ranges::count(shares, 1.0), 125 * 125 * 125);
  }
  expect_refusal({.file = source.file, .part_size = 125}, {"0.008 wide at (0, 0.5, 0.5)"});
}

}  // namespace
}  // namespace feconv::image_tests
