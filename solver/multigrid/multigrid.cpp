#include "solver/multigrid/multigrid.hpp"

#include <utility>

#include "kernels/runtime/trace.hpp"
#include "solver/multigrid/hierarchy.hpp"
#include "solver/multigrid/level_size.hpp"
#include "solver/multigrid/schwarz/schwarz.hpp"
#include "solver/multigrid/stiff_set.hpp"

namespace feconv {
namespace {

struct Effort {
  ChebyshevPolynomial voxels;
  ChebyshevPolynomial coarse;
};

/// Bulky solids need little smoothing on the coarse levels. Thin ones need more, and a longer reach.
constexpr Effort light_effort{{4, 25}, {2, 10}};
constexpr Effort full_effort{{4, 40}, {4, 40}};

/// What a step may leave of the residual, before a cheap remedy is tried, and before a costly one is.
constexpr double slow_pace = 0.35;
constexpr double very_slow_pace = 0.6;
/// Subdomains make the cycle unsymmetric, which CG bears only while it is fast. They go if it has still this
/// pace after so many steps.
constexpr double crawling_pace = 0.9;
constexpr int steps_of_trial = 16;
/// No remedy that must be set up pays for fewer steps.
constexpr int steps_worth_a_set_up = 6;

/// A second hierarchy makes a step about three times as dear, which does not pay below this contrast.
constexpr double least_contrast_to_split = 3000;
/// Nor does it with more hinges than these for each stiff voxel: neither hierarchy has the linkages that they
/// make.
constexpr double most_hinges_to_split = 0.02;
/// Beyond this contrast, rounding would throw the stiff set about on its weak springs.
constexpr double most_contrast_to_split = 1e7;
/// Grains are softened to so many times the matrix. Stiffer ones lock the coarse elements, and softer ones
/// stand in poorly for rigid bodies.
constexpr double softened_contrast = 20;

/// A mesh that fills space has one node for each element. Surfaces add to that: a long bar has four.
bool is_bulky(const CoarseMesh& mesh) {
  constexpr double most_nodes_an_element = 1.3;
  const Communicator& ranks = mesh.interface.ranks();
  return static_cast<double>(ranks.sum(mesh.interface.owned())) <
         most_nodes_an_element * static_cast<double>(ranks.sum(mesh.element_count()));
}

/// The few steps to a loose tolerance leave the errors of the coarse levels in the mean stress. Only in a
/// nearly uniform body are those small with light smoothing.
bool needs_exact_levels(Reduction& reduction, const DeviceModel& model, double tolerance) {
  constexpr double loose_tolerance = 1e-4;
  constexpr double low_contrast = 10;
  return tolerance > loose_tolerance && (model.contrast() > low_contrast || !model.fills_box(reduction));
}

/// It starts as the cheapest cycle that suits most images, and grows by what CG's pace shows to be lacking.
template <class T, int n>
class Multigrid final : public Preconditioner<T, n> {
  using Vector = NodalVector<T, n>;
  /// Whether struts bend, and grains turn on their necks and hinges. A temperature has no such soft motions,
  /// so it starts with the light effort, and gets no subdomains.
  static constexpr bool turns = n == dofs;

 public:
  Multigrid(const DeviceModel& model, const LinearOperator<T, n>& matrix, const VectorSpace<n>& space,
            const Index3& brick, double tolerance)
      : model_(model),
        matrix_(matrix),
        space_(space),
        brick_(brick),
        whole_(make_hierarchy({brick}, coarsen_voxels(model, {brick}))),
        smoother_(matrix, space),
        may_split_(least_contrast_to_split <= model.contrast() && model.contrast() <= most_contrast_to_split),
        full_effort_(turns && (!is_bulky(whole_->first_mesh()) ||
                               needs_exact_levels(*space.reduction, model, tolerance))) {
    if constexpr (turns) schwarz_ = std::make_unique<SchwarzCorrection<T>>(model, space);
    prepare();
  }

  void apply(ConstVector<T, n> r, Vector z, Vector work) override {
    const auto find_residual = [&] {
      matrix_.apply({.kind = PassKind::residual, .x = z, .rhs = r, .out = work, .diagonal = space_.diagonal});
    };
    smoother_.presmooth(r, z, work);
    // Block elimination: the grains pass their loads on to the matrix, the matrix moves, and the grains
    // follow. Keeping their first correction too would make the cycle indefinite where that overshoots.
    if (has_grains_) {
      stiff_->correct(work, z);
      find_residual();
      stiff_->retract(z);
    }
    whole_->correct(work, z);
    if (stiff_) {
      find_residual();
      stiff_->correct(work, z);
    }
    smoother_.postsmooth(r, z, work);
    if constexpr (turns) schwarz_->correct(r, z);
  }

  Adaptation adapt(const Pace& pace, ConstVector<T, n> errors, Vector work) override {
    // A change also costs CG the momentum that it has gained since the last one.
    const bool far_to_go = pace.steps_left > std::max(steps_worth_a_set_up, pace.steps_since_change);
    const bool searches = pace.factor > slow_pace && far_to_go && turns && schwarz_->takes_more();
    if constexpr (turns) {
      if (searches && schwarz_->add_subdomain(errors, work)) return Adaptation::changed;
    }
    if (pace.factor > very_slow_pace) {
      const bool splits = far_to_go && std::exchange(may_split_, false) && split_by_stiffness();
      if (!std::exchange(full_effort_, true) || splits) {
        prepare();
        return Adaptation::changed;
      }
    }
    if (pace.factor > crawling_pace && pace.steps_since_change >= steps_of_trial && turns &&
        schwarz_->give_up())
      return Adaptation::changed;
    return searches ? Adaptation::failed : Adaptation::needless;
  }

 private:
  [[nodiscard]] std::unique_ptr<Hierarchy<T, n>> make_hierarchy(const CoarseSpace& coarse,
                                                                FirstCoarsening first,
                                                                const NodeSprings<n>& springs = {}) const {
    return std::make_unique<Hierarchy<T, n>>(model_, space_, coarse, std::move(first), springs);
  }

  void prepare() {
    const Effort& effort = full_effort_ ? full_effort : light_effort;
    // The elimination of grains needs linear cycles: CG's steps would spoil their rigid motions, which a
    // plain cycle finds exactly.
    const CycleEffort coarse{effort.coarse, !has_grains_};
    smoother_.use(effort.voxels);
    whole_->prepare(coarse);
    if (stiff_) stiff_->prepare(coarse);
  }

  /// Whether all ranks have twice the memory that another hierarchy would take.
  [[nodiscard]] bool has_room_for(const CoarseSpace& coarse) const {
    const auto nodes = static_cast<double>(space_.stride);
    const HierarchyBytes bytes =
        hierarchy_bytes<n>(estimate_first_level(model_.host(), coarse, model_.view().stress_unit), nodes,
                           space_.systems, sizeof(T));
    const double need = bytes.kept + bytes.passing + StiffNodes<n>::bytes_a_node * nodes;
    return model_.ranks().all(2 * need <= static_cast<double>(model_.device().available_bytes()));
  }

  /// Gives the stiff voxels a hierarchy of their own, if that promises to pay and there is room. Returns
  /// whether it did.
  bool split_by_stiffness() {
    const Trace trace("multigrid set-up");
    const CoarseSpace stiff{brick_, {.least = stiff_threshold(model_)}, Specks::on_springs};
    if ((turns && hinges_a_stiff_voxel(*space_.reduction, model_) > most_hinges_to_split) ||
        !has_room_for(stiff))
      return false;
    has_grains_ = stiff_set_is_dispersed(model_);
    const StiffNodes<n> nodes(model_);
    if (has_grains_) {
      const CoarseSpace softened{
          brick_, {.most = softened_contrast * mean_soft_stiffness(*space_.reduction, model_)}};
      whole_.reset();
      FirstCoarsening first = coarsen_voxels(model_, softened);
      nodes.disown(first.agglomerates);
      whole_ = make_hierarchy(softened, std::move(first));
    }
    stiff_ = make_hierarchy(stiff, coarsen_voxels(model_, stiff), nodes.springs());
    return true;
  }

  const DeviceModel& model_;
  const LinearOperator<T, n>& matrix_;
  VectorSpace<n> space_;
  Index3 brick_;
  /// Of all voxels. If there are grains, it sees them softened, and leaves their nodes alone.
  std::unique_ptr<Hierarchy<T, n>> whole_;
  /// Of the stiff set, once that is split off.
  std::unique_ptr<Hierarchy<T, n>> stiff_;
  ChebyshevSmoother<T, n> smoother_;
  std::unique_ptr<SchwarzCorrection<T>> schwarz_;
  bool may_split_;
  bool full_effort_;
  /// Whether the stiff set was split off, and is dispersed.
  bool has_grains_ = false;
};

}  // namespace

template <class T, int n>
std::unique_ptr<Preconditioner<T, n>> multigrid_preconditioner(const DeviceModel& model,
                                                               const LinearOperator<T, n>& matrix,
                                                               const VectorSpace<n>& space,
                                                               const Index3& brick, double tolerance) {
  const Trace trace("multigrid set-up");
  return std::make_unique<Multigrid<T, n>>(model, matrix, space, brick, tolerance);
}

FECONV_INSTANTIATE(multigrid_preconditioner, float);
FECONV_INSTANTIATE(multigrid_preconditioner, double);

}  // namespace feconv
