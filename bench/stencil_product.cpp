#include "bench/work.hpp"
#include "kernels/stencil/factored.hpp"
#include "kernels/stencil/pattern.hpp"
#include "solver/discretization/device_model.hpp"

namespace feconv::bench {
namespace {

template <class T, int n>
OwnedVector<T, n> trial_fields(Device& device, const NodeMap& nodes, int systems) {
  OwnedVector<T, n> fields(device, nodes.stride(), systems);
  std::vector<T> values(nodes.stride());
  const ContiguousIndex<3> points(nodes.size());
  for (int c = 0; c < n; ++c) {
#pragma omp parallel for
    for (Index node = 0; node < points.count(); ++node) {
      if (nodes.stores(points(node)))
        values[nodes.offset(points(node))] = static_cast<T>(trial_value(node, c));
    }
    for (int system = 0; system < systems; ++system) {
      device.copy(fields.system(system).data + c * fields.stride, values.data(), values.size() * sizeof(T));
    }
  }
  return fields;
}

template <class T, int n>
class StencilProduct {
 public:
  StencilProduct(Device& device, std::span<const Model> images, int cases, OperatorForm form)
      : systems_(static_cast<int>(images.size()) * cases),
        model_(images.front()),
        on_device_(device, model_, supports_),
        host_nodes_(images.size() > 1 ? NodeMap(GridMap::padded(model_.nodes())) : on_device_.host_nodes()),
        reduction_(device, systems_),
        x_(trial_fields<T, n>(device, host_nodes_, systems_)),
        out_(device, x_.stride, systems_) {
    const int count = systems_ / cases;
    if (count > 1) batch_phases_ = Buffer<std::uint8_t>(device, joined_phases(images));
    if (form == OperatorForm::pattern) {
      stencil_ =
          std::make_unique<PatternStencil<T, n>>(reduction_, nodes(), materials<double>(), 1, count, cases);
    } else {
      stencil_ = std::make_unique<FactoredStencil<T, n>>(reduction_, nodes(), materials<T>(), count, cases);
    }
  }

  void apply() const { stencil_->apply({.x = x_, .out = out_}); }

  /// Of the last system, in the model's units.
  [[nodiscard]] std::vector<double> forces() const {
    std::vector<T> stored(out_.length());
    on_device_.device().copy(stored.data(), out_.system(systems_ - 1).data, stored.size() * sizeof(T));
    const NodalVector<T, n> last{stored.data(), out_.stride};
    const ContiguousIndex<3> points(host_nodes_.size());
    std::vector<double> values(n * points.count());
    for (Index k = 0; k < std::ssize(values); ++k) {
      values[k] =
          on_device_.view().force_unit * last(static_cast<int>(k % n), host_nodes_.offset(points(k / n)));
    }
    return values;
  }

 private:
  static std::vector<std::uint8_t> joined_phases(std::span<const Model> images) {
    std::vector<std::uint8_t> joined;
    for (const Model& image : images) {
      const auto& phases = std::get<0>(image.phase_of_voxel);
      joined.insert(joined.end(), phases.begin(), phases.end());
    }
    return joined;
  }

  [[nodiscard]] const NodeMap& nodes() const {
    return batch_phases_.size() > 0 ? host_nodes_ : on_device_.view().nodes;
  }

  template <class Scalar>
  [[nodiscard]] VoxelMaterials<Scalar> materials() const {
    VoxelMaterials<Scalar> batch = on_device_.materials<Scalar>();
    if (batch_phases_.size() == 0) return batch;
    batch.voxels = GridMap::dense(model_.size);
    batch.phases = batch_phases_.data();
    return batch;
  }

  int systems_;
  Model model_;
  Supports supports_;
  DeviceModel on_device_;
  /// The images of a batch share a map, which stores every node.
  NodeMap host_nodes_;
  Reduction reduction_;
  OwnedVector<T, n> x_;
  OwnedVector<T, n> out_;
  Buffer<std::uint8_t> batch_phases_;
  std::unique_ptr<LinearOperator<T, n>> stencil_;
};

}  // namespace

template <class T>
Work stencil_product(Device& device, std::span<const Model> images, int cases, OperatorForm form) {
  return with_components(images.front().physics, [&]<int n>() -> Work {
    const auto state = std::make_shared<StencilProduct<T, n>>(device, images, cases, form);
    return {[state] { state->apply(); }, std::ssize(images) * cases * product(images.front().nodes()),
            [state] { return state->forces(); }};
  });
}

template <class T>
Work field_copy(Device& device, Index nodes, int components) {
  const auto from = std::make_shared<Buffer<T>>(Buffer<T>::zeros(device, components * nodes));
  const auto to = std::make_shared<Buffer<T>>(Buffer<T>::zeros(device, components * nodes));
  return {[&device, from, to] { device.copy(to->data(), from->data(), from->size() * sizeof(T)); }, nodes};
}

template Work stencil_product<float>(Device&, std::span<const Model>, int, OperatorForm);
template Work stencil_product<double>(Device&, std::span<const Model>, int, OperatorForm);
template Work field_copy<float>(Device&, Index, int);
template Work field_copy<double>(Device&, Index, int);

}  // namespace feconv::bench
