// The effective conductivity of a periodic cell, or of a sample between plates.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/analyses/boundary/cell.hpp"
#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/boundary/support_set.hpp"
#include "solver/analyses/boundary/wrap.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/specimen/vectors.hpp"
#include "solver/analyses/study.hpp"
#include "solver/materials/moduli.hpp"

namespace feconv::analyses {
namespace {

/// Between plates, a mean flux across the gradient above this share shows that the insulated sides are in its
/// way.
constexpr double most_cross_flux = 0.1;

/// That of all the conductors, if it is one isotropic value.
std::optional<double> common_conductivity(const Specimen& specimen) {
  std::optional<double> common;
  for (const Material* material : specimen.present()) {
    const Phase own = unturned_phase(*material, Physics::conduction);
    const double value = own.stiffness[0][0];
    if (material->conductivity_law || !is_isotropic(own, Physics::conduction) ||
        common.value_or(value) != value)
      return {};
    common = value;
  }
  return common;
}

Supports plates_across(const Specimen& specimen, int axis) {
  const auto plate = [&](bool upper) {
    return NamedSupport{{}, nodes_on_face(specimen.matter().voxels, {axis, upper}), component_bit(0)};
  };
  return merge_supports(std::array{plate(false), plate(true)});
}

class ConductivityStudy final : public Study {
 public:
  explicit ConductivityStudy(const ConductionAnalysis& analysis)
      : boundary_(analysis.boundary), axes_(analysis.cases) {
    if (boundary_ != CellBoundary::automatic && boundary_ != CellBoundary::periodic &&
        boundary_ != CellBoundary::plates)
      throw InputError(
          fmt::format("Conduction has no boundary '{}'. Use 'periodic' or 'plates'.", name_of(boundary_)));
    std::ranges::sort(axes_);
    if (axes_.empty() || axes_.front() < 0 || axes_.back() > 2 ||
        std::ranges::adjacent_find(axes_) != axes_.end())
      throw InputError("Conduction needs 'conditions', or some of the axes as its 'cases', each once.");
  }

  void choose(const Model& model, Survey& survey) override {
    if (boundary_ == CellBoundary::automatic) {
      const std::optional<WrapCut> cut = find_cut_solid(model, {});
      boundary_ = cut ? CellBoundary::plates : CellBoundary::periodic;
      survey.boundary_reason = cut ? "the wrap would cut the conductor: " + cut->describe()
                                   : "the wrap does not cut the conductor";
    }
    survey.boundary = boundary_;
    found_.porosity = survey.matter_fraction;
  }

  [[nodiscard]] Workload workload() const override {
    const auto count = static_cast<int>(axes_.size());
    Workload work{.periodic = {periodic(), periodic(), periodic()},
                  .case_names = {},
                  .solves = count,
                  .batch = periodic() ? count : 1};
    for (const int axis : axes_) work.case_names.emplace_back(1, "xyz"[axis]);
    return work;
  }

  // A piece stays if it crosses along any axis, so that no case depends on which others are asked for.
  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    found_.of_material = common_conductivity(specimen);
    if (std::string advice = advice_on_core(specimen); !advice.empty()) warnings.push_back(std::move(advice));
    std::vector<bool> kept(specimen.matter().pieces.count());
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<bool> crossing = crossing_pieces(specimen.matter(), axis);
      found_.connected_share[axis] = specimen.share_in(crossing);
      for (std::size_t piece = 0; piece < kept.size(); ++piece) kept[piece] = kept[piece] || crossing[piece];
    }
    specimen.keep_pieces(kept, {});

    std::string blocked;
    for (const int axis : axes_) {
      found_.columns[axis] = Vector3{};
      if (!crosses(axis)) blocked += "xyz"[axis];
    }
    std::erase_if(axes_, [this](int axis) { return !crosses(axis); });
    if (blocked.empty()) return;
    warnings.push_back(
        fmt::format("No conducting path crosses the sample along {}, so its conductivity that way is zero. A "
                    "path goes from voxel to voxel through their faces{}. One that is narrower than a voxel "
                    "may be missing.",
                    fmt::join(blocked, " or "), periodic() ? ", and on across the wrap" : ""));
  }

  void run(CaseRunner& runner) override {
    if (periodic() && !axes_.empty()) solve_along(runner, axes_, {});
    for (const int axis : axes_) {
      if (!periodic()) solve_along(runner, {axis}, plates_across(runner.specimen(), axis));
    }
    runner.result().conductivity = found_;
    if (!periodic() && runner.result().converged) warn_of_cross_flux(runner.result().warnings);
  }

 private:
  [[nodiscard]] bool periodic() const { return boundary_ == CellBoundary::periodic; }
  [[nodiscard]] bool crosses(int axis) const { return found_.connected_share[axis] > 0; }

  /// The temperature is the coordinate along the axis, plus an unknown that repeats or that the plates hold
  /// at zero.
  void solve_along(CaseRunner& runner, const std::vector<int>& axes, Supports plates) {
    std::vector<Load> loads;
    loads.reserve(axes.size());
    for (const int axis : axes)
      loads.emplace_back(Load{.name = std::string(1, "xyz"[axis])}).strain[axis] = 1;
    runner.support(std::move(plates), loads.size());
    runner.solve(loads, [&](std::size_t k, const Convergence& convergence, Solution& solution) {
      take_case(runner.specimen().model(), axes[k], runner.report(loads[k].name, convergence, solution));
    });
  }

  void take_case(const Model& model, int axis, CaseResult& entry) {
    const Vector3 box = position_of(model.size, model.spacing);
    Vector3 column{};
    for (int row = 0; row < 3; ++row) column[row] = periodic() && !crosses(row) ? 0 : -entry.mean_flux[row];
    // The energy's error is the square of the solution's.
    column[axis] = entry.twice_energy / (box[0] * box[1] * box[2]);
    found_.columns[axis] = column;
    if (periodic()) return;
    for (const bool upper : {false, true}) {
      PlaceResult& plate =
          entry.places.emplace_back(PlaceResult{.name = face_name({axis, upper}), .centroid = 0.5 * box});
      plate.mean_temperature = plate.centroid[axis] = upper ? box[axis] : 0;
      plate.flow = (upper ? 1 : -1) * entry.twice_energy / box[axis];
    }
  }

  void warn_of_cross_flux(std::vector<std::string>& warnings) const {
    double largest = 0;
    for (const int axis : axes_) {
      const Vector3 column = found_.columns[axis].value_or(Vector3{});
      largest = std::max(largest, std::hypot(column[(axis + 1) % 3], column[(axis + 2) % 3]) / column[axis]);
    }
    if (largest <= most_cross_flux) return;
    warnings.push_back(
        fmt::format("The sample conducts at a slant to the box's axes (the mean flux across a gradient is "
                    "{:.0f} % of that along it). The insulated sides stand in its way, so the conductivity "
                    "between plates is too low, and is not the material's tensor. Use a larger sample, or if "
                    "the slant is the material's own, turn it to its axes.",
                    100 * largest));
  }

  CellBoundary boundary_;
  /// Those that were asked for. `prepare` drops those along which nothing crosses.
  std::vector<int> axes_;
  Conductivity found_;
};

}  // namespace

std::unique_ptr<Study> make_study(const ConductionAnalysis& analysis, const Problem& /*problem*/) {
  if (!analysis.conditions.empty()) return make_flow_study(analysis);
  if (analysis.source != 0) throw InputError("A 'source' needs 'conditions', which let it flow out.");
  return std::make_unique<ConductivityStudy>(analysis);
}

}  // namespace feconv::analyses
