// What a run found: everything in summary.json that comes from the solver.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/types.hpp"
#include "solver/constants.hpp"
#include "solver/fields.hpp"
#include "solver/problem.hpp"

namespace feconv {

struct Convergence {
  bool converged = false;
  int iterations = 0;
  /// |b - Ku| / |b| over the free unknowns, recomputed in double.
  double residual = 0;
  /// CG's own relative residual after each iteration.
  std::vector<double> history{};
  /// Why it did not converge, and what to try.
  std::string reason{};
  /// Float work stalled, so the case was finished in double.
  bool promoted = false;
};

inline constexpr std::array<double, 7> percentile_levels{1, 5, 25, 50, 75, 95, 99};

struct Distribution {
  double mean = 0;
  double deviation = 0;
  double max = 0;
  /// At `percentile_levels`, interpolated between the two nearest voxels as NumPy does.
  std::array<double, percentile_levels.size()> percentiles{};
};

/// Over the centres of one material's voxels that were solved. A cut voxel counts by its share. The largest
/// values and the percentiles leave out slivers, and the thinner part of a voxel that two solids share.
struct MaterialStatistics {
  Index voxels = 0;
  Vector6 mean_strain{};
  Vector6 mean_stress{};
  Vector6 strain_deviation{};
  Vector6 stress_deviation{};
  Distribution von_mises{};
  /// The energy-equivalent strain, sqrt(2 U / E), with U the energy density.
  Distribution equivalent_strain{};
  /// In voxels.
  double volume = 0;
};

/// In conduction, likewise.
struct FluxStatistics {
  Index voxels = 0;
  /// In voxels.
  double volume = 0;
  Vector3 mean_gradient{};
  Vector3 mean_flux{};
  double largest_flux = 0;
  /// At its voxels' corners.
  double least_temperature = 0;
  double greatest_temperature = 0;
};

/// The least and the greatest temperature of all materials.
inline std::array<double, 2> temperature_range(const std::vector<FluxStatistics>& materials) {
  std::array<double, 2> range{INFINITY, -INFINITY};
  for (const FluxStatistics& own : materials) {
    if (own.voxels > 0)
      range = {std::min(range[0], own.least_temperature), std::max(range[1], own.greatest_temperature)};
  }
  return range;
}

/// The part of the load that passes through a material at each plate of a test.
struct LoadShare {
  double lower = 0;
  double upper = 0;
};

/// What happens where a condition or a plate acts. Points are lengths from the box's lower corner.
struct PlaceResult {
  std::string name{};
  /// On the body. The moment is about the centroid.
  Vector3 force{};
  Vector3 moment{};
  /// Both are by area where the place has one, and else over its nodes.
  Vector3 mean_displacement{};
  Vector3 centroid{};
  /// Some of its points, to draw it by.
  std::vector<Vector3> points{};
  /// In conduction, in place of the force and the displacement. The flow is into the body.
  double flow = 0;
  double mean_temperature = 0;

  /// Once all loads have grown by this factor.
  [[nodiscard]] Vector3 force_at(double factor) const {
    return {factor * force[0], factor * force[1], factor * force[2]};
  }
};

/// One material in one layer of voxels across a test's axis.
struct LayerLoad {
  double area = 0;
  /// The part of the plate's force or moment that it carries there.
  double load = 0;
};

/// A point of a load curve, whose names say what its two values are.
struct CurvePoint {
  double travel = 0;
  double effort = 0;
};

/// The state at the end of a load step. Its members are as a CaseResult's.
struct LoadStep {
  double factor = 0;
  /// Newton's and CG's, with those of any parts that the step was cut into.
  int iterations = 0;
  int linear_iterations = 0;
  Vector6 mean_strain{};
  Vector6 mean_stress{};
  std::vector<PlaceResult> places{};
  /// The share of the solid's volume that has a plastic strain.
  double yielded_fraction = 0;
  CurvePoint point{};
};

/// What a load that is applied in steps gives.
struct LoadCurve {
  /// Such as "displacement" and "force".
  std::string travel_name{};
  std::string effort_name{};
  /// Those that were asked for, as far as they were reached.
  std::vector<LoadStep> steps{};
  /// Where the run ended. That is between two steps if it could not go on.
  LoadStep end{};
  /// Whether the caller ended it.
  bool interrupted = false;
  /// Where the curve has left the elastic line by a strain of 0.2 %.
  std::optional<CurvePoint> yield_point{};
  /// The travel at which the offset line has no effort; and the mean stress at the yield point.
  double yield_offset = 0;
  Vector6 yield_stress{};
  /// The effort of the largest size.
  double ultimate_effort = 0;
  /// Along x, y and z. What has yielded counts as failing.
  std::array<FailureProjection, 3> yield_projections{};

  /// Whether next to no effort is left at its end, so that shares of that mean nothing.
  [[nodiscard]] bool ends_unloaded() const {
    return std::abs(end.point.effort) <= 1e-3 * std::abs(ultimate_effort);
  }
};

struct CaseResult {
  std::string name{};
  Convergence convergence{};
  /// In a homogenization, that of the box. Otherwise that of the solid, since a void has no strain.
  Vector6 mean_strain{};
  /// Over the whole box, with the voids at the pore pressure.
  Vector6 mean_stress{};
  std::vector<std::pair<std::string, Vector3>> reactions{};
  /// In the order of Problem::materials.
  std::vector<MaterialStatistics> materials{};
  /// Likewise, in a test; else empty.
  std::vector<LoadShare> load_shares{};
  std::array<Slice, 3> slices{};
  /// An estimate of the relative error that the voxels' size leaves in the stiffness against this load.
  double resolution_error = 0;
  /// The work of the stresses on the elastic strains.
  double twice_energy = 0;
  /// Whether a unit strain or a test's plate meets no more than the solver's error.
  bool meets_no_stiffness = false;
  std::vector<PlaceResult> places{};
  /// In a test: [layer][material].
  std::vector<LayerLoad> layers{};
  /// By how much all loads may grow until the failure criterion is met, and where that happens, along x, y
  /// and z. Only where a criterion is given, and enough of the solid is strained.
  std::optional<double> failure_factor{};
  std::array<FailureProjection, 3> failure_projections{};
  /// With it, the resolution error, the energy and the failure criterion are the elastic solution's, and all
  /// else is of the curve's end.
  std::optional<LoadCurve> curve{};
  /// In conduction, in place of `mean_stress` and `materials`.
  Vector3 mean_flux{};
  std::vector<FluxStatistics> fluxes{};
};

/// The effective conductivity, over the whole box.
struct Conductivity {
  /// Each is the mean flux under a unit gradient, with its sign reversed. One that was not asked for has no
  /// value.
  std::array<std::optional<Vector3>, 3> columns{};
  /// The share of the box that conducts, with dead ends and isolated pieces.
  double porosity = 0;
  /// The share of that which lies in pieces that cross the sample along each axis.
  Vector3 connected_share{};
  /// Where all that conducts has one isotropic conductivity.
  std::optional<double> of_material{};

  [[nodiscard]] std::optional<double> along(int axis) const {
    const std::optional<Vector3>& column = columns[axis];
    return column ? std::optional((*column)[axis]) : std::nullopt;
  }

  // These have no value where they would be infinite.

  [[nodiscard]] std::optional<double> formation_factor(int axis) const {
    const double effective = along(axis).value_or(0);
    return of_material && effective > 0 ? std::optional(*of_material / effective) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> tortuosity(int axis) const {
    const std::optional<double> factor = formation_factor(axis);
    return factor ? std::optional(porosity * *factor) : std::nullopt;
  }
};

/// A member has a value where it applies to the kind of test.
struct TestResult {
  std::optional<double> force{};
  std::optional<double> displacement{};
  std::optional<double> strain{};
  std::optional<double> moment{};
  /// In degrees.
  std::optional<double> angle{};
  /// Force over displacement, or moment over the angle in radians.
  double stiffness = 0;
  std::optional<double> apparent_modulus{};
  std::optional<double> failure_load{};
  std::optional<double> failure_moment{};
  /// The distance between the plates.
  double length = 0;
  /// The cross-section that `apparent_modulus` is taken over.
  double area = 0;
  /// It names the materials that it looked at.
  FailureCriterion failure_criterion{};
  /// With plasticity: at an offset of 0.2 %, if that was reached; and the largest that was.
  std::optional<double> yield_load{};
  std::optional<double> yield_moment{};
  std::optional<double> ultimate_load{};
  std::optional<double> ultimate_moment{};
};

struct Validation {
  bool passed = false;
  double relative_error = 0;
  /// "direct" or "iterative"; or "newton", for load steps.
  std::string method{};
};

/// What is known of a problem before it is solved.
struct Survey {
  /// The one that will run: never Backend::automatic.
  Backend backend = Backend::cpu;
  /// "NVIDIA H100 80GB HBM3", or "16 threads, AVX2".
  std::string device{};
  Index solid_voxels = 0;
  Index removed_voxels = 0;
  Index kept_pieces = 0;
  Index removed_pieces = 0;
  /// Of the image as given, in the order of Problem::materials.
  std::vector<double> volume_fractions{};
  /// The mean over the box, where every solid has a density.
  std::optional<double> density{};
  /// The cases that will be reported, in order.
  std::vector<std::string> case_names{};
  /// Estimates of what a run needs.
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  /// One case's fields. `host_bytes` allows for one such set, if they are handed over whole.
  std::size_t case_field_bytes = 0;
  std::vector<std::string> warnings{};
  /// Why Backend::automatic took the CPU. Else empty.
  std::string backend_reason{};

  /// What will be used: the boundary is a cell's, and never `automatic`. A reason is given where
  /// the run has chosen.
  Formulation element = Formulation::full;
  std::string element_reason{};
  std::optional<CellBoundary> boundary{};
  std::string boundary_reason{};
  /// Where the image has a mask: the share of the box that lies inside it.
  std::optional<double> mask_fraction{};
  /// And then the shares of the mask that each material has, and all that is not void. Caps count in neither.
  std::vector<double> volume_fractions_in_mask{};
  double matter_fraction_in_mask = 0;
  /// Of `case_field_bytes`, the most that may be other than zero.
  std::size_t nonzero_field_bytes = 0;
  /// Of `host_bytes`, what the solve has still to take.
  std::size_t host_bytes_to_come = 0;
  /// The share of the box that is not void, with cut voxels by their shares and loose pieces included.
  double matter_fraction = 0;
  Physics physics = Physics::elasticity;
};

/// What one of the sizes gave, on the way to a requested accuracy.
struct RefinementLevel {
  Index3 size{};
  Vector3 spacing{};
  std::array<std::optional<Vector6>, 6> stiffness_columns{};
  std::optional<ElasticConstants> constants{};
  std::optional<TestResult> test{};
  /// For each of Result::cases, unless there is a conductivity.
  std::vector<double> twice_energies{};
  /// The estimate from this level alone.
  double resolution_error = 0;
  std::optional<Conductivity> conductivity{};
};

/// How the way to a requested accuracy went.
struct Refinement {
  double accuracy = 0;
  /// From the coarsest to the finest.
  std::vector<RefinementLevel> levels{};
  /// Why no finer level was solved, although the accuracy is not reached. Empty if it is.
  std::string obstacle{};
};

struct Result {
  Survey survey{};
  bool converged = false;
  std::vector<CaseResult> cases{};
  /// Homogenization: the columns of the stiffness that were asked for.
  std::array<std::optional<Vector6>, 6> stiffness_columns{};
  /// Where all six columns are known.
  std::optional<ElasticConstants> constants{};
  std::optional<Vector6> expansion{};
  std::optional<TestResult> test{};
  std::optional<Validation> validation{};
  /// The survey's, and those that came with the answer.
  std::vector<std::string> warnings{};
  /// Waiting for the GPU's driver, which a process does once.
  double start_seconds = 0;
  double setup_seconds = 0;
  double solve_seconds = 0;
  /// Computing the fields and handing them over.
  double field_seconds = 0;
  std::size_t peak_device_bytes = 0;

  /// The mean stress that a unit pore pressure takes away, at zero mean strain.
  std::optional<Vector6> biot{};
  /// An estimate of |1 - exact / found| for the stiffness: the largest of the cases', and of a cell's Young's
  /// moduli. After a refinement, it is what the extrapolation leaves.
  double resolution_error = 0;
  /// Of a coarsened image: 1 - original / coarsened, for the stiffness. `resolution_error` includes it.
  std::optional<double> coarsening_error{};
  /// An entry of the stiffness up to this is the solver's error, and counts as none.
  double stiffness_noise = 0;
  /// With it, the stiffness, the constants and the test are extrapolated, and the cases are the finest
  /// level's.
  std::optional<Refinement> refinement{};
  /// That of a static analysis. It names the materials that it looked at.
  std::optional<FailureCriterion> failure_criterion{};
  /// In conduction without conditions. An axis along which nothing crosses the sample has a column of zeros,
  /// and no case.
  std::optional<Conductivity> conductivity{};

  /// That of the case that was loaded in steps, which is the last. Null if there is none.
  [[nodiscard]] const LoadCurve* curve() const {
    if (cases.empty()) return nullptr;
    const std::optional<LoadCurve>& last = cases.back().curve;
    return last ? &*last : nullptr;
  }
};

}  // namespace feconv
