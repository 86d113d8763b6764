#include "check/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "common/descriptor.hpp"
#include "common/failure.hpp"
#include "common/progress.hpp"

namespace headrace::cli::check {
namespace {

constexpr std::size_t most_kept_bytes = 1 << 20;
constexpr int poll_milliseconds = 2;
constexpr double seconds_to_die = 2;

volatile std::sig_atomic_t noted = 0;

void note(int number) {
  if (noted == 0) noted = number;
}

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) stop("cannot make a pipe: {}", std::strerror(errno));
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

/// In a process group of its own, so that a compiler that the driver starts can be killed with it.
pid_t spawn_self(std::vector<std::string> arguments, const std::array<int, 3>& standard_streams) {
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, standard_streams[stream], stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) stop("cannot start {}: {}", argv[0], std::strerror(error));
  return child;
}

/// Has the kernel kill a group when the writing end of a pipe that it holds is closed. That happens
/// however this process ends, even by SIGKILL.
void kill_on_close(const Descriptor& reader, pid_t group) {
  fcntl(reader.number(), F_SETOWN, -group);
  fcntl(reader.number(), F_SETSIG, SIGKILL);
  fcntl(reader.number(), F_SETFL, O_ASYNC);
}

/// Leaves the child unreaped, so that no other process can have its number when it is killed.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void read_some(Descriptor& reader, std::string& text) {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = read(reader.number(), bytes.data(), bytes.size());
  if (count <= 0) return reader.close();
  text.append(bytes.data(), std::min<std::size_t>(count, most_kept_bytes - text.size()));
}

/// Waits a moment for text from either pipe, and says whether one was ready.
bool collect(Descriptor& output, Descriptor& errors, ChildRun& run) {
  std::array<pollfd, 2> pipes{{{output.number(), POLLIN, 0}, {errors.number(), POLLIN, 0}}};
  if (poll(pipes.data(), pipes.size(), poll_milliseconds) <= 0) return false;
  if (pipes[0].revents != 0) read_some(output, run.output);
  if (pipes[1].revents != 0) read_some(errors, run.errors);
  return true;
}

}  // namespace

ChildRun run_child(std::vector<std::string> arguments, double limit_seconds) {
  // If it is inherited as ignored, a child leaves no status.
  std::signal(SIGCHLD, SIG_DFL);
  const Pipe lifeline = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  const Stopwatch running;
  const pid_t child =
      spawn_self(std::move(arguments),
                 {lifeline.reader.number(), output.writer.number(), errors.writer.number()});
  kill_on_close(lifeline.reader, child);
  output.writer.close();
  errors.writer.close();

  ChildRun run;
  while (run.ending == Ending::exited && !has_ended(child)) {
    if (interruption() != 0) {
      run.ending = Ending::interrupted;
    } else if (running.seconds() > limit_seconds) {
      run.ending = Ending::timed_out;
    } else {
      collect(output.reader, errors.reader, run);
    }
  }
  run.seconds = running.seconds();

  kill(-child, SIGKILL);
  for (const Stopwatch dying; dying.seconds() < seconds_to_die;) {
    const bool had_ended = has_ended(child);
    if (!collect(output.reader, errors.reader, run) && had_ended) break;
  }
  int status = 0;
  run.survived_kill = waitpid(child, &status, WNOHANG) == 0;
  if (run.ending == Ending::exited) {
    if (WIFSIGNALED(status)) run.ending = Ending::signalled;
    run.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  }
  return run;
}

void defer_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // As under nohup.
    if (std::signal(number, note) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

int interruption() { return noted; }

void obey_interruption() {
  if (noted == 0) return;
  std::signal(noted, SIG_DFL);
  std::raise(noted);
}

}  // namespace headrace::cli::check
