// The device that a problem runs on, and the memory that it needs there and on the host.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/device.hpp"
#include "meshes/image.hpp"
#include "solver/analyses/study.hpp"

namespace feconv::analyses {

/// Throws ResourceError if a GPU was asked for and none answers.
std::unique_ptr<Device> open_device(Backend backend);

struct MemoryNeed {
  std::size_t device = 0;
  /// The image and the model, which are in main memory already.
  std::size_t host_taken = 0;
  /// On the CPU, this includes `device`.
  std::size_t host_more = 0;
  /// The part of `host_more` that is one case's fields.
  std::size_t case_fields = 0;
};

MemoryNeed estimate_memory(const Image& image, const Model& model, const Problem& problem,
                           const Workload& workload, Backend backend);

/// If the need cannot be met, a message with both figures and what to do.
std::optional<std::string> find_shortage(const MemoryNeed& need, const Device& device);

}  // namespace feconv::analyses
