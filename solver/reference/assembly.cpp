#include "solver/reference/assembly.hpp"

#include <algorithm>
#include <functional>
#include <memory>

namespace feconv {
namespace {

struct SolidElement {
  std::array<Index, 8> nodes{};
  const Phase* phase = nullptr;
  double modulus = 1;
};

void for_each_element(const Model& model, const std::function<void(const SolidElement&)>& use) {
  std::vector<bool> solid(model.phases.size());
  std::transform(model.phases.begin(), model.phases.end(), solid.begin(), std::mem_fn(&Phase::is_solid));
  for (Index voxel = 0; voxel < product(model.size); ++voxel) {
    const Phase& phase = voxel_phase(model, voxel);
    if (!solid[&phase - model.phases.data()]) continue;
    use({voxel_nodes(model, voxel), &phase,
         model.modulus_of_voxel.empty() ? 1.0 : model.modulus_of_voxel[voxel]});
  }
}

/// A direct-mapped cache of what `make` finds from a phase's element. It is large enough for the phases of a
/// segmented image.
template <class Value>
class PhaseCache {
 public:
  PhaseCache(const Model& model, Value (*make)(const GaussElement&))
      : model_(model), make_(make), slots_(64) {}

  const Value& of(const SolidElement& element) {
    auto& [phase, value] = slots_[(element.phase - model_.phases.data()) % slots_.size()];
    if (phase != element.phase) {
      phase = element.phase;
      value = std::make_unique<Value>(
          make_({phase->stiffness, model_.spacing, model_.formulation, model_.components()}));
    }
    return *value;
  }

 private:
  const Model& model_;
  Value (*make_)(const GaussElement&);
  std::vector<std::pair<const Phase*, std::unique_ptr<Value>>> slots_;
};

PhaseCache<GaussElement> gauss_elements(const Model& model) {
  return {model, [](const GaussElement& element) { return element; }};
}

}  // namespace

ElementVector corner_displacements(const std::array<Index, 8>& nodes, const Eigen::VectorXd& unknowns,
                                   int n) {
  ElementVector displacements = ElementVector::Zero();
  for (int k = 0; k < 8 * n; ++k)
    displacements[k] = unknowns[n * nodes[k / n] + k % n] - unknowns[n * nodes[0] + k % n];
  return displacements;
}

StiffnessMatrix block_pattern(const NodeGraph& graph, int n) {
  StiffnessMatrix matrix(n * graph.rows(), n * graph.rows());
  matrix.reserve(Index{n} * n * graph.nonZeros());
  for (Index row = 0; row < matrix.rows(); ++row) {
    matrix.startVec(row);
    for (NodeGraph::InnerIterator neighbour(graph, row / n); neighbour; ++neighbour) {
      for (int j = 0; j < n; ++j) matrix.insertBack(row, n * neighbour.row() + j) = 0;
    }
  }
  matrix.finalize();
  return matrix;
}

void add_element(const std::array<Index, 8>& nodes, double factor, const ElementMatrix& unit, int n,
                 StiffnessMatrix& matrix) {
  const int* const starts = matrix.outerIndexPtr();
  for (int a = 0; a < 8; ++a) {
    const Index row = n * nodes[a];
    const int* const columns = matrix.innerIndexPtr() + starts[row];
    const int length = starts[row + 1] - starts[row];
    for (int b = 0; b < 8; ++b) {
      const Index offset = std::lower_bound(columns, columns + length, n * nodes[b]) - columns;
      for (int i = 0; i < n; ++i) {
        double* const entries = matrix.valuePtr() + starts[row + i] + offset;
        for (int j = 0; j < n; ++j) entries[j] += factor * unit(n * a + i, n * b + j);
      }
    }
  }
}

std::array<Index, 8> voxel_nodes(const Model& model, Index voxel) {
  const Index3 size = model.size;
  const Index3 nodes = model.nodes();
  const Index3 first{voxel % size[0], voxel / size[0] % size[1], voxel / (size[0] * size[1])};
  std::array<Index, 8> numbers{};
  for (int corner = 0; corner < 8; ++corner) {
    Index3 at{};
    for (int axis = 0; axis < 3; ++axis) at[axis] = (first[axis] + ((corner >> axis) & 1)) % nodes[axis];
    numbers[corner] = flat_index(at, nodes);
  }
  return numbers;
}

const Phase& voxel_phase(const Model& model, Index voxel) {
  const auto number = [voxel](const auto& phases) -> std::size_t { return phases[voxel]; };
  return model.phases[std::visit(number, model.phase_of_voxel)];
}

NodeGraph node_graph(const Model& model) {
  const Index nodes = product(model.nodes());
  std::vector<int> most_neighbours(nodes);
  for_each_element(model, [&](const SolidElement& element) {
    for (const Index node : element.nodes) most_neighbours[node] = std::min(most_neighbours[node] + 8, 27);
  });
  NodeGraph graph(nodes, nodes);
  graph.reserve(most_neighbours);
  for_each_element(model, [&](const SolidElement& element) {
    for (const Index node : element.nodes) {
      for (const Index neighbour : element.nodes) graph.coeffRef(neighbour, node) = 1;
    }
  });
  graph.makeCompressed();
  return graph;
}

StiffnessMatrix assemble_stiffness(const Model& model) {
  StiffnessMatrix matrix = block_pattern(node_graph(model), model.components());
  PhaseCache<ElementMatrix> matrices(model, [](const GaussElement& element) { return element.matrix(); });
  for_each_element(model, [&](const SolidElement& element) {
    add_element(element.nodes, element.modulus, matrices.of(element), model.components(), matrix);
  });
  return matrix;
}

Eigen::VectorXd assemble_forces(const Model& model, const Load& load) {
  return unbalanced_forces(model, load, Eigen::VectorXd::Zero(model.components() * product(model.nodes())));
}

Eigen::VectorXd unbalanced_forces(const Model& model, const Load& load, const Eigen::VectorXd& unknowns) {
  PhaseCache<GaussElement> elements = gauss_elements(model);
  const int n = model.components();
  const double corner_volume = model.spacing[0] * model.spacing[1] * model.spacing[2] / 8;
  Eigen::VectorXd forces = Eigen::VectorXd::Zero(unknowns.size());
  for_each_element(model, [&](const SolidElement& element) {
    const Phase& phase = *element.phase;
    Vector6 uniform{};
    for (int i = 0; i < 6; ++i) uniform[i] = load.strain[i] - load.temperature_change * phase.expansion[i];
    const ElementVector held = elements.of(element).forces(
        corner_displacements(element.nodes, unknowns, model.components()), uniform);
    for (int i = 0; i < n; ++i) {
      const double body =
          corner_volume * (phase.share * load.body_force[i] + phase.density * load.gravity[i]);
      for (int corner = 0; corner < 8; ++corner) {
        forces[n * element.nodes[corner] + i] += body - element.modulus * held[n * corner + i];
      }
    }
  });
  for (std::size_t entry = 0; entry < load.loaded_nodes.size(); ++entry) {
    for (int i = 0; i < n; ++i) forces[n * load.loaded_nodes[entry] + i] += load.forces[entry][i];
  }
  return forces;
}

Eigen::VectorXd stiffness_scales(const Model& model) {
  const Vector3& h = model.spacing;
  const int n = model.components();
  Eigen::VectorXd scales = Eigen::VectorXd::Zero(n * product(model.nodes()));
  for_each_element(model, [&](const SolidElement& element) {
    for (int i = 0; i < n; ++i) {
      double sum = 0;
      for (int j = 0; j < 3; ++j)
        sum += element.phase->stiffness[strain_index(n, i, j)][strain_index(n, i, j)] / (h[j] * h[j]);
      for (const Index node : element.nodes)
        scales[n * node + i] += element.modulus * sum * h[0] * h[1] * h[2] / 9;
    }
  });
  return scales;
}

double twice_thermal_energy(const Model& model, double temperature_change) {
  if (temperature_change == 0) return 0;
  PhaseCache<GaussElement> elements = gauss_elements(model);
  double sum = 0;
  for_each_element(model, [&](const SolidElement& element) {
    sum +=
        element.modulus * elements.of(element).twice_energy(ElementVector::Zero(), element.phase->expansion);
  });
  return sum * temperature_change * temperature_change;
}

double twice_strain_energy(const Model& model, const Vector6& strain, const Eigen::VectorXd& unknowns) {
  PhaseCache<GaussElement> elements = gauss_elements(model);
  double sum = 0;
  for_each_element(model, [&](const SolidElement& element) {
    sum += element.modulus * elements.of(element).twice_energy(
                                 corner_displacements(element.nodes, unknowns, model.components()), strain);
  });
  return sum;
}

}  // namespace feconv
