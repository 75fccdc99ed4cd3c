// Which results a run replaces, and which it keeps in earlier/N.
#include <gmock/gmock.h>

#include "app/run.hpp"
#include "tests/app/program.hpp"

namespace feconv {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* cell_config = R"(mesh: {file: a.raw, size: [2, 2, 3]}
materials: [{labels: 1, young: 1, poisson: 0.3}, {labels: 2, young: 9, poisson: 0.3}]
analysis: {type: homogenization, cases: [xx, zz]}
solver: {backend: cpu}
)";

class Rerun : public Program {
 protected:
  Rerun() {
    write("a.raw", "\1\1\1\1\2\2\2\1\1\1\1\2");
    for (const char* name : {"run.yaml", "other.yaml"}) write(name, cell_config);
  }

  [[nodiscard]] std::map<std::string, std::string> files_in(const std::string& folder) const {
    std::map<std::string, std::string> files;
    for (const std::string& name : listing(folder)) {
      if (name != "earlier") files[name] = read_file(path(folder) / name);
    }
    return files;
  }

  [[nodiscard]] ConfigInput input(const Arguments& changes = {},
                                  const std::string& config = "run.yaml") const {
    ConfigInput read = read_config_file(path(config));
    read.overrides = changes;
    read.output = path("out");
    return read;
  }

  /// The run must move all that out/ holds to the next number, and say why.
  void expect_kept(const ConfigInput& config, const std::string& reason, std::optional<Image> image = {}) {
    const auto before = files_in("out");
    run(config, std::move(image));
    const std::string earlier = "out/earlier/" + std::to_string(++kept_);
    EXPECT_TRUE(files_in(earlier) == before) << reason;
    EXPECT_THAT(summary().at("warnings").get<Arguments>(),
                Contains(AllOf(HasSubstr(earlier), HasSubstr(reason))));
  }

  void expect_replaced(const ConfigInput& config, std::optional<Image> image = {}) const {
    const Outcome outcome = run(config, std::move(image));
    EXPECT_EQ(read_file(path("out/summary.json")), outcome.summary);
    EXPECT_THAT(outcome.result.warnings, Not(Contains(HasSubstr("earlier"))));
    EXPECT_FALSE(std::filesystem::exists(path("out/earlier/" + std::to_string(kept_ + 1))));
  }

 private:
  int kept_ = 0;
};

TEST_F(Rerun, ReplacesWhatItSupersedes) {
  ASSERT_FALSE(
      run(input({"solver={preconditioner: none, max_iterations: 1, backend: cpu}", "output.fields=[]"}))
          .result.converged);
  expect_replaced(input({"output.fields=stress"}));
  expect_replaced(input({"materials.0.young=2"}));
  write("run.yaml", cell_config + std::string("output: {hdf5: true}"));
  expect_replaced(input());
  std::filesystem::create_symlink("run.yaml", path("link.yaml"));
  expect_replaced(input({"mesh.file=./a.raw", "analysis.cases=[zz, xy, xx]"}, "link.yaml"));
  EXPECT_THAT(listing(),
              ElementsAre("report.html", "results.h5", "summary.json", "xx.vti", "xy.vti", "zz.vti"));
}

TEST_F(Rerun, JudgesByTheSummaryAsItIsAtTheEnd) {
  const RunRecord same{.provenance = run(input({"output.fields=[]"})).provenance,
                       .converged = true,
                       .cases = {"xx", "zz"},
                       .files = {"summary.json"}};
  const EarlierSummary earlier(path("out"));
  EXPECT_EQ(earlier.reason_to_keep(same.files, same), std::nullopt);
  const auto written = std::filesystem::last_write_time(path("out/summary.json"));
  write("out/summary.json", "{}");
  std::filesystem::last_write_time(path("out/summary.json"), written + std::chrono::seconds(1));
  EXPECT_THAT(earlier.reason_to_keep(same.files, same), testing::Optional(HasSubstr("does not say")));
}

TEST_F(Rerun, KeepsWhatItLacks) {
  run(input({"output.hdf5=true"}));
  expect_kept(input(), "no results.h5");
  expect_kept(input({"solver={preconditioner: none, max_iterations: 1, backend: cpu}"}), "did not converge");
  expect_replaced(input());
  const RunRecord invalid{
      .provenance = run(input()).provenance, .converged = true, .failed_validation = true};
  EXPECT_EQ(EarlierSummary(path("out")).reason_to_keep({"summary.json"}, invalid),
            "this run failed validation");
  expect_kept(input({"output.fields=[stress, strain]"}), "no field displacement");
  expect_kept(input({"output.fields=[]"}), "no xx.vti");
  expect_kept(input({"output.fields=[]", "analysis.cases=xx"}), "no case zz");
}

TEST_F(Rerun, KeepsThoseOfAnotherConfigOrImage) {
  run(input({}, "other.yaml"));
  expect_kept(input(), "another config");
  write("a.raw", "\1\1\1\1\2\2\2\1\1\1\2\1");
  expect_kept(input(), "another image");
  write("b.raw", read_file(path("a.raw")));
  Arguments changes;
  for (const char* change :
       {"mesh.file=b.raw", "mesh.spacing=2", "mesh.crop={size: [2, 2, 2]}", "mesh.refine=2",
        "mesh={generate: {shape: block, size: 2}}", "mesh.generate.size=[1, 4, 2]"}) {
    changes.emplace_back(change);
    expect_kept(input(changes), "another image");
  }
}

TEST_F(Rerun, KnowsAConfigWithoutAFileByItsTextAndAnArrayByItsVoxels) {
  ConfigInput given = input({"mesh=null"});
  given.file.clear();
  Image image{.size = {2, 1, 2}, .values = std::vector<std::uint8_t>{1, 1, 1, 2}};
  run(given, image);
  expect_replaced(given, image);
  image.values = std::vector<std::uint8_t>{1, 1, 2, 1};
  expect_kept(given, "another image", image);
  image.mask = {1, 1, 1, 0};
  expect_kept(given, "another image", image);
  given.text += "validate: eigen";
  expect_kept(given, "another config", image);
}

TEST_F(Rerun, KeepsThoseThatCannotShowWhatTheyAreOf) {
  run(input());
  // As release 0.1 wrote it.
  auto older = nlohmann::ordered_json::parse(read_file(path("out/summary.json")));
  older.erase("provenance");
  write("out/summary.json", older.dump(2));
  expect_kept(input(), "does not say");
  std::filesystem::resize_file(path("out/summary.json"), 200);
  expect_kept(input(), "does not say");
  std::filesystem::remove(path("out/summary.json"));
  expect_kept(input(), "no summary");
}

TEST_F(Rerun, SaysSoEvenWhenQuietAndLeavesTheUsersOwnInEarlier) {
  ASSERT_EQ(solve(block_config).code, 0);
  write("out/earlier", "mine");
  EXPECT_THAT(solve(block_config), testing::FieldsAre(2, "", HasSubstr("earlier results are kept")));
  std::filesystem::remove(path("out/earlier"));
  write("out/earlier/9/notes.txt", "mine");
  write("out/earlier/best/notes.txt", "mine");
  EXPECT_THAT(solve(block_config, {"--quiet", "--set", "output.fields=[]"}).err,
              HasSubstr("out/earlier/10, because"));
  ASSERT_EQ(solve(block_config).code, 0);
  EXPECT_THAT(listing("out/earlier"), ElementsAre("10", "9", "best"));
}

}  // namespace
}  // namespace feconv
