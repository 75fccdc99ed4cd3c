// Batches of images, as C++ programs use them, against Eigen, closed forms and differences.
#include "solver/image_batch.hpp"

#include "kernels/errors.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(ImageBatches);

/// Periodic cells of unequal voxels, with their moduli on a device.
struct BatchOnDevice {
  static constexpr Index3 size{5, 4, 6};
  static constexpr Index count = product(size);

  BatchOnDevice(Device& device, const std::vector<double>& moduli)
      : young(device, moduli),
        batch{.young = young.data(),
              .images = young.size() / count,
              .voxels = size,
              .poisson = 0.25,
              .spacing = {0.3, 0.7, 0.2},
              .periodic = {true, true, true},
              .gpu = device.is_cuda() ? std::optional(0) : std::nullopt,
              .stream = device.stream()} {}

  Buffer<double> young;
  ImageBatch batch;
};

/// Exact in float, with about one voxel in ten void.
std::vector<double> random_moduli(Index images) {
  const Eigen::VectorXd values = (random_vector(images * BatchOnDevice::count, 4).array() + 0.75).max(0);
  return {values.begin(), values.end()};
}

TEST_P(ImageBatches, TheProductIsEigensAndItsGradientAddsUpToTheWork) {
  const std::vector<double> moduli = random_moduli(1);
  const BatchOnDevice images(device(), moduli);
  Model model = random_model({BatchOnDevice::size, images.batch.periodic, isotropic_boxes, 1, 0});
  model.phases[1].stiffness = stiffness_from_young(1, images.batch.poisson);
  model.modulus_of_voxel.assign(moduli.begin(), moduli.end());
  const StiffnessMatrix matrix = assemble_stiffness(model);

  const GridMap nodes = GridMap::dense(images.batch.nodes());
  const Eigen::VectorXd u = random_vector(matrix.rows(), 1);
  const Eigen::VectorXd v = random_vector(matrix.rows(), 2);
  const auto on_u = to_device<double>(device(), nodes, u);
  const auto on_v = to_device<double>(device(), nodes, v);
  const Buffer<double> gradient(device(), BatchOnDevice::count);
  modulus_gradient(images.batch, 1, on_u.data, on_v.data, gradient.data());
  EXPECT_NEAR(std::inner_product(moduli.begin(), moduli.end(), gradient.download().begin(), 0.0),
              v.dot(matrix * u), 1e-12);
  apply_stiffness(images.batch, 1, on_u.data, on_v.data);
  EXPECT_LT(relative_difference(from_device(device(), nodes, on_v), matrix * u), 1e-14);
}

TEST_P(ImageBatches, ALaminateHasItsClosedFormAndAnEmptyCellNoStiffness) {
  std::vector<double> moduli(2 * BatchOnDevice::count);
  for (Index voxel = 0; voxel < BatchOnDevice::count; ++voxel)
    moduli[voxel] = voxel < BatchOnDevice::count / 3 ? 8 : 2;
  const std::vector<Matrix6> found = homogenize_cells(BatchOnDevice(device(), moduli).batch);
  // For this Poisson's ratio, lambda = mu = 0.4 E. The moduli's means are 8 / 3 in series and 4 side by side.
  EXPECT_NEAR(found[0][2][2], 1.2 * 8 / 3, 1e-9);
  EXPECT_NEAR(found[0][3][3], 0.4 * 8 / 3, 1e-9);
  EXPECT_NEAR(found[0][5][5], 0.4 * 4, 1e-9);
  EXPECT_EQ(found[1], Matrix6{});
}

TEST_P(ImageBatches, LayersConductAsTheirClosedFormsSayAndAnInsulatingOneBlocks) {
  constexpr Index count = BatchOnDevice::count;
  std::vector<double> values(2 * count, 2);
  std::fill_n(values.begin(), count / 3, 8);
  std::fill_n(values.begin() + count, count / 3, 0);
  const Buffer<double> room(device(), 2 * count * conductivity_entries);
  const std::vector<Matrix3> found = conduct_cells(BatchOnDevice(device(), values).batch, {}, room.data());
  EXPECT_NEAR(found[0][0][0], 4, 1e-9);
  EXPECT_NEAR(found[0][2][2], 8.0 / 3, 1e-9);
  EXPECT_NEAR(found[1][1][1], 4.0 / 3, 1e-9);
  EXPECT_EQ(found[1][2], Vector3{});
  // In series, it is the square of the mean over the voxel's own, for each voxel's share of the volume.
  EXPECT_NEAR(room.download()[(conductivity_entries - 1) * count] * count, 1.0 / 9, 1e-6);
}

TEST_P(ImageBatches, DerivativesMatchDifferencesOfTheStiffness) {
  constexpr Index count = BatchOnDevice::count;
  constexpr double step = 1.0 / 256;
  const std::vector<double> middle = random_moduli(1);
  const Index voxel = std::ranges::find_if(middle, [](double young) { return young > 1; }) - middle.begin();
  std::vector<double> moduli;
  for (const double change : {-step, 0.0, step}) {
    moduli.insert(moduli.end(), middle.begin(), middle.end());
    moduli.end()[voxel - count] += change;
  }
  const Buffer<double> room(device(), 3 * count * stiffness_entries);
  const std::vector<Matrix6> found =
      homogenize_cells(BatchOnDevice(device(), moduli).batch, {.tolerance = 1e-10}, room.data());
  const std::vector<double> derivatives = room.download();
  Index entry = stiffness_entries;
  for (int i = 0; i < 6; ++i) {
    for (int j = i; j < 6; ++j, ++entry)
      EXPECT_NEAR(derivatives[entry * count + voxel], (found[2][i][j] - found[0][i][j]) / (2 * step), 1e-7);
  }
  EXPECT_GT(derivatives[stiffness_entries * count + voxel], 1e-3);
  EXPECT_EQ(derivatives[stiffness_entries * count + (std::ranges::find(middle, 0) - middle.begin())], 0);
}

TEST_P(ImageBatches, RefuseWhatTheyCannotSolve) {
  std::vector<double> moduli = random_moduli(1);
  const BatchOnDevice images(device(), moduli);
  EXPECT_THROW(homogenize_cells(images.batch, {.max_iterations = 1}), NotConverged);
  EXPECT_THROW(homogenize_cells(images.batch, {.tolerance = 0}), InputError);
  for (const auto& spoil : std::vector<void (*)(ImageBatch&)>{
           [](ImageBatch& batch) { batch.periodic[1] = false; },
           [](ImageBatch& batch) { batch.poisson = 0.5; }, [](ImageBatch& batch) { batch.spacing[2] = 0; },
           [](ImageBatch& batch) { batch.voxels[0] = 0; }, [](ImageBatch& batch) { batch.young = {}; }}) {
    ImageBatch batch = images.batch;
    spoil(batch);
    EXPECT_THROW(homogenize_cells(batch), InputError);
  }
  moduli[7] = -1;
  EXPECT_THROW(homogenize_cells(BatchOnDevice(device(), moduli).batch), InputError);
}

}  // namespace
}  // namespace feconv::fixtures
