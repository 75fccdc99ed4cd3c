// The engine across ranks, against K assembled by Eigen for the whole image.
#include "solver/drivers/equilibrium.hpp"

#include <limits>
#include <map>
#include <utility>

#include "tests/support/pulled_model.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(SharedEngine);

using Eigen::VectorXd;

TEST_P(SharedEngine, SolvesWhatEigenAssemblesInAboutAsManyIterations) {
  const std::vector<ModelRecipe> recipes{
      {.size = {13, 10, 22}, .periodic = {true, true, true}},
      {.size = {9, 14, 7}, .periodic = {false, true, false}, .element = anisotropic_boxes, .moduli = true},
      {.size = {17, 3, 4}, .periodic = {true, false, true}, .element = isotropic_boxes},
      {.size = {41, 38, 9}, .porosity = 0.4},
      {.size = {22, 22, 22}, .periodic = {true, true, true}, .porosity = 0, .strut_spacing = 22},
      {.size = {37, 14, 19}, .porosity = 0, .moduli = true, .strut_spacing = 15}};
  for (const ModelRecipe& recipe : recipes) {
    const PulledModel pulled(random_model(recipe));
    const int alone = pulled.solve(GetParam(), 1, {}).iterations;
    for (int count = 2; count <= 4; ++count) {
      SCOPED_TRACE(testing::PrintToString(recipe.size) + " on " + std::to_string(count));
      const PulledModel::Answer answer = pulled.solve(GetParam(), count, {});
      pulled.expect_in_equilibrium(answer, 1e-6);
      EXPECT_LE(answer.iterations, 1.2 * alone + 2);
    }
  }
}

TEST_P(SharedEngine, TakesEveryOptionAndAVoidSlab) {
  Model model =
      random_model({.size = {8, 7, 12}, .periodic = {false, false, true}, .solids = 1, .porosity = 0.2});
  std::fill_n(&std::get<0>(model.phase_of_voxel)[flat_index({0, 0, 4}, model.size)], 8 * 7 * 4, 0);
  const PulledModel pulled(model);
  for (const SolverOptions& options :
       std::vector<SolverOptions>{{.form = OperatorForm::pattern},
                                  {.preconditioner = Preconditioning::jacobi},
                                  {.preconditioner = Preconditioning::none},
                                  {.precision = Precision::double_precision},
                                  {.precision = Precision::single_precision}}) {
    pulled.expect_in_equilibrium(pulled.solve(GetParam(), 3, options), 1e-5);
  }
}

TEST_P(SharedEngine, ReachesTheSameAnswerFromAnyStartAndSoonerFromANearOne) {
  PulledModel pulled(random_model({.size = {12, 9, 14}, .periodic = {false, false, true}, .porosity = 0.1}));
  const VectorXd exact = pulled.solve(GetParam(), 1, {.tolerance = 1e-11}).displacement;
  const VectorXd noise = random_vector(exact.size(), 9);
  for (const auto& [precision, count] :
       {std::pair{Precision::mixed, 1}, {Precision::mixed, 2}, {Precision::single_precision, 1}}) {
    const auto iterations_from = [&, count = count,
                                  options = SolverOptions{.precision = precision}](const VectorXd& start) {
      pulled.start = start;
      const PulledModel::Answer answer = pulled.solve(GetParam(), count, options);
      pulled.expect_in_equilibrium(answer, 1e-5);
      return answer.iterations;
    };
    const int from_zero = iterations_from({});
    EXPECT_LE(iterations_from(exact), 1);
    EXPECT_LE(iterations_from(exact + 1e-5 * noise), from_zero / 2);
    EXPECT_GE(iterations_from(3 * noise), from_zero);
    EXPECT_EQ(iterations_from(noise * std::numeric_limits<double>::quiet_NaN()), from_zero);
  }
}

TEST_P(SharedEngine, AFreeBodysDriftDoesNotPassForConvergence) {
  const Model model =
      random_model({.size = {8, 8, 8}, .periodic = {true, true, true}, .porosity = 0, .moduli = true});
  const Index nodes = product(model.nodes());
  FreeBody body;
  for (Index node = 0; node < nodes; node += model.size[0]) body.runs.push_back({node, model.size[0], {}});
  for (int c = 0; c < dofs; ++c) body.motions.emplace_back()[c] = 1 / std::sqrt(static_cast<double>(nodes));
  const Supports none;
  const Load load{.strain = {1, 0, 0, 0, 0, 0}};
  Equilibrium equilibrium(device(), model, none, {&body, 1}, {.tolerance = 1e-10}, 1);
  const auto solve_from = [&](double translation) {
    const auto start = to_device<double>(device(), StoredNodes(device(), model, {}).on_host(),
                                         VectorXd::Constant(dofs * nodes, translation));
    std::vector<double> guess(start.size());
    device().copy(guess.data(), start.data, guess.size() * sizeof(double));
    VectorXd found;
    const auto take = [&](std::size_t, const Convergence& convergence, Solution& solution) {
      EXPECT_TRUE(convergence.converged) << convergence.reason;
      found = Eigen::Map<const VectorXd>(solution.unknowns().data(), dofs * nodes);
    };
    equilibrium.solve({&load, 1}, {}, take, guess);
    return found;
  };
  EXPECT_LT(relative_difference(solve_from(1e11), solve_from(0)), 1e-8);
}

/// A wall, and two grains that each hang from it by one soft voxel. Three ranks' cuts pass through both.
Model hanging_grains() {
  Model model = random_model({.size = {16, 64, 72}, .periodic = {false, true, false}, .porosity = 0});
  auto& phases = std::get<0>(model.phase_of_voxel);
  const auto solid = std::exchange(phases, UnfilledVector<std::uint8_t>(phases.size(), 0));
  const auto fill = [&](const Index3& first, const Index3& size) {
    const ContiguousIndex<3> box(size);
    for (Index k = 0; k < box.count(); ++k) {
      const Index3 at = box(k);
      const Index voxel = flat_index({first[0] + at[0], first[1] + at[1], first[2] + at[2]}, model.size);
      phases[voxel] = solid[voxel];
    }
  };
  fill({0, 0, 0}, {10, 64, 72});
  model.modulus_of_voxel.assign(phases.size(), 1);
  for (Index k = 0; k < 2; ++k) {
    const Index3 neck{10, 5 + 13 * k, 22 + 24 * k};
    fill(neck, {1, 1, 1});
    model.modulus_of_voxel[flat_index(neck, model.size)] = 1e-2F;
    fill({11, neck[1] - 1, neck[2] - 1}, {2, 2 + k, 4});
  }
  return model;
}

TEST_P(SharedEngine, GrainsOnThinSoftNecksCostFewIterations) {
  const PulledModel pulled(hanging_grains(), Pulled::first_face);
  for (const int count : {1, 3}) {
    const PulledModel::Answer answer = pulled.solve(GetParam(), count, {.tolerance = 1e-9});
    pulled.expect_in_equilibrium(answer, 1e-9);
    EXPECT_LE(answer.iterations, 20);  // Without deflation it takes 81.
  }
}

/// A bar along z, held at its foot and stretched by 1. Every third layer is too stiff for float.
Convergence stretch_layered_bar(Device& device, const Communicator& ranks, double& force) {
  Model model{.size = {4, 4, 12}, .spacing = {1, 1, 1}, .phases = {Phase{}}, .material_count = 1};
  for (const double young : {1.0, 1e8})
    model.phases.push_back({.stiffness = stiffness_from_young(young, 0), .young = young, .material = 0});
  UnfilledVector<std::uint8_t> phases(product(model.size), 0);
  for (std::size_t k = 0; k < phases.size(); ++k) phases[k] = k / 16 % 3 == 1 ? 2 : 1;
  model.phase_of_voxel = phases;
  model = slab_of_model(model, ranks);
  Supports supports;
  Load load;
  for (const Index z : {0, 12}) {
    for (Index k = 0; k < 25 && (z == model.slab().begin || z == model.slab().end); ++k) {
      supports.nodes.push_back(25 * z + k);
      supports.held.push_back(7);
      load.displacements.push_back({0, 0, z == 0 ? 0.0 : 1.0});
    }
  }
  Convergence ended;
  Equilibrium(device, model, supports, {}, {.preconditioner = Preconditioning::jacobi}, 1)
      .solve({&load, 1}, {}, [&](std::size_t, const Convergence& convergence, Solution& solution) {
        ended = convergence;
        for (const Vector3& reaction : solution.reactions()) force += std::abs(reaction[2]) / 2;
      });
  force = ranks.sum(force);
  return ended;
}

TEST_P(SharedEngine, GoesOnInDoubleAfterAStallIfEveryRanksShareOfMemoryHasRoom) {
  for (const bool crowded : {false, true}) {
    on_ranks(2, [&](const Communicator& ranks) {
      const auto device = GetParam() == Backend::cuda ? Device::cuda() : Device::cpu();
      if (crowded && ranks.first()) device->share_among(std::numeric_limits<int>::max());
      double force = 0;
      const Convergence convergence = stretch_layered_bar(*device, ranks, force);
      EXPECT_NE(convergence.promoted, crowded);
      EXPECT_NE(convergence.converged, crowded) << convergence.reason;
      // An area of 16, over eight soft layers in series.
      if (!crowded) {
        EXPECT_NEAR(force, 2, 1e-4);
      }
    });
  }
}

/// The CPU's memory, of which another program takes all but `limit` after it was found to be free.
class OverbookedDevice final : public Device {
 public:
  explicit OverbookedDevice(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] bool is_cuda() const override { return false; }
  [[nodiscard]] std::string description() const override { return "a shared machine"; }
  [[nodiscard]] std::size_t available_bytes() const override { return cpu_->available_bytes(); }
  [[nodiscard]] Stream stream() const override { return cpu_->stream(); }
  void copy(void* to, const void* from, std::size_t bytes) override { cpu_->copy(to, from, bytes); }
  void fill_bytes(void* to, int byte, std::size_t bytes) override { cpu_->fill_bytes(to, byte, bytes); }
  void synchronize() override {}
  std::function<void()> record(std::function<void()> work) override { return work; }

  int refusals = 0;

 private:
  void* try_allocate(std::size_t bytes) override {
    if (used_ + bytes > limit_) {
      ++refusals;
      return nullptr;
    }
    used_ += bytes;
    return sizes_.emplace(cpu_->allocate(bytes), bytes).first->first;
  }
  void deallocate(void* memory) noexcept override {
    const std::size_t bytes = sizes_.extract(memory).mapped();
    used_ -= bytes;
    cpu_->release(memory, bytes);
  }

  std::unique_ptr<Device> cpu_ = Device::cpu();
  std::size_t limit_;
  std::size_t used_ = 0;
  std::map<void*, std::size_t> sizes_;
};

TEST(SpareMemory, IsDoneWithoutIfAnotherProgramTakesItFirst) {
  Model model = random_model({.size = {20, 20, 20}, .porosity = 0.1});
  model.spacing = {10, 10, 1};
  const Supports none;
  const auto frugal = Device::cpu();
  std::ignore = Equilibrium(*frugal, model, none, {}, {}, 1, SpareMemory::unused);
  OverbookedDevice device(frugal->peak_bytes() + 4096);
  EXPECT_NO_THROW(Equilibrium(device, model, none, {}, {}, 1));
  EXPECT_EQ(device.refusals, 1);
}

TEST_P(SharedEngine, GivesTheSameBitsWhetherOrNotMessagesMayLieOnTheGpu) {
  const PulledModel pulled(random_model({.size = {11, 9, 14}, .periodic = {true, true, true}}));
  const GpuCopy copy = [&](void* to, const void* from, std::size_t bytes) { device().copy(to, from, bytes); };
  EXPECT_EQ(pulled.solve(GetParam(), 3, {}, copy).displacement, pulled.solve(GetParam(), 3, {}).displacement);
}

}  // namespace
}  // namespace feconv::fixtures
