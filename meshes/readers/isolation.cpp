#include "meshes/readers/isolation.hpp"

#include <fcntl.h>
#include <omp.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>

#include "kernels/runtime/host_memory.hpp"
#include "meshes/readers/channel.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

constexpr std::string_view reader_option = "--serve-as-reader";

[[noreturn]] void fail_to_start_reader(std::string_view cause) {
  throw ResourceError(fmt::format("Cannot start a process to read the image ({}).", cause));
}

/// For a call that returns its error's number, or 0.
void check_error_number(int error, std::string_view call) {
  if (error != 0) fail_to_start_reader(fmt::format("{}: {}", call, std::generic_category().message(error)));
}

/// For a call that fails with -1 and errno.
void checked_call(int result, std::string_view call) { check_error_number(result < 0 ? errno : 0, call); }

// The reader process says that it has started, and gets a request. It may ask which layers to take of an
// image of some size, any number of times. Last it sends an image or an error.
enum class ReaderMessage { started, which_layers, image, input_error, resource_error };

/// Only formats that take no `size` are isolated.
void pass_request(const Channel& channel, MeshSource& source, double& memory) {
  channel.pass(source.file, source.dataset, source.spacing, source.order, source.directions, source.component,
               memory);
}

void pass_image(const Channel& channel, ImagePart& part, const MeshSource& source, double memory) {
  Image& image = part.image;
  VoxelType type = type_of(image.values);
  channel.pass(part.whole_size, part.layers, part.spacing_source, part.placement, part.scalings,
               part.warnings);
  channel.pass(image.size, image.spacing, image.origin, image.direction, image.unit, image.mask_is_outline,
               type);
  if (!channel.sends()) {
    const auto in_reader = static_cast<double>(product(image.size) * bytes_per_voxel(type));
    image.values = allocate_values(type, image.size, memory - in_reader);
  }
  channel.pass_bytes(bytes_of(image.values));
  channel.pass(image.mask);
  for (const std::string& name : source.directions) {
    bool found = image.directions.contains(name);
    channel.pass(found);
    if (found) channel.pass(image.directions[name]);
  }
}

// In the reader process.

/// Starts a countdown of the process's own processor time, which a slow disk does not use up.
void set_processor_timer(time_t seconds, suseconds_t microseconds) {
  const itimerval timer{.it_interval = {}, .it_value = {seconds, microseconds}};
  checked_call(setitimer(ITIMER_VIRTUAL, &timer, nullptr), "setitimer");
}

bool& is_isolated_reader() {
  static bool isolated = false;
  return isolated;
}

void become_isolated_reader() {
  is_isolated_reader() = true;
  // The libraries are not all safe to call from several threads.
  omp_set_num_threads(1);
  checked_call(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  // A host such as Python has a handler that only takes note.
  checked_call(std::signal(SIGINT, SIG_DFL) == SIG_ERR ? -1 : 0, "signal");
  const rlimit no_core{0, 0};
  checked_call(setrlimit(RLIMIT_CORE, &no_core), "setrlimit");
  set_processor_timer(5, 0);
}

/// Turns whatever a library throws into an InputError.
ImagePart read_or_refuse(const MeshSource& source, const Portion& portion) {
  try {
    if (std::filesystem::is_regular_file(source.file))
      allow_time_for(static_cast<double>(std::filesystem::file_size(source.file)));
    return format_of(source).read(source, portion);
  } catch (const InputError&) {
    throw;
  } catch (const ResourceError&) {
    throw;
  } catch (const std::bad_alloc&) {
    // The voxels' memory was checked, so this is some other length that the file gives.
    refuse_damaged(fmt::format("a part of it claims more than the {} of memory available",
                               format_bytes(static_cast<double>(available_host_bytes()))));
  } catch (const std::exception& error) {
    refuse_damaged(error.what());
  }
}

void answer_request(const Channel& in, const Channel& out) {
  const auto say = [&](ReaderMessage message, auto... contents) { out.pass(message, contents...); };
  const auto ask_for_layers = [&](const Index3& size) {
    say(ReaderMessage::which_layers, size);
    Slab layers;
    in.pass(layers);
    return layers;
  };
  say(ReaderMessage::started);
  MeshSource source;
  Portion portion{ask_for_layers};
  pass_request(in, source, portion.memory);
  try {
    ImagePart part = read_or_refuse(source, portion);
    say(ReaderMessage::image);
    pass_image(out, part, source, portion.memory);
  } catch (const InputError& error) {
    say(ReaderMessage::input_error, std::string(error.what()));
  } catch (const ResourceError& error) {
    say(ReaderMessage::resource_error, std::string(error.what()));
  }
}

// In the program that wants the image.

struct SocketEnd {
  explicit SocketEnd(int end) : descriptor(end) {}
  SocketEnd(const SocketEnd&) = delete;
  SocketEnd& operator=(const SocketEnd&) = delete;
  ~SocketEnd() { close(descriptor); }

  int descriptor;
};

class ReaderProcess {
 public:
  /// The socket becomes its standard input. What it prints is dropped.
  explicit ReaderProcess(const SocketEnd& socket) {
    posix_spawn_file_actions_t storage;
    check_error_number(posix_spawn_file_actions_init(&storage), "posix_spawn");
    const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> actions(
        &storage, posix_spawn_file_actions_destroy);
    check_error_number(posix_spawn_file_actions_adddup2(actions.get(), socket.descriptor, STDIN_FILENO),
                       "dup2");
    for (const int output : {STDOUT_FILENO, STDERR_FILENO})
      check_error_number(posix_spawn_file_actions_addopen(actions.get(), output, "/dev/null", O_WRONLY, 0),
                         "open");
    std::vector<char*> words;
    for (std::string& word : reader_command()) words.push_back(word.data());
    words.push_back(nullptr);
    check_error_number(posix_spawn(&id_, words[0], actions.get(), nullptr, words.data(), environ), words[0]);
  }
  ReaderProcess(const ReaderProcess&) = delete;
  ReaderProcess& operator=(const ReaderProcess&) = delete;
  ~ReaderProcess() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) wait_for_end();
  }

  /// The signal that ended it, or 0.
  int wait_for_end() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = -1;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

 private:
  pid_t id_ = -1;
};

[[noreturn]] void explain_early_end(int signal, const Format& format) {
  if (signal == SIGINT || signal == SIGTERM) throw Interrupted();
  if (signal == SIGKILL)
    throw ResourceError("The system ended the reading of the image, most likely for lack of memory.");
  refuse_damaged(
      fmt::format("reading it as {} {}", format.name, signal == SIGVTALRM ? "did not end" : "failed"));
}

ImagePart request_image(const Channel& in, const Channel& out, MeshSource source, Portion portion) {
  pass_request(out, source, portion.memory);
  ReaderMessage message{};
  for (in.pass(message); message == ReaderMessage::which_layers; in.pass(message)) {
    Index3 size{};
    in.pass(size);
    Slab layers = portion.layers_of(size);
    out.pass(layers);
  }
  if (message == ReaderMessage::image) {
    ImagePart part;
    pass_image(in, part, source, portion.memory);
    return part;
  }
  std::string error;
  in.pass(error);
  if (message == ReaderMessage::input_error) throw InputError(error);
  throw ResourceError(error);
}

}  // namespace

ImagePart read_in_isolation(const Format& format, const MeshSource& source, const Portion& portion) {
  if (reader_command().empty())
    throw std::logic_error("a program that reads images must call serve_if_reader");
  std::array<int, 2> ends{};
  checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  const SocketEnd own_end(ends[0]);
  ReaderProcess reader{SocketEnd(ends[1])};
  const Channel in(own_end.descriptor, false);
  bool started = false;
  try {
    ReaderMessage greeting{};
    in.pass(greeting);
    started = true;
    return request_image(in, {own_end.descriptor, true}, source, portion);
  } catch (const ChannelClosed&) {
    const int signal = reader.wait_for_end();
    if (!started && signal == 0) fail_to_start_reader(reader_command()[0] + " ended at once");
    explain_early_end(signal, format);
  }
}

std::vector<std::string>& reader_command() {
  static std::vector<std::string> command;
  return command;
}

void serve_if_reader(std::span<const char* const> arguments) {
  if (arguments.size() == 2 && arguments[1] == reader_option) serve_as_reader();
  reader_command() = {"/proc/self/exe", std::string(reader_option)};
}

void serve_as_reader() {
  try {
    become_isolated_reader();
    answer_request({STDIN_FILENO, false}, {STDIN_FILENO, true});
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  // After a damaged file, a library's destructors are not to be trusted.
  _exit(EXIT_SUCCESS);
}

void allow_time_for(double bytes) {
  if (!is_isolated_reader()) return;
  // A fifth of what the slowest decoders manage: text, bzip2 and JPEG 2000.
  constexpr double bytes_per_second = 1e6;
  itimerval left{};
  checked_call(getitimer(ITIMER_VIRTUAL, &left), "getitimer");
  const double seconds = static_cast<double>(left.it_value.tv_sec) +
                         1e-6 * static_cast<double>(left.it_value.tv_usec) + bytes / bytes_per_second;
  const auto whole = static_cast<time_t>(seconds);
  set_processor_timer(whole, static_cast<suseconds_t>(1e6 * (seconds - static_cast<double>(whole))));
}

}  // namespace feconv
