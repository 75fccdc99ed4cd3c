// summary.json: every number of a run, for scripts.
#pragma once

#include <string>

#include "app/report/resolution.hpp"
#include "app/run.hpp"

namespace feconv {

std::string summary_json(const Outcome& outcome);

/// What the terminal and the report need to know to put the summary's `resolution_error` into words.
Voxelization voxelization_of(const MeshSource& mesh);

}  // namespace feconv
