#include "solver/analyses/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/runtime/host_memory.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/drivers/equilibrium.hpp"
#include "solver/reference/eigen_check.hpp"

namespace feconv::analyses {
namespace {

/// For a piece that is free to move: its rigid motions, and the lists of nodes that they are projected off.
constexpr std::size_t host_bytes_a_piece = 1500;
constexpr std::size_t device_bytes_a_piece = 300;

template <class Value>
std::size_t bytes_in(const std::vector<Value>& values) {
  return values.size() * sizeof(Value);
}

std::size_t input_bytes(const Image& image, const Model& model) {
  const auto size_of = [](const auto& values) { return bytes_in(values); };
  std::size_t bytes = std::visit(size_of, image.values) + bytes_in(image.mask) +
                      std::visit(size_of, model.phase_of_voxel) + bytes_in(model.modulus_of_voxel) +
                      bytes_in(model.phases) + bytes_in(model.pores.runs) + bytes_in(model.pores.walls);
  for (const auto& [name, directions] : image.directions) bytes += bytes_in(directions);
  return bytes;
}

std::size_t field_bytes(const Model& model, const Problem& problem) {
  const FieldChoice& fields = problem.fields;
  const auto count = [](bool first, bool second) { return (first ? 1 : 0) + (second ? 1 : 0); };
  const Index values =
      product(node_counts(model.slab_size(), {})) * 3 * count(fields.displacement, fields.reaction) +
      product(model.slab_size()) *
          (6 * count(fields.strain, fields.stress) + count(fields.von_mises, fields.energy_density));
  const std::size_t each =
      problem.solver.precision == Precision::double_precision ? sizeof(double) : sizeof(float);
  return values * each;
}

/// Every rank keeps each case's three middle slices, whole.
std::size_t slice_bytes(const Index3& size, const Workload& workload) {
  return (size[0] * size[1] + size[1] * size[2] + size[0] * size[2]) * sizeof(float) *
         workload.case_names.size();
}

std::unique_ptr<Device> open_cpu(const Communicator& ranks) {
  std::unique_ptr<Device> device = Device::cpu();
  device->share_among(ranks.info().count_on_machine);
  return device;
}

std::string own_shortage(const MemoryNeed& need, const Device& device, const Communicator& ranks) {
  const auto text = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  const std::string where = ranks.alone() ? "" : fmt::format(" on rank {}", ranks.rank());
  const std::size_t on_device = device.available_bytes();
  if (device.is_cuda() && need.device > on_device) {
    return fmt::format(
        "This problem needs {} of GPU memory{}, but {} is available. Use 'crop' or 'coarsen', 'precision: "
        "single', 'backend: cpu', or more MPI ranks with a GPU each.",
        text(need.device), where, text(on_device));
  }
  const std::size_t on_host = available_host_bytes(ranks.info().count_on_machine);
  if (need.host_more <= on_host) return {};
  return fmt::format(
      "This problem needs {} of main memory{}, but {} is available. Use 'crop' or 'coarsen', ask for fewer "
      "'fields', or move to a larger machine or to MPI ranks on more machines.",
      text(need.host_taken + need.host_more), where, text(need.host_taken + on_host));
}

}  // namespace

std::unique_ptr<Device> open_device(Backend backend, const Communicator& ranks, Survey& survey) {
  if (backend == Backend::cpu) return open_cpu(ranks);
  // A rank that is alone leaves the choice to its caller.
  const std::uint64_t gpu = ranks.alone() ? 0 : Device::choose_gpu(ranks.info().on_machine);
  if (backend == Backend::automatic) {
    const std::optional<GpuObstacle> obstacle = Device::cuda_obstacle();
    const std::string where = ranks.alone() ? "" : fmt::format("on rank {}, ", ranks.rank());
    survey.backend_reason = first_text(ranks, obstacle ? where + obstacle->reason : "");
    if (!survey.backend_reason.empty()) {
      if (ranks.any(!obstacle || obstacle->gpu_present)) {
        survey.warnings.push_back("This run passes over a GPU, and is slower on the CPU, because " +
                                  survey.backend_reason + ".");
      }
      return open_cpu(ranks);
    }
  }
  std::unique_ptr<Device> device = Device::cuda();
  device->share_among(static_cast<int>(std::ranges::count(ranks.each(gpu), gpu)));
  return device;
}

MemoryNeed estimate_memory(const Image& image, const Specimen& specimen, const Problem& problem,
                           const Workload& workload, Backend backend) {
  const Model& model = specimen.model();
  const std::size_t pieces = specimen.pieces().count();
  const std::size_t device =
      equilibrium_bytes(backend, model, problem.solver, workload.batch) + pieces * device_bytes_a_piece;
  const std::size_t solutions = workload.host_solutions + (problem.validate ? 1 : 0);
  const double eigen = problem.validate ? eigen_check_bytes(model) : 0;
  const std::size_t fields = field_bytes(model, problem);
  const std::size_t mask = fields > 0 ? product(model.slab_size()) : 0;
  return {.device = device,
          .host_taken = input_bytes(image, model),
          .host_more = (backend == Backend::cpu ? device : 0) + fields + mask + pieces * host_bytes_a_piece +
                       slice_bytes(model.size, workload) +
                       solutions * product(model.slab_nodes()) * sizeof(Vector3) +
                       (model.ranks.first() ? static_cast<std::size_t>(eigen) : 0),
          .case_fields = fields};
}

std::string find_shortage(const MemoryNeed& need, const Device& device, const Communicator& ranks) {
  return first_text(ranks, own_shortage(need, device, ranks));
}

}  // namespace feconv::analyses
