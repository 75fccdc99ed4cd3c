// The multigrid's parts are what they claim, against K assembled by Eigen.
#include <Eigen/Geometry>
#include <deque>

#include "solver/multigrid/block_matrix.hpp"
#include "solver/multigrid/dense_inverse.hpp"
#include "solver/multigrid/level_size.hpp"
#include "solver/multigrid/specks.hpp"
#include "solver/multigrid/transfer.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Multigrid);

using Eigen::VectorXd;

/// Every level down to a single brick, in double. Level 0 is the voxels' own.
class AllLevels {
 public:
  AllLevels(Device& device, const ModelRecipe& recipe, double held_share, const Index3& brick = largest_brick)
      : device_(device),
        model_(random_model(recipe)),
        matrix_(assemble_stiffness(model_)),
        free_(VectorXd::Zero(matrix_.rows())),
        supports_(choose_supports(held_share)),
        on_device_(device, model_, supports_) {
    const ModelView& view = on_device_.view();
    FirstCoarsening bricks = coarsen_voxels(on_device_, {brick, {}, Specks::on_springs});
    // In several parts. The transfer keeps the agglomerates.
    elements_.push_back(integrate_agglomerates<dofs>(device, {view}, bricks.agglomerates, 5));
    meshes_.push_back(std::move(bricks.mesh));
    transfers_.push_back(
        voxel_transfer<double, dofs>(on_device_, std::move(bricks.agglomerates), meshes_[0]));
    while (product(meshes_.back().bricks()) > 1) {
      Coarsening<dofs> next = coarsen_mesh(device, meshes_.back(), elements_.back(), {});
      const Interface& fine = meshes_.back().interface;
      meshes_.push_back(std::move(next.mesh));
      elements_.push_back(std::move(next.elements));
      transfers_.push_back(node_transfer<double, dofs>(device, fine, next.points, meshes_.back()));
    }
  }

  [[nodiscard]] int coarsest() const { return static_cast<int>(meshes_.size()); }
  [[nodiscard]] const CoarseMesh& mesh(int level) const { return meshes_[level - 1]; }
  [[nodiscard]] const ElementMatrices<dofs>& elements(int level) const { return elements_[level - 1]; }
  [[nodiscard]] Index size(int level) const {
    return level == 0 ? free_.size() : 3 * mesh(level).node_count();
  }
  [[nodiscard]] const VectorXd& free() const { return free_; }

  [[nodiscard]] VectorXd interpolated(int level, const VectorXd& coarse) const {
    const auto fine = upload(level - 1, VectorXd::Zero(size(level - 1)));
    transfers_[level - 1]->interpolate(upload(level, coarse), fine);
    return from_device(device_, layout(level - 1), fine);
  }
  [[nodiscard]] VectorXd restricted(int level, const VectorXd& fine) const {
    const auto coarse = upload(level, VectorXd::Zero(size(level)));
    const Buffer<double> memory(device_, mesh(level).corners.copy_count());
    Scratch scratch(device_, memory.data(), memory.size() * sizeof(double));
    transfers_[level - 1]->restrict_to(upload(level - 1, fine), coarse, scratch);
    return from_device(device_, layout(level), coarse);
  }
  /// P^T K P x, through all the levels above.
  [[nodiscard]] VectorXd galerkin_product(int level, const VectorXd& x) const {
    if (level == 0) return (matrix_ * x).cwiseProduct(free_) / on_device_.view().force_unit;
    return restricted(level, galerkin_product(level - 1, interpolated(level, x)));
  }
  [[nodiscard]] VectorXd stored_product(int level, const VectorXd& x) {
    const auto out = upload(level, x);
    const BlockMatrix<double, dofs> matrix(device_, mesh(level), elements(level));
    matrix.apply({.x = upload(level, x), .out = out});
    return from_device(device_, layout(level), out);
  }

 private:
  [[nodiscard]] GridMap layout(int level) const {
    return level == 0 ? GridMap(on_device_.host_nodes()) : GridMap::dense({mesh(level).node_count(), 1, 1});
  }
  [[nodiscard]] OwnedVector<double, dofs> upload(int level, const VectorXd& values) const {
    return to_device<double>(device_, layout(level), values);
  }

  Supports choose_supports(double share) {
    const VectorXd chances = random_vector(matrix_.rows(), 7);
    Supports supports;
    for (Index node = 0; node < matrix_.rows() / 3; ++node) {
      if (matrix_.row(3 * node).nonZeros() == 0) continue;
      unsigned held = 0;
      for (int c = 0; c < dofs; ++c) {
        free_[3 * node + c] = std::abs(chances[3 * node + c]) < share ? 0 : 1;
        held |= (free_[3 * node + c] == 0 ? 1U : 0U) << c;
      }
      if (held == 0) continue;
      supports.nodes.push_back(node);
      supports.held.push_back(held);
    }
    return supports;
  }

  Device& device_;
  Model model_;
  StiffnessMatrix matrix_;
  VectorXd free_;
  Supports supports_;
  DeviceModel on_device_;
  std::deque<CoarseMesh> meshes_;
  std::vector<ElementMatrices<dofs>> elements_;
  std::vector<std::unique_ptr<Transfer<double, dofs>>> transfers_;
};

/// High porosity makes many agglomerates in a brick, and hinges between them.
const std::vector<ModelRecipe> hierarchy_recipes{
    {.size = {27, 21, 38}, .periodic = {true, true, true}, .porosity = 0.88},
    {.size = {19, 13, 22}, .periodic = {}, .element = isotropic_boxes, .porosity = 0.8, .moduli = true},
    {.size = {9, 14, 7}, .periodic = {false, true, false}, .element = anisotropic_boxes, .porosity = 0.5},
    {.size = {1, 17, 6}, .periodic = {true, false, true}},
    {.size = {3, 2, 23}, .periodic = {true, true, false}, .porosity = 0.6},
    {.size = {1, 1, 1}}};

TEST_P(Multigrid, RestrictionIsTheTransposeOfInterpolation) {
  for (const ModelRecipe& recipe : hierarchy_recipes) {
    const AllLevels levels(device(), recipe, 0.05);
    for (int level = 1; level <= levels.coarsest(); ++level) {
      const VectorXd coarse = random_vector(levels.size(level), 1);
      VectorXd fine = random_vector(levels.size(level - 1), 2);
      if (level == 1) fine = fine.cwiseProduct(levels.free());
      EXPECT_NEAR(levels.interpolated(level, coarse).dot(fine), levels.restricted(level, fine).dot(coarse),
                  1e-10);
    }
  }
}

TEST_P(Multigrid, InterpolationReachesEveryFreeUnknownOnce) {
  for (const ModelRecipe& recipe : hierarchy_recipes) {
    const AllLevels levels(device(), recipe, 0.05);
    VectorXd ones = VectorXd::Ones(levels.size(levels.coarsest()));
    for (int level = levels.coarsest(); level > 0; --level) ones = levels.interpolated(level, ones);
    EXPECT_LT(relative_difference(ones, levels.free()), 1e-14);
  }
}

TEST_P(Multigrid, CoarseMatricesAreGalerkinProductsOfEigensMatrix) {
  for (const ModelRecipe& recipe : hierarchy_recipes) {
    for (const auto& [held_share, brick] :
         {std::pair{0.0, largest_brick}, {0.03, largest_brick}, {0.03, {4, 1, 2}}}) {
      AllLevels levels(device(), recipe, held_share, brick);
      for (int level = 1; level <= levels.coarsest(); ++level) {
        const VectorXd x = random_vector(levels.size(level), 3);
        EXPECT_LT(relative_difference(levels.stored_product(level, x), levels.galerkin_product(level, x)),
                  1e-12)
            << "level " << level << " of " << testing::PrintToString(recipe.size);
      }
    }
  }
}

/// With bricks of one voxel, the first level's matrix is the voxels' own.
template <class T>
struct VoxelsAsALevel {
  VoxelsAsALevel(Device& device, const Model& model, const StiffnessWindow& window = {},
                 const VectorXd& stiffnesses = {})
      : on_device(device, model, none),
        springs(to_device<float>(device, on_device.host_nodes(), stiffnesses)),
        first(coarsen_voxels(on_device, {{1, 1, 1}, window, Specks::on_springs})),
        matrix(device, first.mesh,
               integrate_agglomerates<dofs>(
                   device,
                   {on_device.view(), window,
                    springs.systems > 0 ? NodeSprings<dofs>(springs) : NodeSprings<dofs>{}},
                   first.agglomerates, 1000)),
        transfer(voxel_transfer<T, dofs>(on_device, std::move(first.agglomerates), first.mesh)) {}

  [[nodiscard]] OwnedVector<T, dofs> down(const VectorXd& values) const {
    Device& device = on_device.device();
    const OwnedVector<T, dofs> fine = to_device<T>(device, on_device.host_nodes(), values);
    OwnedVector<T, dofs> coarse(device, first.mesh.node_count(), fine.systems);
    const Buffer<T> memory(device, first.mesh.corners.copy_count() * fine.systems);
    Scratch scratch(device, memory.data(), memory.size() * sizeof(T));
    transfer->restrict_to(fine, coarse, scratch);
    return coarse;
  }
  [[nodiscard]] VectorXd up(ConstVector<T, dofs> coarse) const {
    const OwnedVector<T, dofs> fine(on_device.device(), on_device.view().nodes.stride(), coarse.systems);
    transfer->interpolate(coarse, fine);
    return from_device(on_device.device(), on_device.host_nodes(), fine);
  }
  [[nodiscard]] VectorXd product(const VectorXd& x) const {
    const OwnedVector<T, dofs> out = down(x);
    matrix.apply({.x = down(x), .out = out});
    return up(out);
  }

  Supports none;
  DeviceModel on_device;
  OwnedVector<float, dofs> springs;
  FirstCoarsening first;
  BlockMatrix<T, dofs> matrix;
  std::unique_ptr<Transfer<T, dofs>> transfer;
};

TEST_P(Multigrid, ALargeLevelMultipliesBatchesOfAnySize) {
  const Model model = random_model({.size = {21, 20, 19}, .porosity = 0.1});
  const VoxelsAsALevel<float> level(device(), model);
  const StiffnessMatrix matrix = assemble_stiffness(model) / level.on_device.view().force_unit;
  for (const Index systems : {1, 4, 5, 6}) {
    const VectorXd x = random_vector(systems * matrix.rows(), 2);
    const VectorXd expected = (matrix * x.reshaped(matrix.rows(), systems)).reshaped();
    EXPECT_LT(relative_difference(level.product(x), expected), 1e-5) << systems;
  }
}

TEST_P(Multigrid, AWindowLeavesOutSoftVoxelsAndSoftensStiffOnesAndSpringsAreAdded) {
  Model model = random_model(
      {.size = {7, 6, 5}, .periodic = {true, false, false}, .solids = 1, .porosity = 0, .moduli = true});
  const double stiffest = std::ranges::max(model.modulus_of_voxel);
  const VectorXd springs = random_vector(3 * product(model.nodes()), 4).cwiseAbs();
  const VoxelsAsALevel<double> level(device(), model, {.least = 0.6, .most = 0.8}, springs);
  Model seen = model;
  for (std::size_t k = 0; k < seen.modulus_of_voxel.size(); ++k) {
    if (seen.modulus_of_voxel[k] < 0.6 * stiffest) std::get<0>(seen.phase_of_voxel)[k] = 0;
    seen.modulus_of_voxel[k] = std::min(seen.modulus_of_voxel[k], static_cast<float>(0.8 * stiffest));
  }
  const StiffnessMatrix matrix = assemble_stiffness(seen) / level.on_device.view().force_unit;
  const VectorXd x = random_vector(matrix.rows(), 2).cwiseProduct(VectorXd(matrix.diagonal()).cwiseSign());
  EXPECT_LT(relative_difference(level.product(x), matrix * x + springs.cwiseProduct(x)), 1e-6);
}

TEST_P(Multigrid, SpecksOnSpringsAreMovedAsRigidBodies) {
  // A speck of two voxels, and a bar of three, which is none.
  Model model = random_model({.size = {8, 3, 3}, .element = isotropic_boxes, .porosity = 0});
  auto& phases = std::get<0>(model.phase_of_voxel);
  std::ranges::fill(phases, 0);
  for (const Index3& voxel : std::vector<Index3>{{0, 0, 0}, {1, 1, 0}, {4, 1, 1}, {5, 1, 1}, {6, 1, 1}})
    phases[flat_index(voxel, model.size)] = 1;
  const ContiguousIndex<3> nodes(model.nodes());
  const VectorXd solid = VectorXd(assemble_stiffness(model).diagonal()).cwiseSign();
  VectorXd rigid(solid.size());
  VectorXd of_speck(solid.size());
  for (Index node = 0; node < nodes.count(); ++node) {
    const auto [x, y, z] = nodes(node);
    const Eigen::Vector3d at =
        Eigen::Vector3<Index>(x, y, z).cast<double>().cwiseProduct(Eigen::Vector3d(model.spacing.data()));
    rigid.segment<3>(3 * node) =
        solid[3 * node] * (Eigen::Vector3d(1, -2, 0.5) + Eigen::Vector3d(3, 1, -2).cross(at));
    of_speck.segment<3>(3 * node).setConstant(x < 3 ? 1 : 0);
  }
  const VectorXd springs = (random_vector(solid.size(), 4).array() + 2) / 65536;
  const VoxelsAsALevel<double> level(device(), model, {}, springs);
  const CoarseMesh& mesh = level.first.mesh;
  Reduction reduction(device(), 1);
  const RigidSpecks<double, dofs> specks(
      mesh, find_speck_centres(device(), mesh), level.matrix,
      {&reduction, 1, mesh.node_count(), level.matrix.diagonal(), &mesh.interface});
  const OwnedVector<double, dofs> found(device(), mesh.node_count());
  specks.correct(level.down(springs.cwiseProduct(rigid)), found);
  EXPECT_LT(relative_difference(level.up(found), rigid.cwiseProduct(of_speck)), 1e-8);
}

TEST_P(Multigrid, TheLastLevelIsSolvedEvenIfSingular) {
  for (const ModelRecipe& recipe : hierarchy_recipes) {
    AllLevels levels(device(), recipe, 0);
    const int last = levels.coarsest();
    const InverseRows inverse = invert_coarsest<dofs>({levels.mesh(last), levels.elements(last)}, 1e-12);
    const VectorXd rhs = levels.galerkin_product(last, random_vector(levels.size(last), 4));
    const Index nodes = rhs.size() / 3;
    const auto interleaved = [&](Index unknown) { return 3 * (unknown % nodes) + unknown / nodes; };
    VectorXd solution = VectorXd::Zero(rhs.size());
    for (Index row = 0; row < rhs.size(); ++row) {
      for (Index k = inverse.starts[row]; k < inverse.starts[row + 1]; ++k) {
        solution[interleaved(row)] += inverse.values[k] * rhs[interleaved(inverse.columns[k])];
      }
    }
    EXPECT_LT(relative_difference(levels.galerkin_product(last, solution), rhs), 1e-5);
  }
}

TEST_P(Multigrid, OnlySpecksLoseTheirCoarseElements) {
  // A strut through four bricks, and beside it two voxels that straddle the middle two.
  Model model = random_model({.size = {4, 4, 16}, .porosity = 0});
  auto& phases = std::get<0>(model.phase_of_voxel);
  for (Index voxel = 0; voxel < std::ssize(phases); ++voxel)
    phases[voxel] = voxel % 16 == 0 || voxel == 7 * 16 + 2 || voxel == 8 * 16 + 2 ? 1 : 0;
  const Supports none;
  const DeviceModel on_device(device(), model, none);
  const FirstCoarsening bricks = coarsen_voxels(on_device, {.specks = Specks::on_springs});
  const ElementMatrices<dofs> fine =
      integrate_agglomerates<dofs>(device(), {on_device.view()}, bricks.agglomerates, 100);
  const auto exact = coarsen_mesh(device(), bricks.mesh, fine, {}).elements.download();
  const auto used = coarsen_mesh(device(), bricks.mesh, fine, find_speck_centres(device(), bricks.mesh))
                        .elements.download();
  ASSERT_EQ(exact.size(), 4U);
  ASSERT_EQ(used.size(), 2U);
  // In each of the two larger bricks, the strut comes first.
  for (std::size_t k = 0; k < used.size(); ++k) EXPECT_EQ(used[k].blocks, exact[2 * k].blocks);
}

TEST_P(Multigrid, OnlySpecksOfVoxelsHaveNoAgglomerates) {
  struct Body {
    std::vector<Index3> voxels;
    Index elements;
    Index nodes;
  };
  for (const Body& body : std::vector<Body>{{{{1, 2, 1}}, 0, 0},
                                            {{{3, 3, 3}, {4, 4, 4}, {3, 4, 3}}, 0, 0},
                                            {{{1, 1, 1}, {2, 1, 1}, {3, 1, 1}}, 1, 8},
                                            {{{3, 1, 1}, {4, 1, 1}, {5, 2, 2}}, 2, 12},
                                            {{{0, 2, 2}}, 1, 8},
                                            {{{2, 2, 7}}, 1, 8}}) {
    Model model = random_model({.size = {8, 8, 8}, .porosity = 0});
    auto& phases = std::get<0>(model.phase_of_voxel);
    std::ranges::fill(phases, 0);
    for (const Index3& voxel : body.voxels) phases[flat_index(voxel, model.size)] = 1;
    const Supports none;
    const DeviceModel on_device(device(), model, none);
    const FirstCoarsening bricks = coarsen_voxels(on_device, {});
    EXPECT_EQ(bricks.mesh.element_count(), body.elements);
    EXPECT_EQ(bricks.mesh.node_count(), body.nodes);
    const LevelSize estimate = estimate_first_level(model);
    EXPECT_EQ(estimate.elements, body.elements);
    EXPECT_EQ(estimate.nodes, body.nodes);
  }
}

TEST_P(Multigrid, StrutsThatShareABrickStayApart) {
  Model model = random_model({.size = {4, 4, 12}, .porosity = 0});
  auto& phases = std::get<0>(model.phase_of_voxel);
  for (Index voxel = 0; voxel < std::ssize(phases); ++voxel)
    phases[voxel] = voxel % 16 == 0 || voxel % 16 == 2 ? 1 : 0;
  const Supports none;
  const DeviceModel on_device(device(), model, none);
  const FirstCoarsening bricks = coarsen_voxels(on_device, {.specks = Specks::on_springs});
  EXPECT_EQ(bricks.mesh.element_count(), 2 * 3);
  EXPECT_EQ(bricks.mesh.node_count(), 2 * 4 * 4);
}

}  // namespace
}  // namespace feconv::fixtures
