#include "solver/postprocess/sensitivities.hpp"

#include "kernels/algorithms/sum_each.hpp"
#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

/// Each voxel's terms of one row of the stiffness, from the diagonal on, for a modulus of 1.
template <int n>
struct StiffnessTerms {
  ModelView model;
  ContiguousIndex<3> points;
  NodalVector<const double, n> solutions;
  int row;
  /// From the element's units to a stress, averaged over the box.
  double scale;
  /// [column - row][voxel].
  double* terms;
  std::uint8_t blocked;

  [[nodiscard]] FECONV_INLINE Modes<double, n> total_modes(int strain, const Index3& voxel) const {
    Vector6 uniform{};
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) uniform[k] = k == strain ? 1 : 0;
    Modes<double, n> modes = model.nodes.modes<double>(solutions.system(strain), voxel);
    Kinematics<n>::add_displacement(uniform, model.spacing, modes);
    return modes;
  }

  FECONV_HD void operator()(Index number) const {
    const Index3 voxel = points(number);
    const Modes<double, n> forces =
        model.forces(total_modes(row, voxel), {model.material(voxel).phase, scale});
    for (int column = row; column < Kinematics<n>::strain_components; ++column)
      terms[(column - row) * points.count() + number] =
          has_component(blocked, row) || has_component(blocked, column)
              ? 0
              : modal_work(forces, total_modes(column, voxel));
  }
};

/// Weighs the terms with the moduli, and hands them to the caller on the way.
struct WeighTerms {
  const double* terms;
  Index count;
  Reals<const void> moduli;
  Reals<void> derivatives;

  FECONV_HD Sums operator()(int entry, Index voxel) const {
    const Index at = entry * count + voxel;
    if (derivatives.data != nullptr) derivatives.store(at, terms[at]);
    return {moduli[voxel] * terms[at]};
  }
};

}  // namespace

template <int n>
void UnitStrainSolutions<n>::keep(int strain, const Solution& solution) {
  model_ = &solution.model();
  if (!solutions_.data)
    solutions_ = {model_->device(), model_->view().nodes.stride(), Kinematics<n>::strain_components};
  const double* values = solution.with_state([](const auto& state) { return state.displacement.data; });
  model_->device().copy(solutions_.system(strain).data, values, solutions_.length() * sizeof(double));
}

template <int n>
Matrix6 UnitStrainSolutions<n>::stiffness(Reals<const void> moduli, Reals<void> derivatives,
                                          std::uint8_t blocked) const {
  constexpr int size = Kinematics<n>::strain_components;
  const auto first_of_row = [](int row) { return row * (2 * size + 1 - row) / 2; };
  Device& device = model_->device();
  const ModelView& model = model_->view();
  const ContiguousIndex<3> points(model.voxels());
  const Index count = points.count();
  const double volume = static_cast<double>(count) * model.spacing[0] * model.spacing[1] * model.spacing[2];
  const Buffer<double> terms(device, size * count);
  const Buffer<Sums> totals(device, first_of_row(size));
  Reduction reduction(device, size);
  for (int row = 0; row < size; ++row) {
    const int first = first_of_row(row);
    for_each(
        device, count,
        StiffnessTerms<n>{model, points, solutions_, row, model.force_unit / volume, terms.data(), blocked});
    const Reals<void> out = derivatives.data != nullptr ? derivatives.from(first * count) : derivatives;
    sum_each(reduction, size - row, count, WeighTerms{terms.data(), count, moduli, out},
             totals.data() + first);
  }
  const std::vector<Sums> sums = totals.download();
  Matrix6 matrix{};
  for (int i = 0; i < size; ++i) {
    for (int j = i; j < size; ++j) matrix[i][j] = matrix[j][i] = sums[first_of_row(i) + j - i].front();
  }
  return matrix;
}

FECONV_INSTANTIATE_CLASS(UnitStrainSolutions);

}  // namespace feconv
