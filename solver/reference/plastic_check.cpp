#include "solver/reference/plastic_check.hpp"

#include <fmt/format.h>

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/errors.hpp"
#include "solver/reference/plastic_laws.hpp"
#include "solver/reference/sparse_solver.hpp"

namespace feconv {
namespace {

constexpr Index most_plastic_voxels = 50'000;
/// Newton's method ends once a step changes the stresses by so little, or their forces balance so well.
constexpr double settled_stress = 1e-8;
constexpr double settled_forces = 1e-11;

using LaminaStrains = std::array<PlasticStrain, 2>;

struct PointResponse {
  /// The mean over the voxel's solids and void, and that of its main solid.
  Voigt6 stress = Voigt6::Zero();
  Voigt6 main_stress = Voigt6::Zero();
  Stiffness6 tangent = Stiffness6::Zero();
  LaminaStrains after{};
};

/// The one or two solids of a voxel.
class ReferenceVoxel {
 public:
  ReferenceVoxel(const Model& model, Index voxel) : nodes(voxel_nodes(model, voxel)), number(voxel) {
    const Phase& phase = voxel_phase(model, voxel);
    const double modulus = model.modulus_of_voxel.empty() ? 1.0 : model.modulus_of_voxel[voxel];
    stiffness = modulus * phase.largest_modulus();
    const auto add = [&](const Phase& of, double factor, double share, const GradedParameters& graded) {
      solids_.push_back({{of.stiffness, factor, model.plastic.laws[of.material], graded},
                         share,
                         Voigt6(of.expansion.data())});
    };
    if (phase.laminate < 0) {
      const std::vector<GradedParameters>& graded = model.plastic.parameters_of_voxel;
      add(phase, modulus / phase.share, phase.share, graded.empty() ? GradedParameters{} : graded[voxel]);
      return;
    }
    const PlasticLaminate& plastic = model.plastic.laminates[phase.laminate];
    for (int k = 0; k < 2; ++k) {
      const Lamina& lamina = model.laminates[phase.laminate].laminae[k];
      add(model.phases[lamina.phase], modulus * lamina.modulus, lamina.share, plastic.parameters[k]);
    }
    relief_ = to_eigen(plastic.mismatch_jump) / modulus;
  }

  [[nodiscard]] PointResponse respond(const Voigt6& strain, double heating,
                                      const LaminaStrains& before) const {
    if (solids_.size() == 2) return respond_as_laminate(strain, heating, before);
    const Solid& only = solids_.front();
    const SolidResponse own = only.law.respond(strain - heating * only.expansion, before[0]);
    return {only.share * own.stress, own.stress, only.share * own.tangent, {own.after, {}}};
  }
  [[nodiscard]] double main_share() const { return solids_.front().share; }

  std::array<Index, 8> nodes;
  Index number;
  /// What its stresses are measured by.
  double stiffness;

 private:
  struct Solid {
    ReferenceSolid law;
    double share;
    Voigt6 expansion;
  };

  // Elastic laminae would have the jump -relief * d, where d is the difference of their stresses at the mean
  // strain. Newton's method finds the d of elastic laminae that have these plastic strains.
  [[nodiscard]] PointResponse respond_as_laminate(const Voigt6& strain, double heating,
                                                  const LaminaStrains& before) const {
    const Solid& a = solids_[0];
    const Solid& b = solids_[1];
    const Stiffness6 crossed = b.share * a.law.stiffness() + a.share * b.law.stiffness();
    std::array<SolidResponse, 2> now;
    const auto error_at = [&](const Voigt6& difference) -> Voigt6 {
      const Voigt6 jump = -relief_ * difference;
      now = {a.law.respond(strain + b.share * jump - heating * a.expansion, before[0]),
             b.law.respond(strain - a.share * jump - heating * b.expansion, before[1])};
      return now[0].stress - now[1].stress - crossed * jump - difference;
    };
    const auto inverse_jacobian = [&]() -> Stiffness6 {
      return (Stiffness6::Identity() +
              (b.share * now[0].tangent + a.share * now[1].tangent - crossed) * relief_)
          .inverse();
    };
    Voigt6 difference = a.law.stiffness() * (strain - heating * a.expansion - before[0].tensor) -
                        b.law.stiffness() * (strain - heating * b.expansion - before[1].tensor);
    Voigt6 error = error_at(difference);
    const double rounding = 1e-14 * crossed.norm() *
                            (strain.norm() + before[0].tensor.norm() + before[1].tensor.norm() +
                             std::abs(heating) * (a.expansion.norm() + b.expansion.norm()));
    for (int iteration = 0; iteration < 100 && error.norm() > rounding; ++iteration) {
      Voigt6 step = inverse_jacobian() * error;
      const double slope = std::abs(error.dot(relief_ * step));
      for (int cuts = 0; cuts < 30; ++cuts, step /= 2) {
        error = error_at(difference + step);
        if (error.dot(relief_ * step) >= -slope * std::exp2(-cuts) / 2) break;
      }
      difference += step;
    }
    const Stiffness6 contrast = now[0].tangent - now[1].tangent;
    return {a.share * now[0].stress + b.share * now[1].stress,
            now[0].stress,
            a.share * now[0].tangent + b.share * now[1].tangent -
                a.share * b.share * contrast * relief_ * inverse_jacobian() * contrast,
            {now[0].after, now[1].after}};
  }

  std::vector<Solid> solids_;
  Stiffness6 relief_ = Stiffness6::Zero();
};

}  // namespace

void require_plastic_check_fits(const Model& model) {
  const Index solid = count_solid_voxels(model);
  if (solid <= most_plastic_voxels) return;
  throw InputError(fmt::format(
      "with plasticity, `validate: eigen` takes at most {} solid voxels, and this image has {}; validate a "
      "part of it with `mesh.crop`, or leave `validate` out",
      most_plastic_voxels, solid));
}

class PlasticCheck::Implementation {
  /// [voxel][point].
  using Responses = std::vector<PointResponse>;

 public:
  Implementation(const Model& model, const Supports& supports, EigenCheckOptions options)
      : model_(model),
        supports_(supports),
        options_(std::move(options)),
        pores_(model, supports),
        element_({}, model.spacing, model.formulation),
        diagonal_(stiffness_scales(model)),
        offset_(Eigen::VectorXd::Zero(diagonal_.size())) {
    for (Index voxel = 0; voxel < product(model.size); ++voxel) {
      if (voxel_phase(model, voxel).is_solid()) voxels_.emplace_back(model, voxel);
    }
    own_.resize(8 * voxels_.size());
    followed_ = own_;
    for (std::size_t k = 0; k < 3 * supports.nodes.size(); ++k) {
      if (has_component(supports.held[k / 3], static_cast<int>(k % 3)))
        diagonal_[3 * supports.nodes[k / 3] + k % 3] = 0;
    }
    // CG is slow on a tangent, so a factor pays for far larger images.
    options_.direct_products *= 20;
  }

  EigenComparison compare(const Load& load, std::span<const double> unknowns,
                          std::span<const double> stresses) {
    const Eigen::VectorXd given = Eigen::Map<const Eigen::VectorXd>(unknowns.data(), std::ssize(unknowns));
    followed_ = respond(load, given, followed_);
    scale_ = std::max(scale_, size_of([&](std::size_t k) { return followed_[k].stress; }));
    // The problem is convex, so the start has no bearing on the stresses at the end.
    Eigen::VectorXd own = given + offset_;
    for (std::size_t k = 0; k < 3 * supports_.nodes.size(); ++k) {
      if (has_component(supports_.held[k / 3], static_cast<int>(k % 3)))
        own[3 * supports_.nodes[k / 3] + k % 3] =
            load.displacements.empty() ? 0 : load.displacements[k / 3][k % 3];
    }
    const double uncertainty = solve(load, own);
    offset_ = own - given;
    const auto field_error = [&](std::size_t k) -> Voigt6 {
      Voigt6 error(&stresses[6 * voxels_[k / 8].number]);
      for (std::size_t point = 0; point < 8; ++point) error -= own_[k / 8 * 8 + point].main_stress / 8;
      return voxels_[k / 8].main_share() * error;
    };
    return {relative(std::max(distance(own_, followed_), size_of(field_error))), uncertainty};
  }

 private:
  [[nodiscard]] double relative(double size) const { return size == 0 ? 0 : size / scale_; }

  /// About the root of twice the energy of a stress at each point.
  template <class StressAt>
  [[nodiscard]] double size_of(const StressAt& stress_at) const {
    double sum = 0;
    for (std::size_t k = 0; k < own_.size(); ++k)
      sum += stress_at(k).squaredNorm() / voxels_[k / 8].stiffness;
    return std::sqrt(sum * element_.weight());
  }
  [[nodiscard]] double distance(const Responses& a, const Responses& b) const {
    return size_of([&](std::size_t k) -> Voigt6 { return a[k].stress - b[k].stress; });
  }

  [[nodiscard]] Responses respond(const Load& load, const Eigen::VectorXd& unknowns,
                                  const Responses& before) const {
    Responses responses(before.size());
#pragma omp parallel for schedule(dynamic, 16)
    for (std::size_t v = 0; v < voxels_.size(); ++v) {
      const ElementVector corners = corner_displacements(voxels_[v].nodes, unknowns, 3);
      for (int point = 0; point < 8; ++point) {
        const Voigt6 strain = element_.strains(point).lazyProduct(corners) + Voigt6(load.strain.data());
        responses[8 * v + point] =
            voxels_[v].respond(strain, load.temperature_change, before[8 * v + point].after);
      }
    }
    return responses;
  }

  /// Zero where nothing is free.
  [[nodiscard]] Eigen::VectorXd residual(const Load& load, const Eigen::VectorXd& unknowns,
                                         const Responses& responses) const {
    Load outer = load;
    outer.strain = {};
    outer.temperature_change = 0;
    Eigen::VectorXd forces = assemble_forces(model_, outer) + pores_.forces(load, unknowns);
    for (std::size_t k = 0; k < responses.size(); ++k) {
      const ElementVector held =
          element_.weight() *
          element_.strains(static_cast<int>(k % 8)).transpose().lazyProduct(responses[k].stress);
      for (int i = 0; i < 24; ++i) forces[3 * voxels_[k / 8].nodes[i / 3] + i % 3] -= held[i];
    }
    return (diagonal_.array() > 0).select(forces, 0);
  }

  [[nodiscard]] StiffnessMatrix tangent(const Responses& responses) const {
    StiffnessMatrix matrix = block_pattern(node_graph(model_), 3);
    for (std::size_t v = 0; v < voxels_.size(); ++v) {
      ElementMatrix entries = ElementMatrix::Zero();
      for (int point = 0; point < 8; ++point) {
        const Eigen::Matrix<double, 6, 24> stresses =
            responses[8 * v + point].tangent.lazyProduct(element_.strains(point));
        entries += element_.strains(point).transpose().lazyProduct(stresses);
      }
      add_element(voxels_[v].nodes, element_.weight(), entries, 3, matrix);
    }
    return matrix;
  }

  /// Leaves the answer in `own_` and in `unknowns`, and returns its uncertainty.
  double solve(const Load& load, Eigen::VectorXd& unknowns) {
    Responses now = respond(load, unknowns, own_);
    Eigen::VectorXd forces = residual(load, unknowns, now);
    const auto imbalance = [&] {
      return relative(
          std::sqrt((diagonal_.array() > 0).select(forces.array().square() / diagonal_.array(), 0).sum()));
    };
    double change = 0;
    for (int iteration = 0; iteration < 60 && imbalance() > settled_forces; ++iteration) {
      if (options_.heartbeat) options_.heartbeat();
      const StiffnessMatrix matrix = tangent(now);
      Eigen::VectorXd step =
          ShiftedSolver(model_, supports_, pores_, options_, &matrix).solve(forces, 1e-4).displacement;
      const Responses before = std::exchange(now, {});
      // The step is halved until the energy's slope along it is no longer far past zero.
      const double slope = std::abs(step.dot(forces));
      double length = 1;
      for (int cuts = 0; cuts == 0 || (cuts < 30 && step.dot(forces) < -slope / 2); ++cuts) {
        length = std::exp2(-cuts);
        now = respond(load, unknowns + length * step, own_);
        forces = residual(load, unknowns + length * step, now);
      }
      unknowns += length * step;
      change = relative(distance(now, before));
      if (length == 1 && change < settled_stress) break;
    }
    own_ = std::move(now);
    if (imbalance() <= settled_forces) return imbalance();
    return imbalance() < 1e3 * settled_stress ? change + imbalance()
                                              : std::numeric_limits<double>::infinity();
  }

  const Model& model_;
  const Supports& supports_;
  EigenCheckOptions options_;
  SealedPores pores_;
  GaussElement element_;
  /// Zero where nothing is free.
  Eigen::VectorXd diagonal_;
  std::vector<ReferenceVoxel> voxels_;
  /// At the end of the last step: Eigen's own, and those that the given displacements have led to.
  Responses own_;
  Responses followed_;
  /// Eigen's last displacement less the given one.
  Eigen::VectorXd offset_;
  /// The size of the largest stresses so far.
  double scale_ = 0;
};

PlasticCheck::PlasticCheck(const Model& model, const Supports& supports, const EigenCheckOptions& options)
    : implementation_(std::make_unique<Implementation>(model, supports, options)) {}

PlasticCheck::~PlasticCheck() = default;

EigenComparison PlasticCheck::compare(const Load& load, std::span<const double> unknowns,
                                      std::span<const double> stresses) {
  return implementation_->compare(load, unknowns, stresses);
}

}  // namespace feconv
