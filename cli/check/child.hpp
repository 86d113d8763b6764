#pragma once

// Child processes, and the signals that cut them short.

#include <cstdint>
#include <string>
#include <vector>

namespace headrace::cli::check {

enum class Ending : std::uint8_t { exited, signalled, timed_out, interrupted };

struct ChildRun {
  Ending ending = Ending::exited;
  int code = 0;                ///< the exit status, or the signal
  bool survived_kill = false;  ///< a process that is stuck inside a driver cannot die
  double seconds = 0;
  std::string output;  ///< the first MiB of each
  std::string errors;
};

/// Runs this program again, until it ends, its time is up or there is an interruption(). Then
/// kills it and whatever it started.
ChildRun run_child(std::vector<std::string> arguments, double limit_seconds);

/// From here on, Ctrl-C and the like are only noted, so that the file can be finished first.
void defer_interruptions();

/// The signal that asked this process to end, or 0.
int interruption();

/// Ends the process by that signal, if there was one, so that a shell's loop ends too.
void obey_interruption();

}  // namespace headrace::cli::check
