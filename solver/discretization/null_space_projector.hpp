// Projects a vector off the null space of K: the rigid motions that no support stops.
#pragma once

#include <span>

#include "solver/discretization/device_model.hpp"

namespace feconv {

class NullSpaceProjector {
 public:
  NullSpaceProjector(const DeviceModel& model, std::span<const FreeBody> bodies);

  /// The orthogonal projection, which serves forces and displacements alike.
  template <int n>
  void remove_from(NodalVector<double, n> vector);

  /// A NodeRun by its offset in a vector.
  struct Run {
    Index offset;
    Vector3 position;
    std::int32_t length;
    std::int32_t group;
  };

 private:
  struct Body {
    Index first_group;
    Index end_group;
    std::vector<Vector6> motions;
  };

  const DeviceModel& model_;
  std::vector<Body> bodies_;
  std::size_t shared_ = 0;
  Buffer<Run> runs_;
  /// The runs of a body are summed in groups, so that one large body keeps the whole device busy.
  Buffer<Index> group_starts_;
  /// For each group, the resultant force and moment of its values, and then the rigid motion to subtract.
  Buffer<Vector6> resultants_;
  std::vector<Vector6> host_resultants_;
};

}  // namespace feconv
