#include "solver/analyses/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/runtime/host_memory.hpp"
#include "meshes/voxels/arrays.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/discretization/stored_nodes.hpp"
#include "solver/drivers/plastic_equilibrium.hpp"
#include "solver/reference/eigen_check.hpp"

namespace feconv::analyses {
namespace {

/// For a piece that is free to move: its rigid motions, and the lists of nodes that they are projected off.
constexpr std::size_t host_bytes_a_piece = 1500;
constexpr std::size_t device_bytes_a_piece = 300;

template <class Value, class Allocator>
std::size_t bytes_in(const std::vector<Value, Allocator>& values) {
  return values.size() * sizeof(Value);
}

std::size_t input_bytes(const Image& image, const Model& model) {
  const auto size_of = [](const auto& values) { return bytes_in(values); };
  return bytes_in_each_voxel(image) * product(image.size) + bytes_in(image.cuts) + bytes_in(model.laminates) +
         std::visit(size_of, model.phase_of_voxel) + bytes_in(model.modulus_of_voxel) +
         bytes_in(model.plastic.parameters_of_voxel) + bytes_in(model.phases) + bytes_in(model.pores.runs) +
         bytes_in(model.pores.walls);
}

/// Over so many nodes and voxels.
std::size_t field_bytes(const Problem& problem, Index displaced_nodes, Index nodes, Index voxels) {
  Index values = 0;
  for (const FieldKind& kind : field_kinds) {
    const Index nodes_of_field = kind.chosen == &FieldChoice::reaction ? nodes : displaced_nodes;
    if (problem.fields.*kind.chosen) values += kind.components * (kind.nodal ? nodes_of_field : voxels);
  }
  const std::size_t each =
      problem.solver.precision == Precision::double_precision ? sizeof(double) : sizeof(float);
  return values * each;
}

/// Load steps begin once the elastic solves have given their memory back.
std::size_t solver_bytes_on(Backend backend, const Specimen& specimen, const Problem& problem,
                            const Workload& workload, Index stored) {
  const Model& model = specimen.model();
  const std::size_t elastic = equilibrium_bytes(backend, model, stored, problem.solver, workload.batch);
  if (!problem.is_plastic()) return elastic;
  const Index solid = std::min(stored, divide_up(specimen.kept_voxels(), model.ranks.count()));
  return std::max(elastic, equilibrium_bytes(backend, model, stored, problem.solver, 1) +
                               plastic_bytes(model, stored, solid, workload.releases));
}

/// Every rank keeps each case's three middle slices, whole.
std::size_t slice_bytes(const Index3& size, const Workload& workload) {
  return (size[0] * size[1] + size[1] * size[2] + size[0] * size[2]) * sizeof(float) *
         workload.case_names.size();
}

std::string own_shortage(const MemoryNeed& need, const Device& device, const Communicator& ranks) {
  const auto text = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  const std::string where = ranks.alone() ? "" : fmt::format(" on rank {}", ranks.rank());
  const std::size_t on_device = device.available_bytes();
  if (device.is_cuda() && need.device > on_device) {
    return fmt::format("{} of GPU memory{}, but {} is available", text(need.device), where, text(on_device));
  }
  const std::size_t on_host = available_host_bytes(ranks.info().count_on_machine);
  if (need.host_more <= on_host) return {};
  return fmt::format("{} of main memory{}, but {} is available", text(need.host_taken + need.host_more),
                     where, text(need.host_taken + on_host));
}

std::unique_ptr<Device> open_cpu(const Communicator& ranks) {
  std::unique_ptr<Device> device = Device::cpu();
  device->share_among(ranks.info().count_on_machine);
  return device;
}

void pass_over_gpu(const std::string& reason, Survey& survey) {
  survey.backend_reason = reason;
  survey.warnings.push_back("This run passes over a GPU, and is slower on the CPU, because " + reason + ".");
}

/// Empty if all ranks' needs are met. Else "2 GB of GPU memory, but 1 GB is available".
std::string find_shortage(const MemoryNeed& need, const Device& device, const Communicator& ranks) {
  return first_text(ranks, own_shortage(need, device, ranks));
}

void describe_device(const Device& device, const MemoryNeed& need, const Communicator& ranks,
                     Survey& survey) {
  survey.backend = device.is_cuda() ? Backend::cuda : Backend::cpu;
  survey.device = first_text(ranks, device.description());
  survey.device_bytes = ranks.max(need.device);
  survey.case_field_bytes = ranks.sum(need.case_fields);
  survey.nonzero_field_bytes = ranks.sum(need.nonzero_fields);
  survey.host_bytes = ranks.max(need.host_taken + need.host_more);
  survey.host_bytes_to_come = ranks.max(need.host_more);
}

}  // namespace

std::unique_ptr<Device> open_device(Backend backend, const Communicator& ranks, Survey& survey) {
  if (backend == Backend::cpu) return open_cpu(ranks);
  // A process that is alone leaves the choice to its caller.
  const std::uint64_t gpu =
      ranks.alone() && ranks.info().count_on_machine == 1 ? 0 : Device::choose_gpu(ranks.info().on_machine);
  if (backend == Backend::automatic) {
    const std::optional<GpuObstacle> obstacle = Device::cuda_obstacle();
    const std::string where = ranks.alone() ? "" : fmt::format("on rank {}, ", ranks.rank());
    const std::string reason = first_text(ranks, obstacle ? where + obstacle->reason : "");
    if (!reason.empty()) {
      survey.backend_reason = reason;
      if (ranks.any(!obstacle || obstacle->gpu_present)) pass_over_gpu(reason, survey);
      return open_cpu(ranks);
    }
  }
  std::unique_ptr<Device> device = Device::cuda();
  device->share_among(static_cast<int>(std::ranges::count(ranks.each(gpu), gpu)));
  return device;
}

MemoryNeed estimate_memory(const Image& image, const Specimen& specimen, const Problem& problem,
                           const Workload& workload, Backend backend, FieldDelivery delivery) {
  const Model& model = specimen.model();
  const std::size_t pieces = specimen.pieces().count();
  const Index stored = count_stored_nodes(model);
  const std::size_t device =
      solver_bytes_on(backend, specimen, problem, workload, stored) + pieces * device_bytes_a_piece;
  const Index nodes = product(node_counts(model.slab_size(), {}));
  const Index voxels = product(model.slab_size());
  // Eigen's check takes a solution as it is saved, and again over the whole box.
  const std::size_t solutions = std::max(workload.host_solutions, problem.is_plastic() ? 1 : 0) * stored +
                                (problem.validate ? stored + nodes : 0);
  const double eigen = problem.validate ? eigen_check_bytes(model) : 0;
  const std::size_t fields = field_bytes(problem, nodes, nodes, voxels);
  const std::size_t mask = fields > 0 ? voxels : 0;
  const bool holds_fields = delivery == FieldDelivery::whole && fields > 0;
  const std::size_t motions = pieces * host_bytes_a_piece;
  // A cell's uniform strain displaces the void too. And its free motions are still to be found.
  const bool is_cell = std::holds_alternative<Homogenization>(problem.analysis);
  const bool conducts = model.physics == Physics::conduction;
  return {.device = device,
          .host_taken = input_bytes(image, model) + (is_cell ? 0 : motions),
          .host_more = (backend == Backend::cpu ? device : 0) + (holds_fields ? fields : 0) + mask +
                       (is_cell ? motions : 0) + slice_bytes(model.size, workload) +
                       solutions * model.components() * sizeof(double) +
                       (model.ranks.first() ? static_cast<std::size_t>(eigen) : 0),
          .case_fields = fields,
          .nonzero_fields =
              std::min(fields, field_bytes(problem, is_cell || conducts ? nodes : stored, stored, stored)),
          .holds_fields = holds_fields};
}

std::string fit_in_memory(std::unique_ptr<Device>& device, const std::function<MemoryNeed(Backend)>& need_on,
                          Backend asked, const Communicator& ranks, Survey& survey) {
  const MemoryNeed need = need_on(device->is_cuda() ? Backend::cuda : Backend::cpu);
  describe_device(*device, need, ranks, survey);
  std::string shortage = find_shortage(need, *device, ranks);
  if (shortage.empty()) return {};
  std::string remedies = "'crop' or 'coarsen', 'precision: single', ";
  if (need.holds_fields) remedies += "fewer 'fields', ";
  if (device->is_cuda()) {
    std::unique_ptr<Device> cpu = open_cpu(ranks);
    const MemoryNeed need_on_cpu = need_on(Backend::cpu);
    const std::string shortage_on_cpu = find_shortage(need_on_cpu, *cpu, ranks);
    if (!shortage_on_cpu.empty()) {
      shortage += ". On the CPU it needs " + shortage_on_cpu;
    } else if (asked == Backend::automatic) {
      device = std::move(cpu);
      describe_device(*device, need_on_cpu, ranks, survey);
      pass_over_gpu("the problem needs " + shortage, survey);
      return {};
    } else {
      remedies += "'backend: cpu', ";
    }
  }
  return fmt::format("This problem needs {}. Use {}or MPI ranks on more GPUs or machines.", shortage,
                     remedies);
}

}  // namespace feconv::analyses
