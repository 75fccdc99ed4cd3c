// What the element policy gives besides forces, against the element that Eigen's reference integrates.
#include "solver/discretization/device_model.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"

namespace feconv::fixtures {
namespace {

/// Calls check(policy, its constants, the model, K in the policy's units) for one voxel of each kind.
template <class Check>
void for_each_element(const Check& check) {
  for (int k = 0; k < 9; ++k) {
    ElementKind kind = element_kinds.at(k % 3);
    kind.formulation = formulations.at(k / 3);
    const Model model = random_model({.size = {1, 1, 1}, .element = kind, .solids = 1});
    const Eigen::MatrixXd matrix = assemble_stiffness(model) / element_force_unit(1, model.spacing);
    with_fastest_element<dofs>(kind, [&]<class Element>(Element policy) {
      check(policy, Element::constants(model.phases[1].stiffness, kind.formulation), model, matrix);
    });
  }
}

TEST(ElementPolicy, TheDiagonalIsTheMeanOfTheCorners) {
  for_each_element([](auto policy, const auto& constants, const Model& model, const Eigen::MatrixXd& matrix) {
    const Eigen::VectorXd expected = matrix.diagonal().eval().reshaped(dofs, 8).rowwise().mean();
    const NodeValues<double> found =
        policy.diagonal(constants, ElementFactors<double>::of(model.formulation, model.spacing));
    EXPECT_LT(relative_difference(Eigen::Vector3d(found.data()), expected), 1e-14);
  });
}

TEST(ElementPolicy, AUniformStrainComesBackAndItsStressIsHeldByTheCorners) {
  for_each_element([](auto policy, const auto& constants, const Model& model, const Eigen::MatrixXd& matrix) {
    const Vector6 strain{1, -2, 3, 0.5, -0.7, 1.3};
    const Vector3 scale = ElementFactors<double>::of(model.formulation, model.spacing).inverse_spacing;
    Modes<double> modes{};
    policy.add_displacement(strain, {1 / scale[0], 1 / scale[1], 1 / scale[2]}, modes);
    Vector6 found{};
    policy.add_mean_strain(modes, {scale[0] / 4, scale[1] / 4, scale[2] / 4}, found);
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-14), strain));
    EXPECT_THAT(Elasticity::rotation(modes, scale), testing::Each(testing::DoubleNear(0, 1e-14)));

    // corners_of is the transpose of modes_of, and so eight times its inverse.
    const Eigen::VectorXd forces =
        matrix * Eigen::VectorXd::Map(corners_of(modes)[0].data(), 8 * Index{dofs}) / 8;
    for (int corner = 0; corner < 8; ++corner) {
      const NodeValues<double> holding = policy.corner_force(policy.stress(constants, strain), corner, scale);
      for (int c = 0; c < dofs; ++c) EXPECT_NEAR(holding[c] / 4, forces[dofs * corner + c], 1e-13);
    }
  });
}

TEST(NodeMaps, TurnOffsetsBackIntoNodesAndWrapAtTheFaces) {
  const NodeMap nodes(GridMap::padded({5, 3, 4}));
  Index found = 0;
  for (Index offset = 0; offset < nodes.planes(0, 4).end; ++offset) {
    const Index3 node = nodes.point(offset);
    if (!nodes.contains(node)) continue;
    EXPECT_EQ(nodes.offset(node), offset);
    EXPECT_EQ(flat_index(node, nodes.size()), found++);
    for (int corner = 0; corner < 8; ++corner)
      EXPECT_EQ(nodes.corner_offset(nodes.voxel_at(node, corner), corner), offset);
  }
  EXPECT_EQ(found, 5 * 3 * 4);
  EXPECT_EQ(nodes.voxel_at({0, 1, 0}, 7), (Index3{4, 0, 3}));
}

}  // namespace
}  // namespace feconv::fixtures
