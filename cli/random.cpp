#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <vector>

#include "commands.hpp"
#include "common/device_flag.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"
#include "headrace/random.hpp"

namespace headrace::cli {
namespace {

static_assert(std::endian::native == std::endian::little, "words are written as they are stored");

/// Enough to hide a launch, and little enough to stay in a cache until it is written.
constexpr std::size_t chunk_bytes = 1 << 20;

/// Not strtoull, which wraps a negative number and takes a leading zero for octal.
std::uint64_t parse_unsigned(std::string_view flag, std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const auto number = to_number<std::uint64_t>(text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
  if (!number)
    stop("{}: {:?} is not a whole number from 0 to 2^64 - 1, in decimal or after 0x", flag, text);
  return *number;
}

/// A line for each word. A last word that is cut short shows only its low bytes.
std::string hex_lines(std::span<const std::byte> bytes, std::size_t word_bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  const std::size_t lines = (bytes.size() + word_bytes - 1) / word_bytes;
  std::string text(2 * bytes.size() + lines, '\n');
  char* next = text.data();
  for (std::size_t first = 0; first < bytes.size(); first += word_bytes, ++next) {
    for (std::size_t k = std::min(first + word_bytes, bytes.size()); k-- > first;) {
      const auto byte = std::to_integer<unsigned>(bytes[k]);
      *next++ = digits[byte / 16];
      *next++ = digits[byte % 16];
    }
  }
  return text;
}

/// False if the reader has left.
bool write_all(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size()); written >= 0) {
      bytes = bytes.subspan(written);
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      // The parent made the pipe non-blocking.
      pollfd output{STDOUT_FILENO, POLLOUT, 0};
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      stop("cannot write the output: {}", std::strerror(errno));
    }
  }
  return true;
}

}  // namespace

void write_random_words(const RandomOptions& options) {
  const Engine engine = engine_named(options.engine);
  Generator generator{parse_unsigned("--seed", options.seed),
                      {.engine = engine, .stream = parse_unsigned("--stream", options.stream)}};
  // No reader lives to see 2^64 bytes.
  std::uint64_t left = options.count ? parse_unsigned("--count", *options.count) : UINT64_MAX;
  if (options.raw && isatty(STDOUT_FILENO) != 0) {
    stop("--raw does not write to a terminal; pipe the output, or leave out --raw for hex");
  }
  Queue queue{choose_device(options.device)};
  // So that write() reports these.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const Type word = engine == Engine::philox4x64_10 ? Type::u64 : Type::u32;
  const auto word_bytes = static_cast<std::size_t>(size_of(word));
  const View words = queue.allocate(word, {chunk_bytes / word_bytes});
  std::vector<std::byte> chunk(chunk_bytes);
  while (left > 0) {
    generator.raw(queue, words);
    queue.download(words, chunk);
    const auto bytes = std::span{chunk}.first(std::min<std::uint64_t>(left, chunk_bytes));
    const std::string text = options.raw ? "" : hex_lines(bytes, word_bytes);
    if (!write_all(options.raw ? std::as_bytes(bytes) : std::as_bytes(std::span{text}))) return;
    left -= bytes.size();
  }
}

}  // namespace headrace::cli
