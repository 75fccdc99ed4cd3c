#include "solver/multigrid/patch.hpp"

#include "kernels/for_each.hpp"
#include "kernels/trace.hpp"
#include "solver/multigrid/patch_mesh.hpp"
#include "solver/multigrid/smoother.hpp"

namespace feconv {
namespace {

/// A grain of a thousand nodes on a neck of one voxel is some 10^5 times softer than the patch's stiffest
/// mode.
constexpr Chebyshev patch_polynomial{.degree = 256, .reach = 8e4};

template <Law law, class T>
struct PatchForces {
  VoxelMaterials<T> materials;
  const Index* voxels;
  const std::int32_t* node_of_corner;
  Index voxel_count;
  Index node_count;
  const T* x;
  /// [system][component][corner][voxel].
  T* forces;

  FECONV_HD void operator()(int system, Index voxel) const {
    Corners<T> values{};
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const T* at = x + Index{3} * system * node_count + node_of_corner[corner * voxel_count + voxel];
      values[corner] = {at[0], at[node_count], at[2 * node_count]};
    }
    const Index offset = voxels[voxel];
    const auto constants =
        scaled_constants<law>(materials.table, materials.phase(offset), materials.modulus(offset));
    values = corners_of(modal_forces<law>(modes_of(values), constants, materials.inverse_spacing));
    FECONV_UNROLL
    for (int k = 0; k < 24; ++k) forces[(24 * system + k) * voxel_count + voxel] = values[k % 8][k / 8];
  }
};

/// A node's sum of its voxels' forces. Those of the seams' nodes are found first and joined.
template <class T>
struct NodeForces {
  CopyLists corners;
  Index corner_count;
  const T* forces;
  NodeRange interior;
  /// The lower seam's nodes, and then the upper's.
  Columns<T> seams;

  [[nodiscard]] FECONV_INLINE Triple<T> on_rank(int system, Index node) const {
    Triple<T> sum{};
    for (Index k = corners.starts[node]; k < corners.starts[node + 1]; ++k) {
      const T* at = forces + Index{3} * system * corner_count + corners.copies[k];
      FECONV_UNROLL
      for (int c = 0; c < 3; ++c) sum[c] += at[c * corner_count];
    }
    return sum;
  }
  [[nodiscard]] FECONV_INLINE Triple<T> joined(int system, Index node) const {
    if (node >= interior.begin && node < interior.end) return on_rank(system, node);
    const Index k = node < interior.begin ? node : node - interior.count();
    return {seams[{k, 0}], seams[{k, 1}], seams[{k, 2}]};
  }
};

template <class T>
struct SumOnSeams : NodeForces<T> {
  FECONV_HD void operator()(Index k) const {
    const Triple<T> sum = this->on_rank(0, k < this->interior.begin ? k : k + this->interior.count());
    for (int c = 0; c < 3; ++c) this->seams[{k, c}] = sum[c];
  }
};

template <PassKind kind, class T>
struct FinishPatchPass : NodeForces<T> {
  Pass<T> pass;
  Index node_count;

  FECONV_HD void operator()(int system, Index node) const {
    finish_node<kind>(pass, node_count, system, node, this->joined(system, node));
  }
};

/// K on the patch of all ranks, voxel by voxel. A pass covers all its rows, and takes no sums.
template <class T>
class PatchMatrix final : public LinearOperator<T> {
 public:
  PatchMatrix(const DeviceModel& model, const PatchMesh& mesh, int systems)
      : device_(model.device()),
        materials_(model.materials<T>()),
        mesh_(mesh),
        corners_(device_, mesh.node_of_corner, mesh.nodes.size()),
        forces_(device_, 3 * corners_.copy_count() * systems),
        seam_forces_(device_, 3 * (mesh.nodes.size() - mesh.seams.interior().count())) {}

  void apply(const Pass<T>& pass) const override {
    assert(pass.sums == nullptr);
    if (materials_.law == Law::isotropic_cube) find_forces<Law::isotropic_cube>(pass);
    if (materials_.law == Law::isotropic_box) find_forces<Law::isotropic_box>(pass);
    if (materials_.law == Law::anisotropic) find_forces<Law::anisotropic>(pass);
    const NodeForces<T> sums{corners_.lists(), corners_.copy_count(), forces_.data(), mesh_.seams.interior(),
                             Columns<T>::dense(seam_forces_.data(), {seam_forces_.size() / 3, 3})};
    join_seams(sums);
    with_kind(pass.kind, [&](auto kind) {
      const Index nodes = mesh_.nodes.size();
      for_each_in_batch<Vectors::no>(device_, pass.systems, nodes,
                                     FinishPatchPass<decltype(kind)::value, T>{sums, pass, nodes});
    });
  }

 private:
  template <Law law>
  void find_forces(const Pass<T>& pass) const {
    for_each_in_batch<Vectors::no>(
        device_, pass.systems, mesh_.voxels.size(),
        PatchForces<law, T>{materials_, mesh_.voxels.data(), mesh_.node_of_corner.data(), mesh_.voxels.size(),
                            mesh_.nodes.size(), pass.x, forces_.data()});
  }

  void join_seams(const NodeForces<T>& sums) const {
    const Columns<T>& both = sums.seams;
    for_each(device_, both.extents[0], SumOnSeams<T>{sums});
    const Index lower = sums.interior.begin;
    const Sides<Columns<T>> sides{{{both.data, {lower, 3}, both.strides},
                                   {both.data + lower, {both.extents[0] - lower, 3}, both.strides}}};
    mesh_.seams.start_join(sides);
    mesh_.seams.finish_join(sides);
  }

  Device& device_;
  VoxelMaterials<T> materials_;
  const PatchMesh& mesh_;
  GatherScatter corners_;
  Buffer<T> forces_;
  Buffer<T> seam_forces_;
};

template <class T>
class Patch {
 public:
  Patch(Reduction& reduction, const DeviceModel& model, PatchMesh mesh, int systems)
      : mesh_(std::move(mesh)),
        field_stride_(model.view().nodes.stride),
        shape_{&model.device(), systems, mesh_.nodes.size(), mesh_.diagonal.data(), &mesh_.seams},
        matrix_(model, mesh_, systems),
        smoother_(reduction, matrix_, shape_, patch_polynomial),
        vectors_(model.device(), 3 * shape_.size()) {}

  /// Adds to z, inside the rim, nearly what it lacks to solve K z = r there.
  void correct(const T* r, T* z) const {
    T* residual = vectors_.data();
    T* correction = residual + shape_.size();
    T* scratch = correction + shape_.size();
    mesh_.nodes.pack(batch(r, field_stride_), batch(residual, shape_.stride));
    mesh_.nodes.pack(batch<const T>(z, field_stride_), batch(scratch, shape_.stride));
    matrix_.apply({.kind = PassKind::residual,
                   .systems = shape_.systems,
                   .x = scratch,
                   .rhs = residual,
                   .out = residual,
                   .diagonal = shape_.diagonal});
    smoother_.before(residual, correction, scratch);
    mesh_.nodes.unpack(Combine::add, batch<const T>(correction, shape_.stride), batch(z, field_stride_));
  }

 private:
  template <class Value>
  [[nodiscard]] Columns<Value> batch(Value* values, Index stride) const {
    return Columns<Value>::dense(values, {stride, 3 * shape_.systems});
  }

  PatchMesh mesh_;
  Index field_stride_;
  VectorShape shape_;
  PatchMatrix<T> matrix_;
  Smoother<T> smoother_;
  Buffer<T> vectors_;
};

template <class T>
class PatchedCycle final : public Preconditioner<T> {
 public:
  PatchedCycle(std::unique_ptr<Preconditioner<T>> cycle, Reduction& reduction, const DeviceModel& model,
               int systems)
      : cycle_(std::move(cycle)), reduction_(reduction), model_(model), systems_(systems) {}

  void apply(const T* r, T* z, T* scratch) override {
    cycle_->apply(r, z, scratch);
    if (patch_) patch_->correct(r, z);
  }

  bool adapt(const T* error, T* scratch) override {
    if (patch_) return false;
    const Trace trace("patch");
    std::optional<PatchMesh> mesh = find_patch(reduction_, model_, error, scratch);
    if (!mesh) return false;
    // One rank may have far more than its share of the patch, and the cycle can do without.
    const double bytes = patch_voxel_bytes(systems_, sizeof(T)) * static_cast<double>(mesh->voxels.size());
    if (!model_.ranks().all(bytes <= static_cast<double>(model_.device().available_bytes()))) return false;
    patch_.emplace(reduction_, model_, std::move(*mesh), systems_);
    return true;
  }

 private:
  std::unique_ptr<Preconditioner<T>> cycle_;
  Reduction& reduction_;
  const DeviceModel& model_;
  int systems_;
  std::optional<Patch<T>> patch_;
};

}  // namespace

template <class T>
std::unique_ptr<Preconditioner<T>> with_patch(std::unique_ptr<Preconditioner<T>> cycle, Reduction& reduction,
                                              const DeviceModel& model, int systems) {
  return std::make_unique<PatchedCycle<T>>(std::move(cycle), reduction, model, systems);
}

template std::unique_ptr<Preconditioner<float>> with_patch(std::unique_ptr<Preconditioner<float>>, Reduction&,
                                                           const DeviceModel&, int);
template std::unique_ptr<Preconditioner<double>> with_patch(std::unique_ptr<Preconditioner<double>>,
                                                            Reduction&, const DeviceModel&, int);

}  // namespace feconv
