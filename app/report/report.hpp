// report.html: a run at a glance, in one file that needs no network.
#pragma once

#include <string>
#include <string_view>

#include "app/report/resolution.hpp"
#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

/// What the user wrote, shown as text.
struct ReportText {
  /// Such as the config's file name.
  std::string_view title{};
  std::string_view config{};
  std::string_view version{};
};

/// The whole page. All ranks call it, each with its slab of the image that was solved.
std::string render_report(const Image& image, const Partition& partition, const Problem& problem,
                          const Result& result, const Voxelization& voxelization, const ReportText& text);

}  // namespace feconv
