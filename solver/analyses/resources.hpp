// The device that a problem runs on, and the memory that it needs there and on the host.
// All ranks call each function.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kernels/runtime/device.hpp"
#include "meshes/image.hpp"
#include "solver/analyses/solve_across.hpp"
#include "solver/analyses/study.hpp"

namespace feconv::analyses {

/// `automatic` takes GPUs only if every rank has one, and else says why in the survey. Throws ResourceError
/// if a GPU was asked for and none answers.
std::unique_ptr<Device> open_device(Backend backend, const Communicator& ranks, Survey& survey);

/// Of one rank.
struct MemoryNeed {
  std::size_t device = 0;
  /// What is in main memory already, such as the image and the model.
  std::size_t host_taken = 0;
  /// On the CPU, this includes `device`.
  std::size_t host_more = 0;
  /// One case's fields, and the most of that which may be other than zero.
  std::size_t case_fields = 0;
  std::size_t nonzero_fields = 0;
  /// Whether `host_more` includes `case_fields`.
  bool holds_fields = false;
};

MemoryNeed estimate_memory(const Image& image, const Specimen& specimen, const Problem& problem,
                           const Workload& workload, Backend backend, FieldDelivery delivery);

/// Puts the device and its needs in the survey. If `asked` is `automatic`, a GPU that is too small gives way
/// to the CPU, provided that the problem fits there. Returns nothing, or if some rank's need cannot be met, a
/// message with both figures and what to do. Ranks that share a machine or a GPU have equal parts of its free
/// memory.
std::string fit_in_memory(std::unique_ptr<Device>& device, const std::function<MemoryNeed(Backend)>& need_on,
                          Backend asked, const Communicator& ranks, Survey& survey);

}  // namespace feconv::analyses
