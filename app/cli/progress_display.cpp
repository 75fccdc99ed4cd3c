#include "app/cli/progress_display.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace feconv {
namespace {

constexpr const char* wipe_line = "\r\033[K";

/// CG gains digits at a roughly steady rate, so the share of the digits gained is the share of the work done.
double fraction_done(const Progress& progress, double tolerance) {
  const double digits = std::log(progress.residual) / std::log(tolerance);
  const double within = std::isnan(digits) ? 0 : std::clamp(digits, 0.0, 1.0);
  return (progress.finished + progress.running * within) / progress.total;
}

std::string time_left(double elapsed, double gained, double remaining) {
  if (gained < 0.01) return "time left unknown";
  const double seconds = elapsed * remaining / gained;
  if (seconds < 100) return fmt::format("{:.0f} s left", std::ceil(seconds));
  return seconds < 6000 ? fmt::format("{:.0f} min left", seconds / 60)
                        : fmt::format("{:.1f} h left", seconds / 3600);
}

/// A line that wraps could not be drawn over, so the bar takes what the text leaves.
std::string with_bar(const std::string& text, double fraction) {
  winsize window{};
  const int columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  const int width = std::clamp(columns - static_cast<int>(text.size()) - 4, 5, 24);
  const std::string filled(static_cast<std::size_t>(std::lround(fraction * width)), '#');
  return fmt::format("[{:.<{}}] {}", filled, width, text).substr(0, static_cast<std::size_t>(columns - 1));
}

}  // namespace

void wipe_progress() {
  if (isatty(STDERR_FILENO) != 0) std::ignore = std::fputs(wipe_line, stderr);
}

ProgressDisplay::ProgressDisplay(double tolerance)
    : tolerance_(tolerance), terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressDisplay::show(const Progress& progress) {
  using std::chrono::milliseconds;
  const Clock::time_point now = Clock::now();
  fraction_ = std::clamp(fraction_done(progress, tolerance_), fraction_, 1.0);
  if (start_ == Clock::time_point{}) {
    start_ = now;
    start_fraction_ = fraction_;
  }
  if (progress.name == name_ && now - shown_ < (terminal_ ? milliseconds(100) : milliseconds(5000))) return;
  name_ = progress.name;
  shown_ = now;
  const std::string text =
      fmt::format("{}: iteration {}, residual {:.1e}, {}", name_, progress.iteration, progress.residual,
                  time_left(std::chrono::duration<double>(now - start_).count(), fraction_ - start_fraction_,
                            1 - fraction_));
  const std::string line = terminal_ ? wipe_line + with_bar(text, fraction_)
                                     : fmt::format("{:3.0f} %  {}\n", 100 * fraction_, text);
  std::ignore = std::fputs(line.c_str(), stderr);  // A log that cannot be written must not stop the solve.
}

}  // namespace feconv
