#include "solver/analyses/resources.hpp"

#include <fmt/core.h>

#include "kernels/host_memory.hpp"
#include "solver/eigen_check.hpp"
#include "solver/equilibrium.hpp"

namespace feconv::analyses {
namespace {

template <class Value>
std::size_t bytes_in(const std::vector<Value>& values) {
  return values.size() * sizeof(Value);
}

std::size_t input_bytes(const Image& image, const Model& model) {
  const auto size_of = [](const auto& values) { return bytes_in(values); };
  std::size_t bytes = std::visit(size_of, image.values) + bytes_in(image.mask) +
                      std::visit(size_of, model.phase_of_voxel) + bytes_in(model.modulus_of_voxel) +
                      bytes_in(model.phases);
  for (const auto& [name, directions] : image.directions) bytes += bytes_in(directions);
  return bytes;
}

std::size_t field_bytes(const Model& model, const Problem& problem) {
  const FieldChoice& fields = problem.fields;
  const auto count = [](bool first, bool second) { return (first ? 1 : 0) + (second ? 1 : 0); };
  const Index values =
      product(node_counts(model.size, {})) * 3 * count(fields.displacement, fields.reaction) +
      product(model.size) *
          (6 * count(fields.strain, fields.stress) + count(fields.von_mises, fields.energy_density));
  const std::size_t each =
      problem.solver.precision == Precision::double_precision ? sizeof(double) : sizeof(float);
  return values * each;
}

}  // namespace

std::unique_ptr<Device> open_device(Backend backend) {
  const bool on_gpu = backend == Backend::cuda || (backend == Backend::automatic && Device::cuda_available());
  return on_gpu ? Device::cuda() : Device::cpu();
}

MemoryNeed estimate_memory(const Image& image, const Model& model, const Problem& problem,
                           const Workload& workload, Backend backend) {
  const std::size_t device = equilibrium_bytes(backend, model, problem.solver, workload.batch);
  const std::size_t solutions = workload.host_solutions + (problem.validate ? 1 : 0);
  const std::size_t fields = field_bytes(model, problem);
  const std::size_t mask = fields > 0 ? product(model.size) : 0;
  return {.device = device,
          .host_taken = input_bytes(image, model),
          .host_more = (backend == Backend::cpu ? device : 0) + fields + mask +
                       solutions * product(model.nodes()) * sizeof(Vector3) +
                       (problem.validate ? static_cast<std::size_t>(eigen_check_bytes(model)) : 0),
          .case_fields = fields};
}

std::optional<std::string> find_shortage(const MemoryNeed& need, const Device& device) {
  const auto text = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  if (device.is_cuda() && need.device > device.available_bytes()) {
    return fmt::format(
        "This problem needs {} of GPU memory, but {} is available. Use 'crop' or 'coarsen', 'precision: "
        "single', or 'backend: cpu'.",
        text(need.device), text(device.available_bytes()));
  }
  const std::size_t available = available_host_bytes();
  if (need.host_more <= available) return {};
  return fmt::format(
      "This problem needs {} of main memory, but {} is available. Use 'crop' or 'coarsen', ask for fewer "
      "'fields', or move to a larger machine.",
      text(need.host_taken + need.host_more), text(need.host_taken + available));
}

}  // namespace feconv::analyses
