#include "check/interruption.hpp"

#include <csignal>
#include <initializer_list>

namespace headrace::cli::check {
namespace {

volatile std::sig_atomic_t noted = 0;

void note(int number) {
  if (noted == 0) noted = number;
}

}  // namespace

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
