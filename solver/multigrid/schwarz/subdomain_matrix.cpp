#include "solver/multigrid/schwarz/subdomain_matrix.hpp"

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// Applies each voxel's element matrix.
template <class Element, class T>
struct CornerForces {
  VoxelMaterials<T> materials;
  const Index* voxels;
  const std::int32_t* node_of_corner;
  Index voxel_count;
  NodalVector<const T, dofs> x;
  /// Its "nodes" are the corners, as [corner][voxel].
  NodalVector<T, dofs> forces;

  FECONV_HD void operator()(int system, Index voxel) const {
    Corners<T> values{};
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner)
      values[corner] = x.system(system).at(node_of_corner[corner * voxel_count + voxel]);
    const Index offset = voxels[voxel];
    const auto constants =
        scaled_constants<Element>(materials.table, materials.phase(offset), materials.modulus(offset));
    values = corners_of(Element::forces(modes_of(values), constants, materials.factors));
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner)
      forces.system(system).store(corner * voxel_count + voxel, values[corner]);
  }
};

/// Assembles a node's force from its voxels' corners. Those on the interface are found first, and
/// accumulated.
template <class T>
struct NodeForces {
  CopyLists corners;
  NodalVector<const T, dofs> forces;
  NodeRange interior;
  /// The lower side's nodes, and then the upper's.
  NodalVector<T, dofs> on_interface;

  [[nodiscard]] FECONV_INLINE NodeValues<T> on_rank(int system, Index node) const {
    NodeValues<T> sum{};
    const Index first = corners.starts[node];
    const Index count = corners.starts[node + 1] - first;
    // A loop of fixed length has all its loads in flight at once.
    FECONV_UNROLL
    for (int k = 0; k < 8; ++k) {
      const Index corner = k < count ? corners.copies[first + k] : 0;
      FECONV_UNROLL
      for (int c = 0; c < dofs; ++c) sum[c] += k < count ? forces.system(system)(c, corner) : T{0};
    }
    return sum;
  }
  [[nodiscard]] FECONV_INLINE NodeValues<T> on_all_ranks(int system, Index node) const {
    if (node >= interior.begin && node < interior.end) return on_rank(system, node);
    return on_interface.at(node < interior.begin ? node : node - interior.count());
  }
};

template <class T>
struct SumOnInterface : NodeForces<T> {
  FECONV_HD void operator()(Index k) const {
    this->on_interface.store(k, this->on_rank(0, k < this->interior.begin ? k : k + this->interior.count()));
  }
};

template <PassKind kind, class T>
struct FinishSubdomainPass : NodeForces<T> {
  Pass<T, dofs> pass;

  FECONV_HD void operator()(int system, Index node) const {
    finish_node<kind>(pass, system, node, this->on_all_ranks(system, node));
  }
};

template <class T>
class SubdomainMatrix final : public LinearOperator<T, dofs> {
 public:
  SubdomainMatrix(const DeviceModel& model, const SubdomainMesh& mesh, Scratch& scratch)
      : device_(model.device()),
        materials_(model.materials<T>()),
        mesh_(mesh),
        corners_(device_, mesh.node_of_corner, mesh.nodes.size()),
        scratch_(scratch),
        on_interface_(device_, mesh.nodes.size() - mesh.interface.interior().count()) {}

  void apply(const Pass<T, dofs>& pass) const override {
    assert(pass.sums == nullptr);
    const int systems = pass.x.systems;
    const Index voxels = mesh_.voxels.size();
    const LeasedVector<T, dofs> forces(scratch_, 8 * voxels, systems);
    with_fastest_element<dofs>(materials_.element, [&]<class Element>(Element) {
      for_each_in_batch<Simd::no>(
          device_, systems, voxels,
          CornerForces<Element, T>{materials_, mesh_.voxels.data(), mesh_.node_of_corner.data(), voxels,
                                   pass.x, forces});
    });
    const NodeForces<T> sums{corners_.lists(), forces, mesh_.interface.interior(), on_interface_};
    for_each(device_, on_interface_.stride, SumOnInterface<T>{sums});
    const Index lower = sums.interior.begin;
    const Sides<Columns<T>> sides{on_interface_.columns({0, lower}), on_interface_.columns({lower})};
    mesh_.interface.start_accumulating(sides);
    mesh_.interface.finish_accumulating(sides);
    with_kind(pass.kind, [&](auto kind) {
      for_each_in_batch<Simd::no>(device_, systems, mesh_.nodes.size(),
                                  FinishSubdomainPass<decltype(kind)::value, T>{sums, pass});
    });
  }

 private:
  Device& device_;
  VoxelMaterials<T> materials_;
  const SubdomainMesh& mesh_;
  GatherScatter corners_;
  Scratch& scratch_;
  OwnedVector<T, dofs> on_interface_;
};

}  // namespace

template <class T>
std::unique_ptr<LinearOperator<T, dofs>> subdomain_matrix(const DeviceModel& model, const SubdomainMesh& mesh,
                                                          Scratch& scratch) {
  return std::make_unique<SubdomainMatrix<T>>(model, mesh, scratch);
}

template std::unique_ptr<LinearOperator<float, dofs>> subdomain_matrix(const DeviceModel&,
                                                                       const SubdomainMesh&, Scratch&);
template std::unique_ptr<LinearOperator<double, dofs>> subdomain_matrix(const DeviceModel&,
                                                                        const SubdomainMesh&, Scratch&);

}  // namespace feconv
