// The images on which plain multigrid is slow take few iterations, and are still solved without spare memory.
#include "solver/discretization/voxel_operator.hpp"
#include "solver/linear/conjugate_gradients.hpp"
#include "solver/multigrid/coarse_space.hpp"
#include "solver/multigrid/multigrid.hpp"
#include "solver/multigrid/stiff_set.hpp"
#include "tests/support/pulled_model.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(HardImages);

/// Balls that do not touch, at random places, in a matrix. Both moduli are factors.
Model balls_in_a_matrix(const Index3& size, Index radius, float of_balls, float of_matrix) {
  Model model = random_model({.size = size, .periodic = {false, true, true}, .solids = 1, .porosity = 0});
  model.phases[1].stiffness = stiffness_from_young(1, 0.3);
  model.modulus_of_voxel.assign(product(size), of_matrix);
  const auto are_within = [&](const Index3& a, const Index3& b, Index distance) {
    Index squares = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Index step = std::min(std::abs(a[axis] - b[axis]), size[axis] - std::abs(a[axis] - b[axis]));
      squares += step * step;
    }
    return squares < distance * distance;
  };
  const ContiguousIndex<3> voxels(size);
  std::mt19937 random(product(size));
  std::vector<Index3> centres;
  for (int trial = 0; trial < 500; ++trial) {
    const Index3 centre = voxels(static_cast<Index>(random() % voxels.count()));
    const auto is_near = [&](const Index3& other) { return are_within(centre, other, 2 * radius + 2); };
    if (std::ranges::any_of(centres, is_near)) continue;
    centres.push_back(centre);
    for (Index k = 0; k < voxels.count(); ++k) {
      if (are_within(centre, voxels(k), radius)) model.modulus_of_voxel[k] = of_balls;
    }
  }
  return model;
}

/// Checks the answers, and that the remedy takes at most so many iterations, which is under half of those
/// without it.
void expect_remedied(Backend backend, Model model, int most_iterations) {
  PulledModel pulled(std::move(model), Pulled::first_face);
  for (const int count : {1, 3}) {
    const PulledModel::Answer answer = pulled.solve(backend, count, {});
    pulled.expect_in_equilibrium(answer, 1e-6);
    EXPECT_LE(answer.iterations, most_iterations) << count << " ranks";
  }
  pulled.crowded = true;
  const PulledModel::Answer plain = pulled.solve(backend, 2, {});
  pulled.expect_in_equilibrium(plain, 1e-6);
  EXPECT_GT(plain.iterations, 2 * most_iterations);
}

TEST_P(HardImages, StiffGrainsInASoftMatrix) {
  expect_remedied(GetParam(), balls_in_a_matrix({26, 24, 28}, 3, 1e5F, 1), 15);
}

TEST_P(HardImages, AFrameWithSoftPores) {
  // A comb: teeth on a plate, so close that one mesh ties them all together.
  Model model =
      random_model({.size = {16, 24, 24}, .periodic = {false, true, true}, .solids = 1, .porosity = 0});
  const ContiguousIndex<3> voxels(model.size);
  for (Index k = 0; k < voxels.count(); ++k) {
    const auto [x, y, z] = voxels(k);
    model.modulus_of_voxel.push_back(x < 1 || (y % 4 < 3 && z % 4 < 3) ? 1 : 1e-6F);
  }
  expect_remedied(GetParam(), model, 45);
}

TEST_P(HardImages, HingesAreCountedWhereNoFaceJoinsTheStiffVoxels) {
  struct Shape {
    std::vector<Index3> voxels;
    double hinges;
  };
  for (const Shape& shape : std::vector<Shape>{{{{1, 1, 1}, {2, 1, 1}}, 0},
                                               {{{1, 1, 1}, {2, 2, 1}}, 2},
                                               {{{1, 1, 1}, {2, 2, 2}}, 1},
                                               {{{1, 1, 1}, {2, 1, 1}, {2, 2, 1}, {2, 2, 2}}, 0}}) {
    Model model = random_model({.size = {4, 4, 4}, .solids = 1, .porosity = 0});
    model.modulus_of_voxel.assign(product(model.size), 1e-4F);
    for (const Index3& voxel : shape.voxels) model.modulus_of_voxel[flat_index(voxel, model.size)] = 1;
    const Supports none;
    Reduction reduction(device(), 1);
    EXPECT_EQ(hinges_a_stiff_voxel(reduction, DeviceModel(device(), model, none)),
              shape.hinges / static_cast<double>(shape.voxels.size()));
  }
}

TEST_P(HardImages, LongVoxelsAndFlatOnes) {
  for (const Vector3& spacing : {Vector3{1, 10, 1}, Vector3{10, 10, 1}}) {
    Model model = random_model({.size = {14, 16, 18}, .porosity = 0.1});
    model.spacing = spacing;
    expect_remedied(GetParam(), model, 14);
  }
}

TEST_P(HardImages, TheSystemsOfABatchGoOnWhenOthersRest) {
  const Model model = balls_in_a_matrix({16, 16, 20}, 3, 1e4F, 1);
  const Supports none;
  const DeviceModel on_device(device(), model, none);
  constexpr int systems = 4;
  Reduction reduction(device(), systems);
  const VectorSpace<dofs> space = on_device.space<dofs>(reduction, systems);
  PreconditionedMatrix<double, dofs> prepared{
      voxel_operator<double, dofs>(reduction, on_device, OperatorForm::factored, systems), {}};
  prepared.preconditioner =
      multigrid_preconditioner(on_device, *prepared.matrix, space, largest_brick, 1e-10);
  const OwnedVector<double, dofs> u(device(), space.stride, systems);
  const auto solver = conjugate_gradients(space, std::move(prepared), NodalVector<double, dofs>(u));

  const StiffnessMatrix matrix = assemble_stiffness(model) / on_device.view().force_unit;
  const Eigen::MatrixXd loads =
      matrix * random_vector(systems * matrix.rows(), 1).reshaped(matrix.rows(), systems);
  for (int k = 0; k < systems; ++k)
    solver->set_residual(k, to_device<double>(device(), on_device.host_nodes(), loads.col(k)), 1);
  solver->restart();
  const auto take_steps = [&](int count) {
    for (int step = 0; step < count; ++step) solver->step();
    const Eigen::VectorXd found = from_device(device(), on_device.host_nodes(), u);
    return Eigen::ArrayXd((loads - matrix * found.reshaped(matrix.rows(), systems)).colwise().norm());
  };
  const Eigen::ArrayXd before = take_steps(2);
  solver->rest(0);
  solver->rest(3);
  take_steps(1);
  ASSERT_EQ(solver->adapt({.factor = 1, .steps_left = 1000}), Adaptation::changed);
  const Eigen::ArrayXd after = take_steps(15);
  for (const int k : {0, 3}) EXPECT_EQ(after[k], before[k]);
  for (const int k : {1, 2}) EXPECT_LT(after[k], 1e-10 * loads.col(k).norm());
}

}  // namespace
}  // namespace feconv::fixtures
