// Ends the program at once on Ctrl-C or a termination signal, whatever its threads are doing.
#pragma once

#include <functional>

namespace feconv {

/// From now on such a signal ends the process, with 128 plus the signal's number.
void watch_for_interrupts();

/// Runs on another thread before an interrupt ends the process.
void on_interrupt(std::function<void()> clean_up);

/// Does not return if an interrupt is being handled, so that its side effects are not reported as failures.
void yield_to_interrupt();

}  // namespace feconv
