// Ends the program at once on an error or a signal, whatever its threads and its other ranks are doing.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "app/mpi/job.hpp"

namespace feconv {

/// From now on SIGINT or SIGTERM ends the process with 128 plus its number, and an exception that nothing
/// catches ends it with a message and an exit code. The stack is not unwound first: that would wait for the
/// writer's thread, and free the memory of messages that are still under way.
void handle_early_ends(const Launch& launch);

/// From now on an error ends the job's other ranks too.
void end_together_with(std::shared_ptr<Job> job);

/// While this is on, the first signal does not end the process, but asks the run to stop.
void let_signals_ask(bool on);
/// The exit code that such a signal calls for, if one has come.
std::optional<int> signalled_exit();

/// Runs before the process ends early, on any thread.
void on_early_end(std::function<void()> clean_up);

}  // namespace feconv
