// The two rigid plates of a mechanical test, as Dirichlet conditions.
//
// A plate is the set of nodes at its place. Bonded ends hold all their components, and sliding ends only that
// along the axis. Pieces that do not touch both plates are removed, and a confined test also has walls.
// The lower plate is fixed, and the upper one is given a rigid motion. A plate
// need not be flat, so its height is the mean over its inner side.
#pragma once

#include <string>
#include <vector>

#include "solver/analyses/boundary/spread.hpp"
#include "solver/analyses/boundary/support_set.hpp"
#include "solver/analyses/nullspace/rigid_motions.hpp"
#include "solver/analyses/specimen/fillers.hpp"
#include "solver/analyses/specimen/specimen.hpp"

namespace feconv::analyses {

class Plates {
 public:
  /// The plates' indices in SupportSet::named().
  static constexpr std::size_t lower = 0;
  static constexpr std::size_t upper = 1;

  /// Removes the pieces that do not join the plates.
  Plates(Specimen& specimen, const MechanicalTest& test, std::vector<std::string>& warnings);

  [[nodiscard]] const SupportSet& set() const { return set_; }
  [[nodiscard]] const Spread& spread(std::size_t plate) const { return spreads_[plate]; }
  /// The voxels without which the rest still joins the plates.
  [[nodiscard]] const FillerLimits& fillers() const { return fillers_; }
  /// The cross-section of the image's mask, or else of the specimen's outline.
  [[nodiscard]] double area() const { return area_; }
  /// The gauge length: the distance between the plates' heights.
  [[nodiscard]] double length() const { return heights_[upper] - heights_[lower]; }
  /// The coordinate along the axis that is half way between the plates.
  [[nodiscard]] double middle() const { return (heights_[upper] + heights_[lower]) / 2; }

  /// The displacement of each of a plate's nodes, in the components that the plate holds.
  [[nodiscard]] std::vector<Vector3> displacements(std::size_t plate, const RigidMotion& motion) const;

  /// The load that moves the upper plate.
  [[nodiscard]] Load load(std::string name, const RigidMotion& motion) const;

  /// The virtual work of the upper plate's reactions in `motion`: their resultant force for a unit
  /// translation, and their moment for a unit rotation. Collective.
  [[nodiscard]] double work(const std::vector<Vector3>& reactions, const RigidMotion& motion) const;

 private:
  const Model* model_;
  SupportSet set_;
  std::vector<Spread> spreads_;
  FillerLimits fillers_;
  std::array<double, 2> heights_{};
  double area_ = 0;
};

}  // namespace feconv::analyses
