// What the program prints, for people. Scripts read summary.json.
#pragma once

#include <string>

#include "app/run.hpp"
#include "app/table.hpp"

namespace feconv {

/// The image, the spacing and the back end of a run that is about to start.
std::string describe_start(const Plan& plan);

/// A later level on the way to a requested accuracy, counted from 1.
std::string describe_level(const Plan& plan, int level);

/// The answer to --check.
std::string describe_check(const Plan& plan);

/// The same on one line, for a run of a sweep.
std::string describe_in_brief(const Plan& plan);

std::string describe_results(const Outcome& outcome);

/// The main results of a sweep, whose runs have these names.
std::string describe_sweep(const Table& table, const std::vector<std::string>& names);

}  // namespace feconv
