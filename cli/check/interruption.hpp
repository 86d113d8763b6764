#pragma once

namespace headrace::cli::check {

/// From here on, Ctrl-C and the like are only noted, so that the file can be finished first.
void defer_interruptions();

/// The signal that asked this process to end, or 0.
int interruption();

/// Ends the process by that signal, if there was one, so that a shell's loop ends too.
void obey_interruption();

}  // namespace headrace::cli::check
