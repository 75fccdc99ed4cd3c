// How a place shares out a load, and takes a mean: by the solid area of its facets where it has any, and else
// equally over its nodes. Each rank has the parts in its slab, and all functions are collective.
#pragma once

#include <functional>
#include <string>

#include "solver/analyses/boundary/places.hpp"
#include "solver/model/loading.hpp"

namespace feconv::analyses {

/// The displacements of some of the slab's nodes.
using NodeReader = std::function<std::vector<Vector3>(std::span<const Index> nodes)>;

class Spread {
 public:
  /// For a load. Throws InputError if the place has no solid.
  Spread(const Specimen& specimen, const Where& where, const std::string& subject);
  /// For a support that holds these nodes of the place.
  Spread(const Specimen& specimen, const Where& where, const std::string& subject,
         const std::vector<Index>& held);

  [[nodiscard]] bool has_area() const { return facets_.has_value(); }
  /// Its area, or else the number of its nodes.
  [[nodiscard]] double amount() const;
  /// Drops what is not on these voxels.
  void keep_on(const VoxelRuns& voxels);

  /// Adds a force for each unit of the amount.
  void add_force(const Vector3& per_amount, Load& load) const;
  /// Adds forces that grow linearly with the distance from the centroid, as a rigid plate's would on springs.
  /// Returns false if the place cannot take that moment, as a line cannot about itself.
  [[nodiscard]] bool add_moment(const Vector3& moment, Load& load) const;

  /// All but its force and its moment.
  [[nodiscard]] PlaceResult describe(const std::string& name, const NodeReader& displacements) const;

 private:
  /// A node of its own, or a quarter of a facet.
  struct Part {
    Index node;
    Vector3 position;
    /// Where a linear traction has the value that gives this node its consistent force.
    Vector3 load_point;
    double amount;
  };

  template <class Visit>
  void for_each_part(const Visit& visit) const;
  /// `all` is the amount.
  [[nodiscard]] Vector3 centroid(double all) const;

  const Model* model_;
  std::optional<Facets> facets_;
  /// Where there are no facets: those that this rank owns.
  std::vector<Index> nodes_;
};

}  // namespace feconv::analyses
