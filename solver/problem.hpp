// What to solve: the materials, the analysis and the solver's options. It mirrors the config file.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "meshes/image.hpp"

namespace feconv {

/// Image values from `low` to `high`.
struct ValueRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool includes_low = true;
  bool includes_high = true;
};

/// E = max(min, offset + scale (rho / reference)^exponent), rho = calibration[0] value + calibration[1].
/// The defaults give E = value.
struct ModulusLaw {
  double scale = 1;
  double reference = 1;
  double exponent = 1;
  double offset = 0;
  std::array<double, 2> calibration{1, 0};
  double min = 0;
};

/// A constant of a plastic law: `value`, or what `law` gives for the voxel's value.
struct PlasticParameter {
  double value = 0;
  std::optional<ModulusLaw> law{};
};

struct Plasticity {
  /// As a config names it.
  std::string model = "von_mises";
  /// The yield stress and the hardening, or the strengths in tension and in compression.
  std::array<PlasticParameter, 2> parameters{};
  /// In their place: the yield stress at each equivalent plastic strain, as {strain, stress}. Then it is
  /// flat.
  std::vector<std::array<double, 2>> curve{};

  [[nodiscard]] bool is_graded() const { return parameters[0].law || parameters[1].law; }
};

/// What an array of orientations holds: the material's x axis, Bunge's angles, or a quaternion with w first.
enum class OrientationForm { direction, euler, quaternion };
enum class AngleUnit { degrees, radians };

struct Material {
  /// Unique among the materials.
  std::string name{};
  std::vector<double> labels{};
  std::optional<ValueRange> range{};
  /// In the material's own axes; solver/elasticity.hpp makes one from the usual constants. None is void.
  std::optional<Matrix6> stiffness{};
  /// Multiplies `stiffness`, which is then that of a unit Young's modulus.
  std::optional<ModulusLaw> law{};
  /// Bunge's angles, in degrees.
  Vector3 euler{};
  /// Names an array in Image::directions that gives each voxel's material axes.
  std::string orientation{};
  /// Along the material's own axes.
  std::optional<Vector3> expansion{};
  std::optional<double> density{};
  /// Where it was written, such as "config.yaml:12", for messages.
  std::string source{};
  /// With any, it is only for voxels of these regions, and for all of them if it has no labels and no range.
  std::vector<Region> regions{};
  /// Whether the image's end caps are made of it.
  bool fills_caps = false;
  OrientationForm orientation_form = OrientationForm::direction;
  /// Of an array of Euler angles. Without it they are degrees, and are refused if they could be radians.
  std::optional<AngleUnit> angle_unit{};
  /// Only for an isotropic solid.
  std::optional<Plasticity> plasticity{};
  /// In the material's own axes. All zeros is an insulator, and so is a void that has none.
  std::optional<Matrix3> conductivity{};
  /// Multiplies `conductivity`, which is then the identity.
  std::optional<ModulusLaw> conductivity_law{};

  /// Whether it is other than void, or than an insulator.
  [[nodiscard]] bool is_matter(Physics physics) const {
    return physics == Physics::conduction ? conductivity.value_or(Matrix3{}) != Matrix3{}
                                          : stiffness.has_value();
  }
  [[nodiscard]] const std::optional<ModulusLaw>& law_in(Physics physics) const {
    return physics == Physics::conduction ? conductivity_law : law;
  }
  [[nodiscard]] bool names_values() const { return !labels.empty() || range; }
  [[nodiscard]] bool is_only_caps() const { return fills_caps && regions.empty() && !names_values(); }
};

/// A face of the image's box.
struct Face {
  int axis = 2;
  bool upper = false;
};
/// Node indices, both ends included.
struct NodeBox {
  Index3 from{};
  Index3 to{};
};
/// A material's nodes, or only those in the last plane that it reaches towards `end`.
struct MaterialNodes {
  std::string material{};
  std::optional<Face> end{};
};
/// The nodes first seen from one side, at most `depth` voxels in.
struct Surface {
  Face side{};
  Index depth = 0;
};
/// Likewise, the solid's nodes in some regions.
struct RegionNodes {
  std::vector<Region> regions{};
  std::optional<Face> end{};
};
/// The nodes between two radii, both included. Lengths are from the box's lower corner.
struct Cylinder {
  int axis = 2;
  /// Its component along the axis has no effect.
  Vector3 centre{};
  double inner_radius = 0;
  double outer_radius = 0;
};
/// The nodes on a plane, and on the side that its normal points to.
struct HalfSpace {
  Vector3 point{};
  Vector3 normal{0, 0, 1};
};
struct Combination;
using Where =
    std::variant<Face, NodeBox, MaterialNodes, Surface, RegionNodes, Cylinder, HalfSpace, Combination>;
/// The nodes in all of some places, in any of them, or in none.
struct Combination {
  enum class Kind { all, any, none };
  Kind kind = Kind::all;
  std::vector<Where> parts;
};

/// A component without a value is free.
struct Displacement {
  std::array<std::optional<double>, 3> value{};
};
/// The total over the place.
struct Force {
  Vector3 value{};
};
/// Per unit of solid area.
struct Traction {
  Vector3 value{};
};

/// The total about the place's centroid, with no net force.
struct Moment {
  Vector3 value{};
};
/// A displacement that differs from node to node.
struct DisplacementField {
  /// Takes points as lengths from the box's lower corner. NaN leaves a component free.
  std::function<std::vector<Vector3>(std::span<const Vector3> points)> at{};
};

struct Temperature {
  double value = 0;
};

/// The total over the place, into the body.
struct Flow {
  double value = 0;
};

struct Condition {
  /// Unique among the conditions.
  std::string name{};
  Where where{};
  std::variant<Displacement, Force, Traction, Moment, DisplacementField, Temperature, Flow> action{};
  std::string source{};

  [[nodiscard]] bool is_support() const {
    return std::holds_alternative<Displacement>(action) ||
           std::holds_alternative<DisplacementField>(action) || std::holds_alternative<Temperature>(action);
  }
  [[nodiscard]] Physics physics() const {
    const bool conducts = std::holds_alternative<Temperature>(action) || std::holds_alternative<Flow>(action);
    return conducts ? Physics::conduction : Physics::elasticity;
  }
};

/// Pistoia's criterion for bone: failure when `critical_volume` of the solid is past `critical_strain`.
struct FailureCriterion {
  double critical_strain = 0.007;
  double critical_volume = 0.02;
  /// Empty for all but the caps and those that only fill the pores.
  std::vector<std::string> materials{};

  /// A critical strain above this is taken for a percentage, and refused.
  static constexpr double largest_strain = 0.1;
};

struct StaticAnalysis {
  Periodic periodic{};
  std::vector<Condition> conditions{};
  /// Per unit of solid volume.
  Vector3 body_force{};
  Vector3 gravity{};
  double temperature_change = 0;
  /// In the voids inside the box.
  double pore_pressure = 0;
  std::optional<FailureCriterion> failure{};
};

/// `automatic` is periodic, or where the wrap would cut the solid, mixed or plates. Conduction takes only
/// periodic and plates, and a homogenization any but plates.
enum class CellBoundary { periodic, kinematic, mixed, direct, automatic, plates };

/// As a config spells them, in that order.
inline constexpr std::array<std::string_view, 6> cell_boundary_names{"periodic", "kinematic", "mixed",
                                                                     "direct",   "auto",      "plates"};

constexpr std::string_view name_of(CellBoundary boundary) {
  return cell_boundary_names[static_cast<int>(boundary)];
}

/// Each component is a mean strain or, where that has no value, a mean stress.
struct CellLoad {
  std::array<std::optional<double>, 6> strain{};
  Vector6 stress{};
  double temperature_change = 0;
  double pore_pressure = 0;
};

struct Homogenization {
  CellBoundary boundary = CellBoundary::automatic;
  /// The columns of the stiffness to find, as Voigt indices.
  std::vector<int> cases{0, 1, 2, 3, 4, 5};
  std::optional<CellLoad> load{};
  /// Also find Biot's tensor.
  bool biot = false;
};

enum class TestKind { axial, confined, shear, bending, torsion };
enum class TestDrive { strain, displacement, force, angle };
enum class TestEnds { bonded, sliding };

struct PlateEnds {
  // NOLINTNEXTLINE(google-explicit-constructor): one word stands for both, as in a config.
  constexpr PlateEnds(TestEnds both = TestEnds::bonded) : lower(both), upper(both) {}
  constexpr PlateEnds(TestEnds at_lower, TestEnds at_upper) : lower(at_lower), upper(at_upper) {}
  friend bool operator==(const PlateEnds&, const PlateEnds&) = default;

  TestEnds lower;
  TestEnds upper;
};

struct MechanicalTest {
  TestKind kind = TestKind::axial;
  int axis = 2;
  /// Shear: where the upper plate goes. Bending: the axis that it turns about.
  int direction = 0;
  TestDrive drive = TestDrive::strain;
  /// An angle is in degrees.
  double amount = -0.01;
  PlateEnds ends = TestEnds::bonded;
  /// By default the faces of the box along `axis`.
  std::optional<Where> lower{};
  std::optional<Where> upper{};
  Periodic periodic{};
  FailureCriterion failure{};
  double pore_pressure = 0;
};

/// Steady conduction of heat or current, or diffusion.
struct ConductionAnalysis {
  CellBoundary boundary = CellBoundary::automatic;
  /// The axes along which to find the conductivity.
  std::vector<int> cases{0, 1, 2};

  /// If there are any, they take the place of those two, and the next two apply.
  std::vector<Condition> conditions{};
  Periodic periodic{};
  /// What a unit volume of the conductors gives off.
  double source = 0;
};

using Analysis = std::variant<StaticAnalysis, Homogenization, MechanicalTest, ConductionAnalysis>;

enum class Backend { automatic, cuda, cpu };
enum class OperatorForm { factored, pattern };
enum class Preconditioning { multigrid, jacobi, none };
enum class Precision { mixed, double_precision, single_precision };

struct SolverOptions {
  Backend backend = Backend::automatic;
  OperatorForm form = OperatorForm::factored;
  Preconditioning preconditioner = Preconditioning::multigrid;
  Precision precision = Precision::mixed;
  double tolerance = 1e-6;
  /// For each load case.
  int max_iterations = 5000;
  /// Without a value, the run chooses.
  std::optional<Formulation> element{};
};

/// The fields to hand over with each load case.
struct FieldChoice {
  bool displacement = false;
  bool reaction = false;
  bool strain = false;
  bool stress = false;
  bool von_mises = false;
  bool energy_density = false;
  bool share = false;
  bool equivalent_strain = false;
  bool principal_strain = false;
  bool principal_stress = false;
  bool young = false;
  bool plastic_strain = false;
  bool temperature = false;
  bool flux = false;
  bool gradient = false;

  friend bool operator==(const FieldChoice&, const FieldChoice&) = default;
};

struct FieldKind {
  using Flag = bool FieldChoice::*;

  std::string_view name;
  Flag chosen;
  int components = 1;
  bool nodal = false;
  /// None if both have it.
  std::optional<Physics> physics = Physics::elasticity;

  [[nodiscard]] bool belongs_to(Physics other) const { return physics.value_or(other) == other; }
};

/// In the order in which they are handed over.
inline constexpr std::array<FieldKind, 15> field_kinds{
    {{"displacement", &FieldChoice::displacement, 3, true},
     {"reaction", &FieldChoice::reaction, 3, true},
     {"temperature", &FieldChoice::temperature, 1, true, Physics::conduction},
     {"strain", &FieldChoice::strain, 6},
     {"stress", &FieldChoice::stress, 6},
     {"von_mises", &FieldChoice::von_mises},
     {"energy_density", &FieldChoice::energy_density},
     {"share", &FieldChoice::share, 1, false, std::nullopt},
     {"equivalent_strain", &FieldChoice::equivalent_strain},
     {"principal_strain", &FieldChoice::principal_strain, 3},
     {"principal_stress", &FieldChoice::principal_stress, 3},
     {"young", &FieldChoice::young},
     {"plastic_strain", &FieldChoice::plastic_strain},
     {"flux", &FieldChoice::flux, 3, false, Physics::conduction},
     {"gradient", &FieldChoice::gradient, 3, false, Physics::conduction}}};

/// The factors on a load that grows evenly to its whole.
inline std::vector<double> equal_steps(int count) {
  std::vector<double> factors(count);
  for (int step = 0; step < count; ++step) factors[step] = (step + 1.0) / count;
  return factors;
}

/// How a load is applied where a material is plastic.
struct LoadSteps {
  static constexpr int usual_count = 20;
  static constexpr int most = 9999;

  /// On the whole load, one after the other.
  std::vector<double> factors = equal_steps(usual_count);
  /// Whether each step's fields are handed over, besides those at the end.
  bool with_fields = false;
};

inline bool any_can_yield(std::span<const Material> materials) {
  return std::ranges::any_of(materials, [](const Material& one) { return one.plasticity.has_value(); });
}

struct Problem {
  std::vector<Material> materials{};
  Analysis analysis{};
  SolverOptions solver{};
  /// Keep the pieces that can carry no load.
  bool keep_islands = false;
  /// Also solve with Eigen, and compare.
  bool validate = false;
  FieldChoice fields{};
  LoadSteps steps{};

  [[nodiscard]] Physics physics() const {
    return std::holds_alternative<ConductionAnalysis>(analysis) ? Physics::conduction : Physics::elasticity;
  }

  /// The name of the case that is loaded in steps. Empty if all are elastic.
  [[nodiscard]] std::string_view stepped_case() const {
    if (physics() == Physics::conduction || !any_can_yield(materials)) return {};
    const auto* cell = std::get_if<Homogenization>(&analysis);
    if (cell == nullptr) return "solution";
    return cell->load ? "load" : "";
  }
  [[nodiscard]] bool is_plastic() const { return !stepped_case().empty(); }
};

}  // namespace feconv
