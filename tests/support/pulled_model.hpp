// A model that is solved on any number of ranks, and checked against K as Eigen assembles it.
#pragma once

#include <limits>

#include "solver/discretization/stored_nodes.hpp"
#include "solver/drivers/equilibrium.hpp"
#include "solver/reference/assembly.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random_models.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv::fixtures {

inline Model slab_of_model(Model model, const Communicator& ranks) {
  model.ranks = ranks;
  const Index area = model.size[0] * model.size[1];
  const auto cut = [&](auto& values) {
    if (!values.empty())
      values = {values.begin() + area * model.slab().begin, values.begin() + area * model.slab().end};
  };
  std::visit(cut, model.phase_of_voxel);
  cut(model.modulus_of_voxel);
  return model;
}

enum class Pulled { one_in_fifty, first_face };

/// Some nodes are pulled to random positions.
struct PulledModel {
  using VectorXd = Eigen::VectorXd;

  explicit PulledModel(Model whole, Pulled which = Pulled::one_in_fifty)
      : model(std::move(whole)),
        matrix(assemble_stiffness(model)),
        pulls(random_vector(matrix.rows(), 3)),
        held(VectorXd::Zero(matrix.rows())) {
    for (Index node = 0; node < matrix.rows() / 3; ++node) {
      const bool chosen = which == Pulled::first_face ? node % model.nodes()[0] == 0 : pulls[3 * node] > 0.96;
      if (chosen && matrix.row(3 * node).nonZeros() > 0) held.segment<3>(3 * node).setOnes();
    }
    pulls = pulls.cwiseProduct(held);
  }

  struct Answer {
    VectorXd displacement;
    VectorXd reactions;
    int iterations = 0;
  };

  [[nodiscard]] Answer solve(Backend backend, int count, const SolverOptions& options,
                             const GpuCopy& gpu_copy = {}) const {
    Answer answer{VectorXd::Zero(matrix.rows()), VectorXd::Zero(matrix.rows())};
    on_ranks(
        count,
        [&](const Communicator& ranks) {
          const auto device = backend == Backend::cuda ? Device::cuda() : Device::cpu();
          if (crowded && ranks.first()) device->share_among(std::numeric_limits<int>::max());
          solve_slab(*device, slab_of_model(model, ranks), options, answer);
        },
        gpu_copy);
    return answer;
  }

  void solve_slab(Device& device, const Model& slab, const SolverOptions& options, Answer& answer) const {
    const Index3 nodes = model.nodes();
    const Index area = nodes[0] * nodes[1];
    Supports supports;
    Load load;
    for (Index node = 0; node < product(nodes); ++node) {
      if (held[3 * node] == 0 || wrap(node / area - slab.slab().begin, nodes[2]) >= slab.slab_nodes()[2])
        continue;
      supports.nodes.push_back(node);
      supports.held.push_back(7);
      load.displacements.push_back({pulls[3 * node], pulls[3 * node + 1], pulls[3 * node + 2]});
    }
    std::vector<double> guess;
    if (start.size() > 0) {
      VectorXd on_slab(3 * product(slab.slab_nodes()));
      for (Index k = 0; k < on_slab.size(); ++k)
        on_slab[k] = start[(3 * area * slab.slab().begin + k) % start.size()];
      const auto saved =
          to_device<double>(device, StoredNodes(device, slab, supports.nodes).on_host(), on_slab);
      guess.resize(saved.size());
      device.copy(guess.data(), saved.data, guess.size() * sizeof(double));
    }
    const auto take = [&](std::size_t, const Convergence& convergence, Solution& solution) {
      EXPECT_TRUE(convergence.converged) << convergence.reason;
      if (slab.ranks.first()) answer.iterations = convergence.iterations;
      const std::vector<double> unknowns = solution.unknowns();
      for (Index k = 0; k < std::ssize(unknowns); ++k) {
        const Index at = 3 * area * slab.slab().begin + k;
        if (at < matrix.rows() && slab.owns_plane(at / (3 * area))) answer.displacement[at] = unknowns[k];
      }
      const std::vector<Vector3> forces = solution.reactions();
      for (std::size_t k = 0; k < forces.size(); ++k) {
        if (forces[k] == Vector3{}) continue;
        answer.reactions.segment<3>(3 * supports.nodes[k]) += Eigen::Vector3d(forces[k].data());
      }
    };
    Equilibrium(device, slab, supports, {}, options, 1).solve({&load, 1}, {}, take, guess);
  }

  void expect_in_equilibrium(const Answer& answer, double tolerance) const {
    EXPECT_EQ(answer.displacement.cwiseProduct(held), pulls);
    EXPECT_LT((matrix * answer.displacement - answer.reactions).norm(), tolerance * (matrix * pulls).norm());
  }

  Model model;
  StiffnessMatrix matrix;
  VectorXd pulls;
  VectorXd held;
  /// Where the iterations begin, unless it is empty.
  VectorXd start;
  /// Whether the first rank finds no memory to spare.
  bool crowded = false;
};

}  // namespace feconv::fixtures
