// The effective stiffness, expansion and Biot's tensor of a cell, and its fields under one mean strain or
// stress.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/analyses/boundary/cell.hpp"
#include "solver/analyses/boundary/pressures.hpp"
#include "solver/analyses/boundary/wrap.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/cell_steps.hpp"
#include "solver/analyses/modulus_error.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"
#include "solver/analyses/study.hpp"
#include "solver/analyses/warnings.hpp"
#include "solver/materials/small_system.hpp"
#include "solver/materials/stiffness_error.hpp"

namespace feconv::analyses {
namespace {

/// Unit cases 0 to 5 are the unit strains. These two are a unit rise of temperature and a unit pore pressure,
/// at zero mean strain.
constexpr int thermal_case = 6;
constexpr int pressure_case = 7;
constexpr int unit_case_count = 8;
constexpr std::array<const char*, unit_case_count> unit_case_names{"xx", "yy", "zz",      "yz",
                                                                   "xz", "xy", "thermal", "pore pressure"};

/// A load as a linear combination of the unit cases.
using CaseWeights = std::array<double, unit_case_count>;

CaseWeights unit_weights(int unit_case) {
  CaseWeights weights{};
  weights[unit_case] = 1;
  return weights;
}

Vector6 strain_of(const CaseWeights& weights) {
  return {weights[0], weights[1], weights[2], weights[3], weights[4], weights[5]};
}

Load cell_load(std::string name, const CaseWeights& weights, const Specimen& specimen,
               const Supports& supports) {
  Load load{
      .name = std::move(name), .strain = strain_of(weights), .temperature_change = weights[thermal_case]};
  add_pore_pressure(specimen, supports, weights[pressure_case], load);
  return load;
}

struct UnitCase {
  bool reported = false;
  bool needed = false;
  Vector6 mean_stress{};
  /// The unknowns on the box's faces. They are kept only where the supports vary, to superpose a load from.
  std::vector<Vector3> on_faces{};
};

class CellStudy final : public Study {
 public:
  CellStudy(const Homogenization& analysis, const Problem& problem)
      : analysis_(&analysis), problem_(&problem), boundary_(analysis.boundary) {
    for (const int column : analysis.cases) units_.at(column).reported = units_.at(column).needed = true;
    complete_ =
        std::all_of(units_.begin(), units_.begin() + 6, [](const UnitCase& unit) { return unit.reported; });
    finds_expansion_ = complete_ && any_expands(problem.materials);
    units_[thermal_case].needed = finds_expansion_;
    units_[pressure_case].needed = analysis.biot;
    if (boundary_ == CellBoundary::plates)
      throw InputError("'boundary: plates' is for conduction. Use 'mixed'.");
    if (analysis.cases.empty() && !analysis.load && !analysis.biot) {
      throw InputError("The homogenization has nothing to solve. Give some 'cases', a 'load' or 'biot'.");
    }
  }

  void choose(const Model& model, Survey& survey) override {
    if (boundary_ == CellBoundary::automatic) {
      const std::optional<WrapCut> cut = find_cut_solid(model, problem_->materials);
      boundary_ = cut ? CellBoundary::mixed : CellBoundary::periodic;
      survey.boundary_reason =
          cut ? "the wrap would cut the solid: " + cut->describe() : "the solid goes on across the wrap";
    }
    survey.boundary = boundary_;
    periodic_ = periodic_axes(boundary_, model.size);
    if (analysis_->load) plan_load(*analysis_->load);
    if (analysis_->load && problem_->is_plastic())
      std::ignore = supported_component(*analysis_->load, boundary_);
  }

  [[nodiscard]] Workload workload() const override {
    Workload work{
        .periodic = periodic_, .case_names = {}, .solves = 0, .releases = static_cast<int>(free_.size())};
    for (int i = 0; i < unit_case_count; ++i) {
      if (units_[i].reported) work.case_names.emplace_back(unit_case_names[i]);
    }
    for (const std::vector<int>& group : groups()) {
      work.solves += static_cast<int>(group.size());
      work.batch = std::max(work.batch, static_cast<int>(group.size()));
    }
    if (analysis_->load) {
      work.case_names.emplace_back("load");
      ++work.solves;
      work.batch = load_waits_ ? work.batch : work.solves;
    }
    return work;
  }

  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    keep_cell_pieces(specimen, boundary_);
    if (std::string advice = advice_on_core(specimen); !advice.empty()) warnings.push_back(std::move(advice));
    if (analysis_->biot && specimen.fluid()) {
      warnings.emplace_back(
          "Biot's tensor is for a pressure in the voids, which a sealed fluid does not share. For that of "
          "the dry frame, make the fluid void.");
    }
    if (finds_expansion_ || weights_[thermal_case] != 0) check_expansions(specimen, warnings);
  }

  void run(CaseRunner& runner) override {
    noise_ = stiffness_noise(runner.specimen(), problem_->solver);
    column_errors_.fill(noise_);
    mean_expansion_ = mean_expansion(runner.specimen());
    if (load_waits_) faces_ = cell_supports(runner.specimen(), CellBoundary::kinematic, 0);
    for (const std::vector<int>& group : groups()) solve_group(runner, group);
    runner.result().stiffness_noise = noise_ = resolved_noise(stiffness(), column_errors_, noise_);
    forget_errors_of_soft_columns(runner.result());
    if (load_waits_) solve_waiting_load(runner, *analysis_->load);
    if (complete_) report_constants(runner.result());
    if (!analysis_->load && any_can_yield(problem_->materials))
      runner.result().warnings.emplace_back(
          "The cell's columns are elastic. 'plasticity' acts only under a 'load'.");
    if (analysis_->biot) runner.result().biot = missing_stress({}, unit_weights(pressure_case));
    if (analysis_->load && problem_->is_plastic())
      load_cell_in_steps(runner, *analysis_->load, boundary_,
                         elastic_cell(*analysis_->load, runner.result().cases.back()));
  }

 private:
  void plan_load(const CellLoad& load) {
    for (int i = 0; i < 6; ++i) {
      weights_[i] = load.strain[i].value_or(0);
      if (!load.strain[i]) {
        free_.push_back(i);
      } else if (load.stress[i] != 0) {
        throw InputError(
            fmt::format("The load gives both the strain and the stress {}. Write 'free' for one of them.",
                        unit_case_names[i]));
      }
    }
    weights_[thermal_case] = load.temperature_change;
    weights_[pressure_case] = load.pore_pressure;
    load_waits_ = supports_vary(boundary_) || !free_.empty();
    for (int i = 0; i < unit_case_count; ++i) {
      // The yield point takes what temperature and pressure do alone.
      if (weights_[i] != 0 && (load_waits_ || (i >= 6 && problem_->is_plastic()))) units_[i].needed = true;
    }
    for (const int i : free_) units_[i].needed = true;
  }

  /// The unit cases that are needed, in lists that share their supports.
  [[nodiscard]] std::vector<std::vector<int>> groups() const {
    using Groups = std::vector<std::vector<int>>;
    Groups all = supports_vary(boundary_) ? Groups{{0, 1, 2, thermal_case, pressure_case}, {3}, {4}, {5}}
                                          : Groups{{0, 1, 2, 3, 4, 5, thermal_case, pressure_case}};
    for (std::vector<int>& group : all) std::erase_if(group, [&](int i) { return !units_[i].needed; });
    if (supports_vary(boundary_)) std::erase(all, std::vector<int>{});
    return all;
  }

  void solve_group(CaseRunner& runner, const std::vector<int>& group) {
    const Specimen& specimen = runner.specimen();
    const Supports supports = cell_supports(specimen, boundary_, group.empty() ? 0 : group.front());
    std::vector<Load> loads;
    loads.reserve(group.size() + 1);
    for (const int i : group)
      loads.push_back(cell_load(unit_case_names[i], unit_weights(i), specimen, supports));
    if (analysis_->load && !load_waits_) loads.push_back(cell_load("load", weights_, specimen, supports));

    runner.support(supports, loads.size());
    runner.solve(loads, [&](std::size_t i, const Convergence& convergence, Solution& solution) {
      if (i == group.size()) return report_load(runner, convergence, solution);
      take_unit_case(runner, group[i], convergence, solution);
      if (analysis_->load && supports_vary(boundary_))
        keep_faces(specimen.model(), supports, solution, units_[group[i]]);
    });
  }

  void take_unit_case(CaseRunner& runner, int index, const Convergence& convergence,
                      const Solution& solution) {
    UnitCase& unit = units_[index];
    const Vector3 box = position_of(runner.specimen().model().size, runner.specimen().model().spacing);
    const double volume = box[0] * box[1] * box[2];
    if (unit.reported) {
      CaseResult& entry = runner.report(unit_case_names[index], convergence, solution);
      entry.mean_strain = strain_of(unit_weights(index));
      runner.result().stiffness_columns[index] = unit.mean_stress = entry.mean_stress;
      entry.twice_energy = volume * unit.mean_stress[index];
      estimates_[index] = runner.estimate();
    } else {
      // Biot's tensor may be all that is asked for.
      if (analysis_->cases.empty() && index == pressure_case)
        runner.result().resolution_error =
            solution.resolution_error(runner.specimen().kept_voxels()).relative;
      unit.mean_stress = mean_stress(solution.statistics(), solution, runner.specimen());
      if (!convergence.converged) {
        runner.result().warnings.push_back(
            fmt::format("The case '{}', on which other results rest, did not converge. {}",
                        unit_case_names[index], convergence.reason));
      }
    }
    // Only a checked residual makes the energy exact to the tolerance.
    const bool checked = convergence.converged && problem_->solver.precision != Precision::single_precision;
    if (index < 6 && checked && unit.mean_stress[index] < 10 * noise_) {
      column_errors_[index] = column_error(unit.mean_stress[index], solution.twice_energy() / volume,
                                           problem_->solver.tolerance, noise_);
    }
  }

  void keep_faces(const Model& model, const Supports& supports, const Solution& solution,
                  UnitCase& unit) const {
    std::vector<Index> nodes = faces_.nodes;
    for (const WallNode& wall : model.pores.walls) nodes.push_back(wall.node);
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    std::vector<Vector3> unknowns = solution.unknowns_at(nodes);
    const auto at = [&](Index node) -> Vector3& {
      return unknowns[std::ranges::lower_bound(nodes, node) - nodes.begin()];
    };
    // The load will hold all faces, and so seal the pores that this case drained.
    bulge_open_mouths(model, supports, at);
    for (const Index node : faces_.nodes) unit.on_faces.push_back(at(node));
  }

  void report_load(CaseRunner& runner, const Convergence& convergence, const Solution& solution) const {
    CaseResult& entry = runner.report("load", convergence, solution);
    entry.mean_strain = strain_of(weights_);
    entry.twice_energy = solution.twice_energy();
    if (!problem_->is_plastic()) warn_of_large_strain(entry, 0, runner.result().warnings);
  }

  [[nodiscard]] ElasticCell elastic_cell(const CellLoad& load, const CaseResult& whole) const {
    const bool by_strain = is_driven_by_strain(load, whole);
    CaseWeights undriven = weights_;
    if (by_strain) std::fill_n(undriven.begin(), 6, 0);
    undriven = with_free_strains(undriven, free_, by_strain ? load.stress : Vector6{});
    Vector6 stress = missing_stress({}, undriven);
    for (double& component : stress) component = -component;
    return {by_strain, strain_of(undriven), stress, noise_};
  }

  /// Columns that were not solved are zero.
  [[nodiscard]] Matrix6 stiffness() const {
    Matrix6 matrix{};
    for (int row = 0; row < 6; ++row) {
      for (int column = 0; column < 6; ++column) matrix[row][column] = units_[column].mean_stress[row];
    }
    return matrix;
  }

  /// `wanted` less the mean stress under these weights.
  [[nodiscard]] Vector6 missing_stress(Vector6 wanted, const CaseWeights& weights) const {
    for (int i = 0; i < unit_case_count; ++i) {
      for (int row = 0; row < 6; ++row) wanted[row] -= weights[i] * units_[i].mean_stress[row];
    }
    return wanted;
  }

  /// Solves for the `free` strains, so that those components of the mean stress equal `stress`. A strain that
  /// meets no stiffness is undetermined. It is set to the materials' mean thermal strain, so that a cell of
  /// one material expands as that material does.
  [[nodiscard]] CaseWeights with_free_strains(CaseWeights weights, const std::vector<int>& free,
                                              const Vector6& stress) const {
    for (const int i : free) weights[i] = weights[thermal_case] * mean_expansion_[i];
    const Vector6 more = solve_small_system(stiffness(), missing_stress(stress, weights), free, noise_);
    for (const int i : free) weights[i] += more[i];
    return weights;
  }

  void require_stress_reached(const Vector6& stress) const {
    double asked = 0;
    double error = 0;
    for (int i = 0; i < 6; ++i) {
      asked += std::abs(stress[i]);
      error += noise_ * std::abs(weights_[i]);
    }
    const Vector6 missing = missing_stress(stress, weights_);
    for (const int i : free_) {
      if (asked == 0 || std::abs(missing[i]) <= 1e-3 * asked + 10 * error) continue;
      throw InputError(
          fmt::format("Nothing resists the load: the cell has no stiffness with which to reach the mean "
                      "stress {}. Give that component as a strain.",
                      unit_case_names[i]));
    }
  }

  // Solves a load that needed the unit cases first. Where these have different supports, their
  // weighted sum is found by prescribing its displacements on all faces.
  void solve_waiting_load(CaseRunner& runner, const CellLoad& given) {
    weights_ = with_free_strains(weights_, free_, given.stress);
    if (runner.result().converged) require_stress_reached(given.stress);
    Load load = cell_load("load", weights_, runner.specimen(), faces_);
    if (supports_vary(boundary_)) {
      load.displacements.resize(faces_.nodes.size());
      for (int i = 0; i < unit_case_count; ++i) {
        for (std::size_t n = 0; n < units_[i].on_faces.size(); ++n) {
          load.displacements[n] = load.displacements[n] + weights_[i] * units_[i].on_faces[n];
        }
      }
      runner.support(faces_, 1);
    }
    runner.solve({&load, 1}, [&](std::size_t, const Convergence& convergence, Solution& solution) {
      report_load(runner, convergence, solution);
    });
  }

  /// A strain that meets no stiffness has only the solver's error.
  void forget_errors_of_soft_columns(Result& result) {
    for (int i = 0; i < 6; ++i) {
      const auto solved = std::ranges::find(result.cases, unit_case_names[i], &CaseResult::name);
      if (solved == result.cases.end() || units_[i].mean_stress[i] > noise_) continue;
      solved->meets_no_stiffness = true;
      solved->resolution_error = estimates_[i].relative = 0;
    }
  }

  void report_constants(Result& result) const {
    result.resolution_error = error_of_young(stiffness(), noise_, estimates_);
    result.constants = elastic_constants(stiffness(), result.survey.density, noise_);
    warn_of_soft_strains(result.constants->soft_strains, result.warnings);
    if (boundary_ == CellBoundary::mixed) warn_of_coupling(stiffness(), noise_, result.warnings);
    if (!finds_expansion_) return;
    result.expansion = strain_of(with_free_strains(unit_weights(thermal_case), {0, 1, 2, 3, 4, 5}, {}));
  }

  const Homogenization* analysis_;
  const Problem* problem_;
  CellBoundary boundary_;
  Periodic periodic_{};
  std::array<UnitCase, unit_case_count> units_{};
  /// Whether all six columns are reported.
  bool complete_ = false;
  bool finds_expansion_ = false;
  /// The load: its weights, the strains that are to be found, and whether it needs the unit cases first.
  CaseWeights weights_{};
  std::vector<int> free_;
  bool load_waits_ = false;
  /// The supports of a load that waits: all faces of the box that are not periodic.
  Supports faces_;
  /// A stiffness up to this counts as none. It falls if the columns' own errors show that a smaller one is
  /// real.
  double noise_ = 0;
  Vector6 column_errors_{};
  std::array<ErrorEstimate, 6> estimates_{};
  Vector6 mean_expansion_{};
};

}  // namespace

std::unique_ptr<Study> make_study(const Homogenization& analysis, const Problem& problem) {
  return std::make_unique<CellStudy>(analysis, problem);
}

}  // namespace feconv::analyses
