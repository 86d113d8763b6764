#pragma once

#include <optional>
#include <string>

namespace headrace::cli {

/// The flags of `headrace random`, as given.
struct StreamOptions {
  std::string engine = "philox4x32-10";
  std::string seed = "0";
  std::string stream = "0";
  std::optional<std::string> count;
  bool raw = false;
  std::string device = "cpu";
};

/// Writes an engine's words to stdout, until the count is reached or the reader leaves.
void stream_words(const StreamOptions& options);

}  // namespace headrace::cli
