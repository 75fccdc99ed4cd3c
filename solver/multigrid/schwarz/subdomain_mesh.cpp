#include "solver/multigrid/schwarz/subdomain_mesh.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/algorithms/scan.hpp"
#include "kernels/algorithms/sort_by_key.hpp"
#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

/// The slab's voxels, each known by the offset of its first corner in a vector.
struct VoxelsByNode {
  ModelView model;

  [[nodiscard]] FECONV_INLINE Index3 point(Index offset) const { return model.nodes.point(offset); }
  [[nodiscard]] FECONV_INLINE Index corner(Index voxel, int k) const {
    return model.nodes.corner_offset(point(voxel), k);
  }
};

/// A voxel's turning is the square of its rotation, times its stiffness. A grain turns as a whole about its
/// neck, while the rock around it may move far but hardly turns.
template <class T>
struct FindTurning : VoxelsByNode {
  NodalVector<const T, dofs> errors;
  T* turning;

  FECONV_HD void operator()(Index voxel) const {
    const VoxelMaterial material = model.material(point(voxel));
    if (material.phase == 0) return;
    double squares = 0;
    for (int system = 0; system < errors.systems; ++system) {
      const Vector3 curl =
          Elasticity::rotation(model.nodes.modes<double>(errors.system(system), point(voxel)),
                               model.materials.factors.inverse_spacing);
      squares += curl[0] * curl[0] + curl[1] * curl[1] + curl[2] * curl[2];
    }
    turning[voxel] =
        static_cast<T>(material.modulus * model.traits[material.phase].young / model.stress_unit * squares);
  }
};

/// How many values are over the threshold, and their sum.
template <class T>
struct SumOver {
  enum Slot { count, sum };

  const T* values;
  T threshold;

  FECONV_HD Sums operator()(int /*system*/, Index i) const {
    return values[i] > threshold ? Sums{1, values[i]} : Sums{};
  }
};

/// With less of the turning than this inside it, a subdomain saves fewer iterations than it costs, or none.
constexpr double least_share_of_turning = 0.75;

/// By bisection, the threshold of turning that `subdomain_share` of the solid voxels exceed. Has no value if
/// they hold too little of the sum.
template <class T>
std::optional<T> least_turning(Reduction& reduction, const DeviceModel& model, const T* turning) {
  using Over = SumOver<T>;
  const auto over = [&](double threshold) {
    return total_of(reduction, model.interface().owned(), Over{turning, static_cast<T>(threshold)});
  };
  const Sums solid = over(0);
  const double most_voxels = subdomain_share * solid[Over::count];
  const double total = solid[Over::sum];
  if (!std::isnormal(total)) return {};
  // No more than that many voxels can exceed `high`.
  double high = total / most_voxels;
  for (double low = 1e-9 * high; high > 1.2 * low;) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (over(middle)[Over::count] > most_voxels ? low : high) = middle;
  }
  if (over(high)[Over::sum] < least_share_of_turning * total) return {};
  return static_cast<T>(high);
}

/// Marks are numbers in a vector, so that they can be accumulated across ranks.
template <class T>
struct Marks {
  T* values;

  FECONV_HD bool operator()(Index node) const { return values[node] > 0; }
  FECONV_HD void add_corners(const ModelView& model, const Index3& voxel) const {
    for (int k = 0; k < 8; ++k) atomic_write(values + model.nodes.corner_offset(voxel, k), T{1});
  }
};

template <class T>
struct SubdomainMarks : VoxelsByNode {
  Marks<T> free;
  /// The free nodes, and the rim around them.
  Marks<T> all;

  FECONV_HD void add_rim(Index node) const {
    for (int k = 0; k < 8 && free(node); ++k) {
      const Index3 voxel = model.nodes.voxel_at(point(node), k);
      if (model.material(voxel).phase != 0) all.add_corners(model, voxel);
    }
  }

  /// Whether the voxel is in the subdomain.
  FECONV_HD bool operator()(Index voxel) const {
    if (!all(voxel) || model.material(point(voxel)).phase == 0) return false;
    for (int k = 0; k < 8; ++k) {
      if (free(corner(voxel, k))) return true;
    }
    return false;
  }
};

/// The numbers below `count` that pass the test, ascending.
template <class Test>
Buffer<Index> list_passing(Device& device, Index count, const Test test) {
  constexpr Index chunk = 256;
  const Index chunks = divide_up(count, chunk);
  Buffer<Index> start_buffer(device, chunks + 1);
  Index* starts = start_buffer.data();
  for_each(device, chunks, [=] FECONV_HD(Index k) {
    Index passed = 0;
    for (Index i = k * chunk; i < std::min(count, (k + 1) * chunk); ++i) passed += test(i) ? 1 : 0;
    starts[k] = passed;
  });
  Buffer<Index> list_buffer(device, counts_to_starts(device, start_buffer));
  Index* list = list_buffer.data();
  for_each(device, chunks, [=] FECONV_HD(Index k) {
    for (Index i = k * chunk, entry = starts[k]; entry < starts[k + 1]; ++i) {
      if (test(i)) list[entry++] = i;
    }
  });
  return list_buffer;
}

/// Both ranks have marked the same nodes of their interface, and list them in the same order.
Interface subdomain_interface(const Interface& of_image, const std::vector<Index>& nodes) {
  const auto side = [&](int k) {
    const NodeRange shared = of_image.nodes_on(k);
    return InterfaceSide::dense(std::ranges::lower_bound(nodes, shared.end) -
                                std::ranges::lower_bound(nodes, shared.begin));
  };
  return of_image.for_mesh(std::ssize(nodes), {side(0), side(1)});
}

template <class T>
SubdomainMesh mesh_marked(const DeviceModel& on_device, const SubdomainMarks<T> marks) {
  Device& device = on_device.device();
  const std::vector<Index> node_list = list_passing(device, marks.model.nodes.count(), marks.all).download();
  Buffer<Index> voxel_list = list_passing(device, marks.model.nodes.count(), marks);
  const Index count = voxel_list.size();
  const Index node_count = std::ssize(node_list);
  SubdomainMesh mesh{{device, node_list},
                     {device, node_count},
                     std::move(voxel_list),
                     {device, 8 * count},
                     subdomain_interface(on_device.interface(), node_list)};
  const Index* nodes = mesh.nodes.items();
  InverseDiagonal* diagonal = mesh.diagonal.data();
  for_each(device, node_count, [=] FECONV_HD(Index k) {
    diagonal[k] = marks.free(nodes[k]) ? marks.model.diagonal[nodes[k]] : InverseDiagonal{};
  });
  const Index* voxels = mesh.voxels.data();
  std::int32_t* node_of_corner = mesh.node_of_corner.data();
  for_each(device, count, [=] FECONV_HD(Index k) {
    for (int corner = 0; corner < 8; ++corner) {
      const Index node = count_below(nodes, node_count, marks.corner(voxels[k], corner));
      node_of_corner[corner * count + k] = static_cast<std::int32_t>(node);
    }
  });
  return mesh;
}

}  // namespace

template <class T>
std::optional<SubdomainMesh> find_subdomain(Reduction& reduction, const DeviceModel& model,
                                            ConstVector<T, dofs> errors, Scratch& scratch) {
  Device& device = model.device();
  const VoxelsByNode voxels{model.view()};
  const Index count = model.view().nodes.count();
  // One vector holds the turning and the two kinds of mark, as its components.
  const LeasedVector<T, 3> notes(scratch, errors.stride);
  T* turning = notes.data;
  const SubdomainMarks<T> marks{voxels, {turning + notes.stride}, {turning + 2 * notes.stride}};
  notes.zero(device);

  for_each(device, count, FindTurning<T>{voxels, errors, turning});
  const std::optional<T> least = least_turning(reduction, model, turning);
  if (!least) return {};
  const T threshold = *least;
  for_each(device, count, [=] FECONV_HD(Index voxel) {
    if (turning[voxel] > threshold) marks.free.add_corners(marks.model, marks.point(voxel));
  });
  model.interface().accumulate(notes);
  for_each(device, count, [=] FECONV_HD(Index node) { marks.add_rim(node); });
  model.interface().accumulate(notes);
  return mesh_marked(model, marks);
}

template std::optional<SubdomainMesh> find_subdomain<float>(Reduction&, const DeviceModel&,
                                                            ConstVector<float, dofs>, Scratch&);
template std::optional<SubdomainMesh> find_subdomain<double>(Reduction&, const DeviceModel&,
                                                             ConstVector<double, dofs>, Scratch&);

}  // namespace feconv
