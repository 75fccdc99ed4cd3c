// Both forms of the stencil, and every kind of pass, against K assembled by Eigen.
#include "kernels/stencil/factored.hpp"
#include "kernels/stencil/pattern.hpp"
#include "solver/discretization/device_model.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Stencil);

using Eigen::VectorXd;

template <class T>
constexpr double stencil_rounding = 30 * std::numeric_limits<T>::epsilon();

/// One model, with its stencils and Eigen's matrix.
struct StencilBench {
  StencilBench(Device& on, Model recipe, int count)
      : device(on),
        systems(count),
        reduction(on, count),
        model(std::move(recipe)),
        on_device(on, model, supports),
        nodes(on_device.host_nodes()),
        matrix(assemble_stiffness(model) / on_device.view().force_unit) {}

  template <class T>
  std::unique_ptr<LinearOperator<T, dofs>> stencil(OperatorForm form) {
    if (form == OperatorForm::pattern) {
      return std::make_unique<PatternStencil<T, dofs>>(reduction, on_device.view().nodes,
                                                       on_device.view().materials, 1, 1, systems);
    }
    return std::make_unique<FactoredStencil<T, dofs>>(reduction, on_device.view().nodes,
                                                      on_device.materials<T>(), 1, systems);
  }
  /// It is zero at the nodes that are not stored.
  [[nodiscard]] VectorXd random(unsigned seed) const {
    return from_device(device, nodes,
                       to_device<double>(device, nodes, random_vector(matrix.rows() * systems, seed)));
  }
  [[nodiscard]] VectorXd expected(const VectorXd& x) const {
    VectorXd kx(x.size());
    const Index n = matrix.rows();
    for (int system = 0; system < systems; ++system)
      kx.segment(system * n, n) = matrix * x.segment(system * n, n);
    return kx;
  }
  template <class T>
  VectorXd found(OperatorForm form, const VectorXd& x) {
    const auto out = to_device<T>(device, nodes, random(99));
    stencil<T>(form)->apply({.x = to_device<T>(device, nodes, x), .out = out});
    return from_device(device, nodes, out);
  }
  void expect_products_match(OperatorForm form) {
    const VectorXd x = random(1);
    EXPECT_LT(relative_difference(found<float>(form, x), expected(x)), stencil_rounding<float>);
    EXPECT_LT(relative_difference(found<double>(form, x), expected(x)), stencil_rounding<double>);
  }

  Device& device;
  int systems;
  Reduction reduction;
  Model model;
  Supports supports;
  DeviceModel on_device;
  NodeMap nodes;
  StiffnessMatrix matrix;
};

Periodic periodic_axes(unsigned bits) { return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0}; }

TEST_P(Stencil, MatchesEigenAtAnySizeAndForEveryElement) {
  // The long ones span several tiles along one axis each.
  const std::vector<Index3> sizes{{1, 1, 1}, {2, 1, 3},   {3, 2, 1},  {5, 7, 6},
                                  {8, 4, 9}, {301, 3, 2}, {6, 71, 3}, {2, 3, 75}};
  unsigned seed = 0;
  for (const Index3& size : sizes) {
    for (const unsigned periodic : {0U, 7U, 1U + seed % 6}) {
      ++seed;
      SCOPED_TRACE(testing::PrintToString(size) + " seed " + std::to_string(seed));
      const ElementKind element = element_kinds.at((seed + seed / 3) % 3);
      const int solids = std::array{2, 7, 3, 300, 600}[seed % 5];
      StencilBench(device(),
                   random_model({size, periodic_axes(periodic), element, solids, 0.3, seed % 4 == 0, seed}),
                   2)
          .expect_products_match(OperatorForm::factored);
      StencilBench(device(), random_model({size, periodic_axes(periodic), element, 1, 0.4, false, seed}),
                   seed % 2 == 0 ? 6 : 2)
          .expect_products_match(OperatorForm::pattern);
    }
  }
}

TEST_P(Stencil, MatchesEigenInEveryFormulation) {
  for (unsigned k = 0; k < 18; ++k) {
    SCOPED_TRACE(k);
    ElementKind element = element_kinds.at(k % 3);
    element.formulation = formulations.at(k / 3 % 3);
    // Few phases and many take different ways through both back ends.
    StencilBench(device(),
                 random_model({{19, 3, 4}, periodic_axes(k), element, k < 9 ? 2 : 70, 0.3, k % 2 == 0, k}), 2)
        .expect_products_match(OperatorForm::factored);
    StencilBench(device(), random_model({{5, 3, 4}, periodic_axes(k), element, 1, 0.3, false, k}), 1)
        .expect_products_match(OperatorForm::pattern);
  }
}

TEST_P(Stencil, MatchesEigenAcrossTilesInAllDirections) {
  StencilBench(device(),
               random_model({.size = {139, 35, 9}, .periodic = {true, true, false}, .porosity = 0.8}), 1)
      .expect_products_match(OperatorForm::factored);
}

TEST_P(Stencil, MatchesEigenWhereLongStretchesAreVoid) {
  unsigned seed = 0;
  for (const Index width : {15, 16, 17, 40, 64, 272, 290}) {
    for (const unsigned periodic : {0U, 7U}) {
      ++seed;
      SCOPED_TRACE("seed " + std::to_string(seed));
      const int solids = seed % 3 == 0 ? 300 : 2;
      StencilBench(
          device(),
          random_model({{width, 9, 5}, periodic_axes(periodic), isotropic_cubes, solids, 0.97, false, seed}),
          1)
          .expect_products_match(OperatorForm::factored);
    }
  }
}

TEST_P(Stencil, IsSymmetricAndBlindToRigidMotions) {
  StencilBench bench(device(), random_model({.size = {6, 5, 7}, .element = anisotropic_boxes, .solids = 1}),
                     1);
  const ContiguousIndex<3> points(bench.nodes.size());
  VectorXd shift(bench.matrix.rows());
  VectorXd turn(bench.matrix.rows());
  for (Index node = 0; node < points.count(); ++node) {
    Vector3 at{};
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = static_cast<double>(points(node)[axis]) * bench.model.spacing[axis];
    shift.segment<3>(3 * node) << 1e3 / 3, -0.1, 7;
    turn.segment<3>(3 * node) << 2 * at[2] - 3 * at[1], 3 * at[0] - at[2], at[1] - 2 * at[0];
  }
  for (const OperatorForm form : {OperatorForm::factored, OperatorForm::pattern}) {
    EXPECT_EQ(bench.found<float>(form, shift).norm(), 0);
    EXPECT_LT(bench.found<double>(form, turn).norm(), 1e-13);
    EXPECT_NEAR(bench.found<double>(form, bench.random(1)).dot(bench.random(2)),
                bench.found<double>(form, bench.random(2)).dot(bench.random(1)), 1e-12);
  }
}

template <class T>
void expect_passes_match(StencilBench& bench, OperatorForm form) {
  Device& device = bench.device;
  const Index n = bench.matrix.rows();
  std::vector<InverseDiagonal> words(bench.nodes.stride());
  VectorXd inverse(2 * n);
  for (Index node = 0; node < n / 3; ++node) {
    const Vector3 diagonal{0.5, node % 3 == 0 ? 0.0 : 4.0, 0.125};
    const Index3 point = ContiguousIndex<3>(bench.nodes.size())(node);
    if (bench.nodes.stores(point)) words[bench.nodes.offset(point)] = InverseDiagonal::from(diagonal);
    for (int c = 0; c < dofs; ++c)
      inverse[3 * node + c] = inverse[n + 3 * node + c] = diagonal[c] > 0 ? 1 / diagonal[c] : 0;
  }
  const VectorXd x = bench.random(1);
  const VectorXd rhs = bench.random(2);
  const VectorXd other = bench.random(3);
  const VectorXd kx = bench.expected(x);
  const auto on_x = to_device<T>(device, bench.nodes, x);
  const auto on_rhs = to_device<T>(device, bench.nodes, rhs);
  const auto on_other = to_device<T>(device, bench.nodes, other);
  const Buffer<InverseDiagonal> diagonal(device, words);
  const Buffer<double> steps(device, std::vector{0.5, -3.0});
  const Buffer<Sums> sums(device, 2);
  const auto stencil = bench.stencil<T>(form);
  Pass<T, dofs> pass{PassKind::probe, on_x, on_rhs, on_other, {},         diagonal.data(),
                     steps.data(),    1.25, 0.25,   0.5,      sums.data()};
  const auto expect_sum = [&](int k, const VectorXd& a, const VectorXd& b) {
    EXPECT_NEAR(sums.read(1)[k], a.tail(n).dot(b.tail(n)), stencil_rounding<T> * a.norm() * b.norm());
  };

  stencil->apply(pass);
  expect_sum(ProbeSum::x_kx, x, kx);
  expect_sum(ProbeSum::other_kx, other, kx);
  expect_sum(ProbeSum::x_rhs, x, rhs);
  expect_sum(ProbeSum::other_rhs, other, rhs);

  pass.kind = PassKind::smooth;
  pass.out = on_other;
  stencil->apply(pass);
  const VectorXd smoothed = 1.25 * x - 0.25 * other + 0.5 * inverse.cwiseProduct(rhs - kx);
  EXPECT_LT(relative_difference(from_device(device, bench.nodes, on_other), smoothed), stencil_rounding<T>);

  pass.kind = PassKind::residual;
  pass.out = on_rhs;
  stencil->apply(pass);
  VectorXd residual(2 * n);
  for (Index k = 0; k < 2 * n; ++k) residual[k] = inverse[k] > 0 ? rhs[k] - (k < n ? 0.5 : -3) * kx[k] : 0;
  EXPECT_LT(relative_difference(from_device(device, bench.nodes, on_rhs), residual), stencil_rounding<T>);
  expect_sum(ResidualSum::out_out, residual, residual);
  expect_sum(ResidualSum::x_kx, x, kx);
}

TEST_P(Stencil, EveryPassDoesWhatItSays) {
  for (const Index3& size : {Index3{7, 37, 11}, Index3{150, 2, 3}}) {
    StencilBench bench(device(), random_model({.size = size, .periodic = {true, false, true}, .solids = 1}),
                       2);
    for (const OperatorForm form : {OperatorForm::factored, OperatorForm::pattern}) {
      expect_passes_match<float>(bench, form);
      expect_passes_match<double>(bench, form);
    }
  }
}

/// Sets FECONV_STENCIL_SHAPE until the end of the scope.
struct AskedShape {
  explicit AskedShape(const char* shape) { EXPECT_EQ(setenv("FECONV_STENCIL_SHAPE", shape, 1), 0); }
  AskedShape(const AskedShape&) = delete;
  AskedShape& operator=(const AskedShape&) = delete;
  ~AskedShape() { unsetenv("FECONV_STENCIL_SHAPE"); }
};

TEST_P(Stencil, EveryPassHoldsWhereMostNodesAreNotStoredInEitherShapeOfBlock) {
  // The long ones have whole tiles and stretches of z in the void, and rows that end anywhere in a quad.
  const std::vector<Index3> sizes{{22, 19, 17}, {291, 7, 5},  {5, 9, 140},
                                  {32, 70, 6},  {137, 21, 3}, {275, 4, 4}};
  unsigned seed = 0;
  for (const Index3& size : sizes) {
    for (const unsigned periodic : {0U, 7U}) {
      SCOPED_TRACE(testing::PrintToString(size) + " seed " + std::to_string(++seed));
      const int solids = std::array{1, 300, 7, 1, 600}[seed % 5];
      const double struts = static_cast<double>(std::ranges::max(size)) / 1.3;
      StencilBench bench(device(),
                         random_model({size, periodic_axes(periodic), element_kinds.at(seed % 3), solids, 0.3,
                                       solids > 1, seed, struts}),
                         2);
      ASSERT_LT(bench.nodes.count(), 0.8 * GridMap::padded(bench.nodes.size()).count());
      for (const char* shape : {"wide", "narrow"}) {
        const AskedShape asked(shape);
        bench.expect_products_match(OperatorForm::factored);
        expect_passes_match<float>(bench, OperatorForm::factored);
        expect_passes_match<double>(bench, OperatorForm::factored);
      }
      if (solids == 1) expect_passes_match<float>(bench, OperatorForm::pattern);
    }
  }
}

TEST_P(Stencil, TakesABatchOfImagesInUnpaddedArrays) {
  const Index3 size{37, 6, 5};
  std::vector<std::uint8_t> phases;
  VectorXd x(0);
  VectorXd expected(0);
  std::unique_ptr<StencilBench> bench;
  for (unsigned image = 0; image < 2; ++image) {
    Model model = random_model({.size = size, .periodic = {false, true, false}, .solids = 1, .seed = image});
    model.phases[1].stiffness = stiffness_from_young(3, 0.2);
    bench = std::make_unique<StencilBench>(device(), model, 3);
    const auto& own = std::get<0>(model.phase_of_voxel);
    phases.insert(phases.end(), own.begin(), own.end());
    const VectorXd part = random_vector(3 * bench->matrix.rows(), image);
    x = (VectorXd(x.size() + part.size()) << x, part).finished();
    expected = (VectorXd(x.size()) << expected, bench->expected(part)).finished();
  }
  const Buffer<std::uint8_t> images(device(), phases);
  VoxelMaterials<double> materials = bench->on_device.materials<double>();
  materials.voxels = GridMap::dense(size);
  materials.phases = images.data();
  const NodeMap nodes(GridMap::dense(bench->nodes.size()));
  const auto on_x = to_device<double>(device(), nodes, x);
  const FactoredStencil<double, dofs> factored(bench->reduction, nodes, materials, 2, 3);
  const PatternStencil<double, dofs> pattern(bench->reduction, nodes, materials, 1, 2, 3);
  for (const auto* stencil :
       std::initializer_list<const LinearOperator<double, dofs>*>{&factored, &pattern}) {
    const OwnedVector<double, dofs> out(device(), on_x.stride, on_x.systems);
    stencil->apply({.x = on_x, .out = out});
    EXPECT_LT(relative_difference(from_device(device(), nodes, out), expected), stencil_rounding<double>);
  }
}

TEST_P(Stencil, AProductOfSomePlanesMayGoToAVectorOfItsOwn) {
  StencilBench bench(device(), random_model({.size = {9, 5, 10}, .solids = 1}), 1);
  const NodeMap& whole = bench.nodes;
  const NodeRange rows = whole.planes(3, 7);
  const VectorXd x = bench.random(1);
  std::vector<double> expected(dofs * rows.count());
  const VectorXd kx = bench.expected(x);
  for (Index k = 0; k < kx.size(); ++k) {
    const Index row = whole.offset(ContiguousIndex<3>(whole.size())(k / dofs)) - rows.begin;
    if (row >= 0 && row < rows.count()) expected[k % dofs * rows.count() + row] = kx[k];
  }
  for (const OperatorForm form : {OperatorForm::factored, OperatorForm::pattern}) {
    const auto out = Buffer<double>::zeros(device(), std::ssize(expected));
    bench.stencil<double>(form)->apply(
        {.x = to_device<double>(device(), whole, x), .out = {out.data(), rows.count()}, .rows = rows});
    EXPECT_THAT(out.download(), testing::Pointwise(testing::DoubleNear(stencil_rounding<double>), expected));
  }
}

}  // namespace
}  // namespace feconv::fixtures
