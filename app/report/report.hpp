// report.html: a run at a glance, in one file that needs no network.
#pragma once

#include <string>
#include <string_view>

#include "app/report/html.hpp"
#include "app/report/resolution.hpp"
#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

/// The whole page. All ranks call it, each with its slab of the image that was solved.
std::string render_report(const Image& image, const Partition& partition, const Problem& problem,
                          const Result& result, const Voxelization& voxelization, const ReportText& text);

}  // namespace feconv
