// The door to the solver. Nothing behind it prints or exits.
#pragma once

#include <functional>
#include <string_view>

#include "meshes/image.hpp"
#include "solver/fields.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

struct Progress {
  /// The case being solved; "xx, yy, zz" where several are solved together.
  std::string_view name{};
  /// Of all the solves that the analysis needs: those finished, those under way, and their number.
  int finished = 0;
  int running = 1;
  int total = 1;
  int iteration = 0;
  /// The largest relative residual of those under way.
  double residual = 1;
  /// The load steps that are done. Their results are kept if Callbacks::stop ends the run.
  int steps_done = 0;
};

/// Each may be empty. Each is called on the caller's thread, and may throw to end the run.
struct Callbacks {
  /// Once the input has passed every check, before anything is solved.
  std::function<void(const Survey&)> surveyed{};
  std::function<void(const Progress&)> progress{};
  /// As each load case finishes, if any field was asked for.
  std::function<void(CaseFields)> fields{};
  /// The same fields in parts, for an image whose box is too large for main memory. The stream lasts until
  /// this returns.
  std::function<void(const FieldStream&)> field_stream{};
  /// Is asked during load steps. If it says yes, the run ends with the steps that are done, as not converged.
  std::function<bool()> stop{};
};

/// Checks the input as `solve` does, and solves nothing. Too little memory for the solve is only a warning.
/// The estimate allows for whole fields.
Survey survey(const Image& image, const Problem& problem);

/// Throws InputError or ResourceError. A case that does not converge is reported in the result.
Result solve(const Image& image, const Problem& problem, const Callbacks& callbacks = {});

}  // namespace feconv
