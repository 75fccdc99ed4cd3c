// How a run ends, as the program's exit code tells it.
#pragma once

#include <exception>
#include <new>

#include "kernels/errors.hpp"

namespace feconv {

enum class ExitCode { success, bug, wrong_input, not_converged, short_of_resources, interrupted = 130 };

/// A bug is worse than any other ending, and else the higher code is.
constexpr ExitCode worse_of(ExitCode a, ExitCode b) {
  if (a == ExitCode::bug || b == ExitCode::bug) return ExitCode::bug;
  return a < b ? b : a;
}

struct Ending {
  ExitCode code;
  /// It lasts as long as the exception.
  const char* message;
};

/// It allocates nothing.
inline Ending ending_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    return {ExitCode::wrong_input, error.what()};
  } catch (const ResourceError& error) {
    return {ExitCode::short_of_resources, error.what()};
  } catch (const Interrupted& error) {
    return {ExitCode::interrupted, error.what()};
  } catch (const std::bad_alloc&) {
    return {ExitCode::short_of_resources,
            "out of memory. Crop or coarsen the image, or ask for fewer output.fields"};
  } catch (const std::exception& error) {
    return {ExitCode::bug, error.what()};
  }
}

}  // namespace feconv
