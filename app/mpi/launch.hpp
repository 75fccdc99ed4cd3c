// Whether mpirun or srun started this process as one of several, found out without starting MPI.
#pragma once

#include <string>

namespace feconv {

struct Launch {
  int rank = 0;
  int count = 1;
  /// The environment variable that gives the count.
  std::string variable{};

  [[nodiscard]] bool alone() const { return count == 1; }
};

Launch find_launch();

/// Throws the InputError for processes that were started together, but cannot work together.
[[noreturn]] void refuse_launch(const Launch& launch, const std::string& reason);

/// Whether the environment variable is set to `off`.
bool switched_off(const char* variable);

}  // namespace feconv
