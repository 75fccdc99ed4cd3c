#include "meshes/generators/solid_tally.hpp"

#include "meshes/voxels/sampling.hpp"

namespace feconv::shapes {
namespace {

/// The leading eigenvector of an orientation tensor, as a column of a high power of it. Where several
/// directions tie, as around a thin strut, mirror images get mirrored answers.
Vector3 principal_axis(Matrix3 tensor) {
  constexpr int squarings = 5;
  for (int step = 0; step < squarings; ++step) {
    const double trace = tensor[0][0] + tensor[1][1] + tensor[2][2];
    if (trace == 0) return {0, 0, 1};
    const double scale = 1 / square(trace);
    const Matrix3 factor = tensor;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j <= i; ++j) tensor[i][j] = tensor[j][i] = scale * dot(factor[i], factor[j]);
    }
    const bool one_direction = tensor[0][0] + tensor[1][1] + tensor[2][2] > 0.999;
    if (one_direction) break;
  }
  int column = 0;
  for (int i = 1; i < 3; ++i) {
    if (tensor[i][i] > 1.001 * tensor[column][column]) column = i;
  }
  return tensor[column];
}

}  // namespace

void SolidTally::add_surface(const Box& box, double share, const Vector3& normal) {
  const double norm = dot(normal, normal);
  if (norm == 0) return;
  // Roughly the piece's area. It stays above 0, for a surface that runs just between two boxes.
  const double area = (share * (1 - share) + 1e-9) * box.weight / box.longest_edge();
  const double scale = area / norm;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) orientation_[i][j] += scale * normal[i] * normal[j];
  }
}

Content SolidTally::content(const Box& voxel) const {
  // A voxel that is just half solid is solid, whatever the rounding.
  const bool solid = solid_ > 0.5 - 1e-9;
  const double share = std::clamp(solid ? solid_ : 1 - solid_, 0.5, 1.0);
  if (share > 1 - negligible_share) return {.label = solid ? 1 : 0};
  Matrix3 in_cube = orientation_;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) in_cube[i][j] *= voxel.half[i] * voxel.half[j];
  }
  return {solid ? 1 : 0, share, solid ? 0 : 1, principal_axis(in_cube)};
}

}  // namespace feconv::shapes
