// Subdomains go where the error turns, and solve K as Eigen assembles it there.
#include "solver/multigrid/schwarz/schwarz.hpp"

#include <Eigen/Geometry>

#include "solver/multigrid/schwarz/subdomain_mesh.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Subdomains);

using Eigen::VectorXd;

/// Jacobi's preconditioner for two systems, with the subdomains that it finds.
template <class T>
class JacobiWithSchwarz {
 public:
  JacobiWithSchwarz(Device& device, const Model& model)
      : on_device_(device, model, none_),
        matrix_(assemble_stiffness(model) / on_device_.view().force_unit),
        reduction_(device, 2),
        space_(on_device_.space<dofs>(reduction_, 2)),
        work_(device, space_.stride, space_.systems),
        schwarz_(on_device_, space_) {}

  [[nodiscard]] const StiffnessMatrix& matrix() const { return matrix_; }

  bool adapt(const VectorXd& error) {
    return schwarz_.takes_more() &&
           schwarz_.add_subdomain(to_device<T>(space_.device(), nodes(), error), work_);
  }

  bool give_up() { return schwarz_.give_up(); }

  VectorXd apply(const VectorXd& r) {
    const OwnedVector<T, dofs> z(space_.device(), space_.stride, space_.systems);
    const OwnedVector<T, dofs> rhs = to_device<T>(space_.device(), nodes(), r);
    divide_by_diagonal<T>(space_, 1, rhs, z);
    schwarz_.correct(rhs, z);
    EXPECT_TRUE(from_device(space_.device(), nodes(), work_).isZero(0));
    return from_device(space_.device(), nodes(), z);
  }

 private:
  [[nodiscard]] const NodeMap& nodes() const { return on_device_.host_nodes(); }

  Supports none_;
  DeviceModel on_device_;
  StiffnessMatrix matrix_;
  Reduction reduction_;
  VectorSpace<dofs> space_;
  OwnedVector<T, dofs> work_;
  SchwarzCorrection<T> schwarz_;
};

TEST_P(Subdomains, NoSubdomainCoversASmallBodyJustBecauseTheVoidAroundItIsLarge) {
  Model model = random_model({.size = {40, 40, 40}, .porosity = 0});
  auto& phases = std::get<0>(model.phase_of_voxel);
  std::fill(phases.begin() + 40, phases.end(), 0);
  const Supports none;
  const DeviceModel on_device(device(), model, none);
  Reduction reduction(device(), 1);
  const auto error =
      to_device<double>(device(), on_device.host_nodes(), random_vector(3 * product(model.nodes()), 8));
  const Buffer<double> memory(device(), error.size());
  Scratch scratch(device(), memory.data(), memory.size() * sizeof(double));
  EXPECT_FALSE(find_subdomain<double>(reduction, on_device, error, scratch).has_value());
}

TEST_P(Subdomains, OneIsLaidWhereTheErrorIsAndLowersEigensResidualThere) {
  for (const ElementKind& element : element_kinds) {
    const Model model = random_model(
        {.size = {22, 21, 23}, .periodic = {true, true, false}, .element = element, .moduli = true});
    JacobiWithSchwarz<double> schwarz(device(), model);
    const Index size = schwarz.matrix().rows();
    const VectorXd r = random_vector(2 * size, 5);
    const VectorXd before = schwarz.apply(r);
    EXPECT_FALSE(schwarz.adapt(random_vector(size, 6)));
    ASSERT_TRUE(schwarz.adapt(VectorXd::Unit(size, 0) + 1e-4 * random_vector(size, 6)));
    const VectorXd after = schwarz.apply(r);

    for (const Index first : {Index{0}, size}) {
      const VectorXd changed = ((after - before).segment(first, size).array() != 0).cast<double>();
      const auto residual = [&](const VectorXd& x) {
        return (r.segment(first, size) - schwarz.matrix() * x.segment(first, size))
            .cwiseProduct(changed)
            .norm();
      };
      EXPECT_EQ(changed[0], 1);
      EXPECT_LE(changed.sum(), 24 * subdomain_share * static_cast<double>(product(model.size)));
      EXPECT_LT(residual(after), 0.5 * residual(before));
    }
  }
}

/// A wall, from which grains of 2 x 2 x 2 voxels hang by one very soft voxel each.
struct SoftNecks {
  static constexpr int grains = 3;
  static constexpr Index wall = 16;
  Model model = random_model({.size = {wall + 3, 30, 30}, .porosity = 0, .moduli = true});

  static Index3 corner_of(int grain) { return {wall + 1, 4 + 9 * grain, 14}; }

  SoftNecks() {
    auto& phases = std::get<0>(model.phase_of_voxel);
    for (Index voxel = 0; voxel < std::ssize(phases); ++voxel) {
      if (voxel % model.size[0] >= wall) phases[voxel] = 0;
    }
    for (int grain = 0; grain < grains; ++grain) {
      const auto [x, y, z] = corner_of(grain);
      for (int k = 0; k < 8; ++k) phases[flat_index({x + k % 2, y + k / 2 % 2, z + k / 4}, model.size)] = 1;
      phases[flat_index({wall, y, z}, model.size)] = 1;
      model.modulus_of_voxel[flat_index({wall, y, z}, model.size)] = 1e-2F;
    }
  }

  /// A rigid turn of one grain about its first corner.
  [[nodiscard]] VectorXd turned(int grain, const Eigen::Vector3d& axis) const {
    VectorXd motion = VectorXd::Zero(3 * product(model.nodes()));
    const auto [x, y, z] = corner_of(grain);
    for (int k = 0; k < 27; ++k) {
      const Eigen::Vector3i at(k % 3, k / 3 % 3, k / 9);
      const Index node = flat_index({x + at[0], y + at[1], z + at[2]}, model.nodes());
      motion.segment<3>(3 * node) = axis.cross(at.cast<double>());
    }
    return motion;
  }
};

template <class T>
void expect_soft_grains_solved(Device& device) {
  const SoftNecks necks;
  JacobiWithSchwarz<T> schwarz(device, necks.model);
  const Index size = schwarz.matrix().rows();
  // Of two turns that the subdomain was not shown, the larger share that it fails to find from their forces.
  const auto missed = [&](int grain) {
    Eigen::MatrixX2d turns(size, 2);
    turns << necks.turned(grain, {1, 0, 0}), necks.turned(grain, {0.3, -1, 2});
    const Eigen::MatrixX2d forces = schwarz.matrix() * turns;
    const Eigen::MatrixX2d errors = schwarz.apply(forces.reshaped()).reshaped(size, 2) - turns;
    return errors.colwise().norm().cwiseQuotient(turns.colwise().norm()).maxCoeff();
  };
  for (int grain = 0; grain < SoftNecks::grains; ++grain) {
    EXPECT_GT(missed(grain), 0.9);
    EXPECT_EQ(schwarz.adapt(necks.turned(grain, {0, 1, 0}) + 1e-4 * random_vector(size, 6)),
              grain < most_subdomains);
  }
  EXPECT_LT(missed(0), 0.05);
  EXPECT_LT(missed(1), 0.05);
  EXPECT_GT(missed(2), 0.9);
  EXPECT_TRUE(schwarz.give_up());
  EXPECT_GT(missed(0), 0.9);
  EXPECT_FALSE(schwarz.adapt(necks.turned(0, {0, 1, 0}) + 1e-4 * random_vector(size, 6)));
}

TEST_P(Subdomains, FindHowGrainsOnSoftNecksTurnUntilTheyAreUsedUp) {
  expect_soft_grains_solved<float>(device());
  expect_soft_grains_solved<double>(device());
}

}  // namespace
}  // namespace feconv::fixtures
