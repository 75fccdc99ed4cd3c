#include "solver/reference/eigen_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "solver/reference/assembly.hpp"
#include "solver/reference/sparse_solver.hpp"

namespace feconv {
namespace {

/// With these, every index of K fits Eigen's 32 bits.
constexpr Index most_solid_voxels = Index{128} * 128 * 128;
constexpr Index most_voxels = Index{512} * 512 * 512;

/// Refinement ends at a correction this small, in the relative energy norm.
constexpr double wanted_accuracy = 1e-9;
constexpr double least_accuracy = 1e-6;

constexpr double no_bound = std::numeric_limits<double>::infinity();

struct EigenAnswer {
  Eigen::VectorXd unknowns{};
  /// Twice the energy that errors are measured against.
  double scale = 0;
  double uncertainty = no_bound;
};

void require_accurate(double uncertainty) {
  if (uncertainty <= least_accuracy) return;
  throw std::runtime_error(
      fmt::format("Eigen did not converge: its answer is uncertain by {:.1e} in energy norm", uncertainty));
}

}  // namespace

Index count_solid_voxels(const Model& model) {
  const auto count = [](const auto& phases) {
    const Index voxels = std::ssize(phases);
    Index solid = 0;
#pragma omp parallel for reduction(+ : solid)
    for (Index voxel = 0; voxel < voxels; ++voxel) solid += phases[voxel] != 0 ? 1 : 0;
    return solid;
  };
  return model.ranks.sum(std::visit(count, model.phase_of_voxel));
}

double eigen_check_bytes(const Model& model) {
  const auto solid = static_cast<double>(count_solid_voxels(model));
  const auto nodes = static_cast<double>(product(model.nodes()));
  // A node has at most 27 neighbours, and a voxel joins at most 64 pairs of nodes.
  const int n = model.components();
  const double entries = n * n * std::min(27 * nodes, 64 * solid);
  const double equations = n * std::min(nodes, 8 * solid);
  // K and its scaled copy; CG's vectors; and the vectors over all nodes.
  return 2 * 12 * entries + 10 * 8 * equations + 6.0 * 8 * n * nodes;
}

void require_eigen_check_fits(const Model& model) {
  const Index solid = count_solid_voxels(model);
  if (solid > most_solid_voxels || product(model.size) > most_voxels) {
    throw InputError(fmt::format(
        "`validate: eigen` takes at most {} solid voxels in a box of {}, and this image has {} in {}; "
        "validate a part of it with `mesh.crop`, or leave `validate` out",
        most_solid_voxels, most_voxels, solid, product(model.size)));
  }
  const double bytes = eigen_check_bytes(model);
  if (model.ranks.first()) require_host_bytes(bytes, "the assembled matrix of `validate: eigen`");
}

class EigenCheck::Implementation {
 public:
  Implementation(const Model& model, const Supports& supports, const EigenCheckOptions& options)
      : model_(model),
        supports_(supports),
        pores_(model, supports),
        solver_(model, supports, pores_, options) {}

  [[nodiscard]] bool direct() const { return solver_.direct(); }

  /// Iterative refinement. Each correction measures the error that was left before it.
  [[nodiscard]] EigenAnswer answer(const Load& load) const {
    EigenAnswer answer{.unknowns = held_values(load)};
    const double load_energy =
        twice_energy(load.strain, answer.unknowns) + twice_thermal_energy(model_, load.temperature_change) +
        pores_.twice_energy({}, load.temperature_change, Eigen::VectorXd::Zero(answer.unknowns.size()));
    constexpr int most_passes = 100;
    double previous = no_bound;
    for (int pass = 0; pass < most_passes; ++pass) {
      const Eigen::VectorXd forces =
          unbalanced_forces(model_, load, answer.unknowns) + pores_.forces(load, answer.unknowns);
      const auto step = solver_.solve(forces, pass == 0 ? 1e-10 : 1e-3);
      answer.unknowns += step.displacement;
      const double energy = twice_energy(load.strain, answer.unknowns);
      answer.scale = energy > 1e-14 * load_energy ? energy : load_energy;
      const double size = relative_size(step.displacement, answer.scale);
      if (!step.converged || !std::isfinite(size)) {
        answer.uncertainty = no_bound;
        break;
      }
      // The remaining error is estimated as a geometric series of corrections, which is large if they stall.
      const double ratio = std::min(size / previous, 0.999);
      answer.uncertainty = size / (1 - ratio);
      // The first step is the solution and not a correction. It may look small only because `scale` is still
      // far too high.
      if (pass > 0 && (size <= wanted_accuracy || (pass > 2 && ratio > 0.95))) break;
      previous = pass == 0 ? no_bound : size;
    }
    return answer;
  }

  [[nodiscard]] double relative_size(const Eigen::VectorXd& difference, double scale) const {
    const double energy = std::abs(twice_energy({}, difference));
    return energy == 0 ? 0 : std::sqrt(energy / scale);
  }

 private:
  [[nodiscard]] double twice_energy(const Vector6& strain, const Eigen::VectorXd& unknowns) const {
    return twice_strain_energy(model_, strain, unknowns) + pores_.twice_energy(strain, 0, unknowns);
  }

  [[nodiscard]] Eigen::VectorXd held_values(const Load& load) const {
    const int n = model_.components();
    Eigen::VectorXd values = Eigen::VectorXd::Zero(n * product(model_.nodes()));
    for (std::size_t support = 0; support < load.displacements.size(); ++support) {
      for (int i = 0; i < n; ++i) values[n * supports_.nodes[support] + i] = load.displacements[support][i];
    }
    return values;
  }

  const Model& model_;
  const Supports& supports_;
  SealedPores pores_;
  ShiftedSolver solver_;
};

EigenCheck::EigenCheck(const Model& model, const Supports& supports, const EigenCheckOptions& options) {
  require_eigen_check_fits(model);
  implementation_ = std::make_unique<Implementation>(model, supports, options);
}

EigenCheck::~EigenCheck() = default;

std::string EigenCheck::method() const { return implementation_->direct() ? "direct" : "iterative"; }

std::vector<double> EigenCheck::solve(const Load& load) const {
  const EigenAnswer answer = implementation_->answer(load);
  require_accurate(answer.uncertainty);
  return {answer.unknowns.begin(), answer.unknowns.end()};
}

double EigenCheck::relative_error(const Load& load, std::span<const double> unknowns) const {
  const EigenComparison comparison = compare(load, unknowns);
  require_accurate(comparison.uncertainty);
  return comparison.relative_error;
}

EigenComparison EigenCheck::compare(const Load& load, std::span<const double> unknowns) const {
  EigenAnswer answer = implementation_->answer(load);
  if (std::ssize(unknowns) != answer.unknowns.size()) {
    throw std::invalid_argument("the Eigen check needs the unknowns of every node");
  }
  answer.unknowns -= Eigen::Map<const Eigen::VectorXd>(unknowns.data(), std::ssize(unknowns));
  return {implementation_->relative_size(answer.unknowns, answer.scale), answer.uncertainty};
}

}  // namespace feconv
