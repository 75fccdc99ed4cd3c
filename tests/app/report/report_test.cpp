#include "app/report/report.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "app/report/html.hpp"
#include "solver/elasticity.hpp"

namespace feconv {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using Texts = std::vector<std::string>;
using Pixels = std::vector<std::array<int, 4>>;

constexpr std::string_view markup = "<blink>\"Né\" & 'co' &amp; </pre> {0}";

/// A run whose image and stress rise along every axis, with no solid at the lower corner of each slice.
struct SampleRun {
  explicit SampleRun(const Index3& size) : image{.size = size, .spacing = {1, 1, 0.5}} {
    std::vector<std::int16_t> values(product(size));
    for (Index voxel = 0; voxel < product(size); ++voxel) {
      values[voxel] =
          static_cast<std::int16_t>(voxel % size[0] + voxel / size[0] % size[1] + voxel / size[0] / size[1]);
    }
    image.values = values;
    problem.materials = {
        {.name = std::string(markup), .range = ValueRange{}, .stiffness = stiffness_from_young(700, 0.2)}};
    result.converged = true;
    result.survey = {.device = "2 threads", .volume_fractions = {0.25}, .matter_fraction = 0.25};
    CaseResult solved{.name = "solution", .convergence = {true, 3, 1e-7, {0.1, 1e-4, 1e-7}}};
    solved.materials = {{.voxels = 10, .von_mises = {.mean = 12.5, .max = 40}, .volume = 10}};
    for (int axis = 0; axis < 3; ++axis) {
      Slice& slice = solved.slices[axis];
      slice = {axis, size[axis] / 2, size[axis == 0 ? 1 : 0], size[axis == 2 ? 1 : 2]};
      slice.von_mises.assign(slice.width * slice.height, 0);
      slice.von_mises.back() = 8;
      slice.von_mises.front() = NAN;
    }
    result.cases = {solved};
  }

  void make_cell(const Matrix6& stiffness) {
    problem.analysis = Homogenization{};
    result.cases.resize(6, CaseResult(result.cases.front()));
    for (int column = 0; column < 6; ++column) result.stiffness_columns[column] = stiffness[column];
    result.constants = elastic_constants(stiffness, 2, 1e-9);
  }

  [[nodiscard]] std::string page(std::string_view config = "") const {
    return render_report(image, {image.size}, problem, result, voxelization,
                         {.title = markup, .config = config, .version = "1.2.3"});
  }

  Image image;
  Problem problem;
  Result result;
  Voxelization voxelization;
};

class Browser : public testing::Test {
 protected:
  void SetUp() override {
    if (std::system("command -v chromium >/dev/null") != 0) GTEST_SKIP() << "no chromium";
    std::filesystem::create_directories(folder_);
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  /// What probe.html finds in the page. No host name resolves, and the browser's own traffic is off.
  nlohmann::json open(const std::string& page) {
    std::ofstream(folder_ / "report.html") << page;
    std::filesystem::copy_file("tests/app/report/probe.html", folder_ / "probe.html");
    const std::string command = fmt::format(
        "cd '{}' && timeout 120 chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage "
        "--user-data-dir=profile --no-first-run --disable-background-networking --disable-component-update "
        "--no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files "
        "--dump-dom \"file://$PWD/probe.html\" >dom.html 2>log.txt || (cat log.txt; false)",
        folder_.string());
    EXPECT_EQ(std::system(command.c_str()), 0);
    std::string dom;
    std::getline(std::ifstream(folder_ / "dom.html"), dom, '\0');
    constexpr std::string_view opening = "<body>found:";
    const std::string rest = dom.substr(dom.find(opening)).substr(opening.size());
    return nlohmann::json::parse(rest.substr(0, rest.find('<')));
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("feconv-report-{}", getpid());
};

TEST_F(Browser, ShowsACellWithItsSlicesTheRightWayUp) {
  SampleRun run({4, 6, 8});
  run.make_cell(orthotropic_stiffness({40, 20, 10}, {0, 0, 0}, {1, 1, 1}));
  const nlohmann::json found = open(run.page());
  EXPECT_THAT(found["headings"].get<Texts>(),
              ElementsAre("Body", "Effective stiffness", "Hashin–Shtrikman bounds",
                          "Young's modulus by direction", "Slices", "Materials", "Convergence", "Config"));
  EXPECT_THAT(found["cards"].get<Texts>(),
              IsSupersetOf({"Young's modulus, x: 40", "Young's modulus, z: 10", "Solid fraction: 25 %"}));
  EXPECT_THAT(found["lobes"].get<std::vector<double>>(),
              ElementsAre(DoubleNear(2, 0.05), DoubleNear(4, 0.05), DoubleNear(2, 0.05)));
  EXPECT_EQ(found["curves"].get<std::vector<int>>(), std::vector<int>(6, 4));
  const auto shapes = found["shapes"].get<std::vector<double>>();
  ASSERT_EQ(shapes.size(), 6U);
  EXPECT_THAT(std::vector(shapes.begin(), shapes.begin() + 3),
              ElementsAre(DoubleNear(1.5, 0.02), DoubleNear(1, 0.02), DoubleNear(4.0 / 6, 0.02)));

  // The slice across x holds both the least value, 2, and the greatest, 14.
  EXPECT_THAT(found["ticks"].get<Texts>(), ElementsAre("2", "8", "14", "0", "4", "8"));
  const auto top_right = found["top_right"].get<Pixels>();
  const auto bottom_left = found["bottom_left"].get<Pixels>();
  EXPECT_THAT(bottom_left[0], ElementsAre(24, 28, 36, 255));
  EXPECT_THAT(top_right[0], ElementsAre(226, 229, 234, 255));
  EXPECT_THAT(Pixels(top_right.begin() + 3, top_right.end()), Each(ElementsAre(248, 228, 112, 255)));
  EXPECT_THAT(Pixels(bottom_left.begin() + 3, bottom_left.end()), Each(ElementsAre(0, 0, 0, 0)));
  EXPECT_EQ(found["overflow"].get<int>(), 0);
}

TEST_F(Browser, ShowsAFailedTestAndKeepsUsersTextAsText) {
  SampleRun run({1, 1, 9});
  const std::string text(markup);
  run.problem.analysis = MechanicalTest{};
  run.result.test = {.force = -71.519, .stiffness = 935.13, .failure_load = -50.933};
  run.result.converged = false;
  run.result.validation = {.passed = false, .relative_error = 0.02};
  run.result.warnings = {text};
  run.result.cases[0].convergence = {.history = {0.5, 0, NAN, INFINITY}, .reason = text};
  run.result.cases[0].reactions = {{text + "!", {0, 0, 1}}};
  const std::string config = "\n# " + text + "\nmesh:\n  file: a<b.tif\n";
  const nlohmann::json found = open(run.page(config));
  EXPECT_THAT(found["cards"].get<Texts>(),
              IsSupersetOf({"Force: −71.52", "Stiffness: 935.1", "Failure load: −50.93 Pistoia, for bone"}));
  EXPECT_THAT(found["badges"].get<Texts>(), ElementsAre("Not converged", "Eigen check not passed: 0.02"));
  EXPECT_THAT(found["title"].get<Texts>(), ElementsAre(text));
  EXPECT_THAT(found["warnings"].get<Texts>(), ElementsAre(HasSubstr("did not converge. " + text), text));
  EXPECT_THAT(found["names"].get<Texts>(), IsSupersetOf({text, text + "!"}));
  EXPECT_THAT(found["config"].get<Texts>(), ElementsAre(config));
  EXPECT_THAT(found["resolution"].get<Texts>(), IsEmpty());
  EXPECT_THAT(found["headings"].get<Texts>(), Not(Contains("Effective stiffness")));
  EXPECT_THAT(found["foreign"].get<Texts>(), IsEmpty());
  EXPECT_THAT(found["curves"].get<std::vector<int>>(), ElementsAre(4));
}

TEST_F(Browser, PlotsARefinementBesideItsErrorAndBounds) {
  SampleRun run({4, 4, 4});
  Refinement refinement{.accuracy = 0.005, .obstacle = std::string(markup)};
  for (const Index size : {10, 20, 40}) {
    const double spacing = 40 / static_cast<double>(size);
    run.make_cell(stiffness_from_young(50 + 5 * spacing, 0.2));
    refinement.levels.push_back({.size = {size, size, size},
                                 .spacing = {spacing, spacing, spacing},
                                 .stiffness_columns = run.result.stiffness_columns,
                                 .constants = run.result.constants,
                                 .resolution_error = 0.1 * spacing});
  }
  run.make_cell(stiffness_from_young(50, 0.2));
  run.result.refinement = refinement;
  run.result.resolution_error = 0.02;
  const nlohmann::json found = open(run.page());
  EXPECT_THAT(found["badges"].get<Texts>(),
              ElementsAre("Solver converged", "Resolution error: about 2 %", "Accuracy not reached"));
  EXPECT_THAT(found["resolution"].get<Texts>(), ElementsAre("about 2 %", HasSubstr("extrapolating from 3")));
  EXPECT_THAT(found["warnings"].get<Texts>(), ElementsAre(HasSubstr(std::string(markup))));
  // At a quarter solid, the upper bound is a seventh of the solid's modulus.
  EXPECT_THAT(found["rows"].get<Texts>(), IsSupersetOf({"20 × 20 × 20 | 60 | 60 | 60 | about 20 %",
                                                        "Extrapolated | 50 | 50 | 50 | about 2 %",
                                                        "Young's, from those | 0 | 50 | 100 | 50 %"}));

  // The first dot is at size 0, and then they go from coarse to fine.
  const auto dots = found["dots"].get<std::vector<std::array<double, 2>>>();
  ASSERT_EQ(dots.size(), 12U);
  EXPECT_GT(dots[1][0], dots[0][0]);
  EXPECT_LT(dots[1][1], dots[0][1]);
  for (int axis = 0; axis < 2; ++axis)
    EXPECT_NEAR((dots[3][axis] - dots[0][axis]) / (dots[1][axis] - dots[0][axis]), 0.25, 0.005);
  EXPECT_THAT(found["error_bars"].get<std::vector<double>>(),
              ElementsAre(DoubleNear((dots[0][1] - dots[1][1]) * 2 / 20, 0.2), testing::_, testing::_));
  EXPECT_THAT(found["foreign"].get<Texts>(), IsEmpty());
  EXPECT_EQ(found["overflow"].get<int>(), 0);
}

TEST(Report, StaysSmallForALargeNoisyRun) {
  SampleRun run({2000, 2000, 2});
  std::mt19937 random(1);
  CaseResult& solved = run.result.cases[0];
  for (float& stress : solved.slices[2].von_mises) stress = static_cast<float>(random() % 1000);
  solved.convergence.history.assign(50'000, 0.5);
  solved.materials.resize(5000, solved.materials[0]);
  run.problem.materials.resize(5000);
  run.result.survey.volume_fractions.resize(5000);
  const std::string page = run.page();
  EXPECT_LT(page.size(), 200'000U);
  EXPECT_THAT(page, HasSubstr("the 16 largest of 5,000"));
  EXPECT_THAT(page.substr(0, 512), HasSubstr(R"(<meta name="generator" content="feconv 1.2.3">)"));
}

TEST(Report, SaysWhereACellHasNoStiffness) {
  SampleRun run({2, 2, 2});
  run.make_cell({{{1, 0.25}, {0.25, 1}, {}, {}, {}, {0, 0, 0, 0, 0, 0.375}}});
  EXPECT_THAT(run.page(), HasSubstr("no stiffness against zz; yz; xz"));
  EXPECT_THAT(run.page(), HasSubstr("<b>xy plane</b> &ensp; 0.9375 to 0.9375"));
  run.make_cell({});
  EXPECT_THAT(run.page(), HasSubstr("It is zero in all three planes"));
}

TEST(Report, WritesNumbersAsPeopleRead) {
  EXPECT_EQ(report::number(-0.0), "0");
  EXPECT_EQ(report::number(110'000.4), "110,000");
  EXPECT_EQ(report::number(2.1e11), "2.1e11");
  EXPECT_EQ(report::number(-1e-6), "−1e−6");
  EXPECT_EQ(report::number(255, 2), "255");
  EXPECT_EQ(report::number(NAN), "–");
}

}  // namespace
}  // namespace feconv
