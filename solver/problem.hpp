// What to solve: the materials, the analysis and the solver's options. It mirrors the config file.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/types.hpp"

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
  /// Names an array in Image::directions that gives each voxel's material x axis.
  std::string orientation{};
  /// Along the material's own axes.
  std::optional<Vector3> expansion{};
  std::optional<double> density{};
  /// Where it was written, such as "config.yaml:12", for messages.
  std::string source{};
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
using Where = std::variant<Face, NodeBox, MaterialNodes, Surface>;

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

struct Condition {
  /// Unique among the conditions.
  std::string name{};
  Where where{};
  std::variant<Displacement, Force, Traction> action{};
  std::string source{};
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
};

/// `automatic` is periodic, or mixed where the wrap would cut the solid.
enum class CellBoundary { periodic, kinematic, mixed, direct, automatic };

/// As a config spells them, in that order.
inline constexpr std::array<std::string_view, 5> cell_boundary_names{"periodic", "kinematic", "mixed",
                                                                     "direct", "auto"};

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

/// Pistoia's criterion for bone: failure when `critical_volume` of the solid is past `critical_strain`.
struct FailureCriterion {
  double critical_strain = 0.007;
  double critical_volume = 0.02;
  /// Empty for all but those that only fill the pores.
  std::vector<std::string> materials{};

  /// A critical strain above this is taken for a percentage, and refused.
  static constexpr double largest_strain = 0.1;
};

struct MechanicalTest {
  TestKind kind = TestKind::axial;
  int axis = 2;
  /// Shear: where the upper plate goes. Bending: the axis that it turns about.
  int direction = 0;
  TestDrive drive = TestDrive::strain;
  /// An angle is in degrees.
  double amount = -0.01;
  TestEnds ends = TestEnds::bonded;
  /// By default the faces of the box along `axis`.
  std::optional<Where> lower{};
  std::optional<Where> upper{};
  Periodic periodic{};
  FailureCriterion failure{};
  double pore_pressure = 0;
};

using Analysis = std::variant<StaticAnalysis, Homogenization, MechanicalTest>;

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

  friend bool operator==(const FieldChoice&, const FieldChoice&) = default;
};

struct Problem {
  std::vector<Material> materials{};
  Analysis analysis{};
  SolverOptions solver{};
  /// Keep the pieces that can carry no load.
  bool keep_islands = false;
  /// Also solve with Eigen, and compare.
  bool validate = false;
  FieldChoice fields{};
};

}  // namespace feconv
