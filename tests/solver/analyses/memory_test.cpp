// A run's memory follows its solid, and is foreseen.
#include <sys/resource.h>

#include <cstring>
#include <fstream>

#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "solver/analyses/resources.hpp"
#include "tests/solver/analyses/fixtures.hpp"

namespace feconv::fixtures {
namespace {

using testing::HasSubstr;

FECONV_BACKEND_SUITE(RunMemory);

Problem with_one_solid(Backend backend, Analysis analysis) {
  return make_problem(backend, {isotropic(1, 1000, 0.3)}, std::move(analysis), 1e-6);
}

/// A gyroid of 32 voxels, in a box that is wider by the margin on four sides.
Image gyroid_in_void(Index margin) {
  const Image gyroid = gyroid_image(32);
  return make_image({32 + 2 * margin, 32 + 2 * margin, 32}, [&](Index x, Index y, Index z) {
    const bool inside = std::min(x, y) >= margin && std::max(x, y) < margin + 32;
    return inside ? label_at(gyroid, {x - margin, y - margin, z}) : 0;
  });
}

TEST_P(RunMemory, AMarginOfVoidCostsNextToNothingAndChangesNoAnswer) {
  const Problem problem = with_one_solid(GetParam(), MechanicalTest{});
  const Result tight = solved(gyroid_in_void(0), problem);
  const Result wide = solved(gyroid_in_void(64), problem);
  EXPECT_LT(misfit(test_of(wide).stiffness, test_of(tight).stiffness), 1e-5);
  EXPECT_LT(misfit(present(test_of(wide).failure_load), present(test_of(tight).failure_load)), 1e-4);
  // The box is 25 times as large.
  EXPECT_LT(wide.peak_device_bytes, 1.1 * tight.peak_device_bytes);
  EXPECT_EQ(test_of(solved(gyroid_in_void(64), problem)).stiffness, test_of(wide).stiffness);
}

TEST_P(RunMemory, IsForeseenToWithinAQuarter) {
  const Image struts = make_image({96, 96, 96}, [](Index x, Index y, Index z) {
    return (x % 11 < 2 ? 1 : 0) + (y % 11 < 2 ? 1 : 0) + (z % 11 < 2 ? 1 : 0) >= 2 ? 1 : 0;
  });
  const std::vector<std::pair<Image, Analysis>> runs{{block_image({64, 64, 64}), MechanicalTest{}},
                                                     {gyroid_image(80), Homogenization{.cases = {0, 3}}},
                                                     {struts, MechanicalTest{}}};
  for (const auto& [image, analysis] : runs) {
    Problem problem = with_one_solid(GetParam(), analysis);
    problem.solver.tolerance = 1e-2;
    const Result result = solved(image, problem);
    EXPECT_LE(result.peak_device_bytes, result.survey.device_bytes) << image.size[0];
    EXPECT_LE(result.survey.device_bytes, 1.25 * result.peak_device_bytes) << image.size[0];
  }
}

TEST_P(RunMemory, AStreamGivesAnyPartOfTheWholeFields) {
  Problem problem = with_one_solid(GetParam(), MechanicalTest{});
  problem.fields = {true, true, true, true, true, true};
  CaseFields whole;
  std::size_t compared = 0;
  const auto compare = [&](const FieldStream& stream) {
    EXPECT_EQ(stream.outline.solid, whole.solid);
    for (const Field& field : stream.outline.fields) {
      const float* expected = std::get<0>(whole.fields.at(compared++).values).get();
      const Index points = product(field.size);
      for (Index first = 0, count = 1; first < points;
           first += count, count = std::min(3 * count, points - first)) {
        EXPECT_EQ(std::memcmp(stream.read(field, first, count), expected + first * field.components,
                              count * field.components * sizeof(float)),
                  0)
            << field.name << " at " << first;
      }
      EXPECT_THROW(stream.read(field, points, 1), std::out_of_range);
    }
  };
  solved(gyroid_in_void(9), problem,
         {.fields = [&](CaseFields fields) { whole = std::move(fields); }, .field_stream = compare});
  EXPECT_EQ(compared, 6U);
}

/// It only says how much it has free.
class SmallGpu final : public Device {
 public:
  [[nodiscard]] bool is_cuda() const override { return true; }
  [[nodiscard]] std::string description() const override { return "a small GPU"; }
  [[nodiscard]] std::size_t available_bytes() const override { return 8'000'000; }
  [[nodiscard]] Stream stream() const override { return nullptr; }
  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
  void fill_bytes(void* /*to*/, int /*byte*/, std::size_t /*bytes*/) override {}
  void synchronize() override {}
  std::function<void()> record(std::function<void()> work) override { return work; }

 private:
  void* try_allocate(std::size_t /*bytes*/) override { return nullptr; }
  void deallocate(void* /*memory*/) noexcept override {}
};

struct Fitted {
  std::unique_ptr<Device> device = std::make_unique<SmallGpu>();
  Survey survey;
  std::string shortage;

  Fitted(std::size_t bytes, Backend asked) {
    const auto need_on = [&](Backend backend) {
      return analyses::MemoryNeed{.device = bytes, .host_more = backend == Backend::cpu ? bytes : 0};
    };
    shortage = analyses::fit_in_memory(device, need_on, asked, {}, survey);
  }
};

TEST(Memory, AutoLeavesAGpuThatIsTooSmallAndSaysSo) {
  const Fitted small(7'000'000, Backend::automatic);
  EXPECT_TRUE(small.device->is_cuda() && small.shortage.empty() && small.survey.warnings.empty());

  const Fitted larger(9'000'000, Backend::automatic);
  EXPECT_TRUE(!larger.device->is_cuda() && larger.shortage.empty());
  EXPECT_EQ(larger.survey.backend, Backend::cpu);
  EXPECT_EQ(larger.survey.backend_reason, "the problem needs 9 MB of GPU memory, but 8 MB is available");
  EXPECT_THAT(larger.survey.warnings, testing::ElementsAre(HasSubstr(larger.survey.backend_reason)));

  EXPECT_THAT(Fitted(9'000'000, Backend::cuda).shortage, HasSubstr("'backend: cpu'"));
  EXPECT_THAT(Fitted(std::size_t{1} << 60, Backend::automatic).shortage,
              testing::AllOf(HasSubstr("of GPU memory"), HasSubstr("of main memory"),
                             testing::Not(HasSubstr("backend"))));
}

/// Leaves this process only so much more memory, while it lasts.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t headroom) {
    EXPECT_EQ(getrlimit(RLIMIT_DATA, &before_), 0);
    std::ifstream status("/proc/self/status");
    for (std::string word; word != "VmData:" && status >> word;) {
    }
    std::size_t kilobytes = 0;
    EXPECT_TRUE(status >> kilobytes);
    const rlimit capped{1024 * kilobytes + headroom, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_DATA, &capped), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { EXPECT_EQ(setrlimit(RLIMIT_DATA, &before_), 0); }

 private:
  rlimit before_{};
};

TEST(Memory, TooLittleIsRefusedWithBothFigures) {
  const Image image{.size = {200, 200, 200}, .values = std::vector<std::uint8_t>(8'000'000, 1)};
  const Problem problem = with_one_solid(Backend::cpu, MechanicalTest{});
  const std::string needed = format_bytes(static_cast<double>(survey(image, problem).host_bytes));
  const auto both_figures =
      testing::ContainsRegex("needs " + needed + " of main memory, but [0-9]+ MB is available");
  const MemoryCap cap(200'000'000);
  EXPECT_THAT(survey(image, problem).warnings, testing::ElementsAre(both_figures));
  EXPECT_THAT([&] { solve(image, problem); }, testing::ThrowsMessage<ResourceError>(both_figures));
}

}  // namespace
}  // namespace feconv::fixtures
