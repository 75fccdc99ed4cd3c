// Reading in a process of its own, so that a library's crash or chatter cannot reach the user's program.
//
// The reader process is a new program, not a fork: a copy of a process that runs threads, CUDA or MPI may
// hang.
#pragma once

#include <span>

#include "meshes/readers/format.hpp"

namespace feconv {

/// The result or error of `format.read`. A crash, or a loop without end, becomes an InputError.
ImagePart read_in_isolation(const Format& format, const MeshSource& source, const Portion& portion);

/// The program and arguments that start a reader process. A library inside another program sets a command
/// that leads to `serve_as_reader`.
std::vector<std::string>& reader_command();

/// For the start of `main`. With a reader process's arguments, it serves as one. With any others, it makes
/// this program its own `reader_command`.
void serve_if_reader(std::span<const char* const> arguments);

/// Answers one request, which comes through standard input, and ends the process.
[[noreturn]] void serve_as_reader();

/// Extends a reader process's limit of processor time by enough to decode that many bytes.
void allow_time_for(double bytes);

}  // namespace feconv
