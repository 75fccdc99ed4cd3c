// The failures that a user can act on. Any other exception is a bug.
#pragma once

#include <stdexcept>

namespace feconv {

/// The command line, config or image is wrong. The message names the cause and the remedy.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The machine fell short: memory, disk, or a GPU that was asked for.
struct ResourceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Memory has ended on some rank for the voxels that yield. All ranks throw it, and may go on.
struct NoRoomToYield : ResourceError {
  NoRoomToYield() : ResourceError("memory ended for the voxels that yield") {}
};

/// Thrown by a progress callback to end a run.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace feconv
