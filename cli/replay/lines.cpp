#include "replay/reader.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace headrace::cli::replay {
namespace {

constexpr std::size_t max_line_mib = 16;

/// False at the end of the file. A lone CR ends a line too: progress bars write them into logs.
bool read_line(std::FILE* file, std::string& line, const std::string& place) {
  line.clear();
  int byte = 0;
  while ((byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r') {
    if (line.size() == max_line_mib << 20)
      stop("{}: the line has over {} MiB", place, max_line_mib);
    line += static_cast<char>(byte);
  }
  if (byte == '\r') {
    if (const int next = getc_unlocked(file); next != '\n') std::ungetc(next, file);
  }
  return byte != EOF || !line.empty();
}

}  // namespace

void read_lines(const std::string& path, const LineVisitor& visit) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened{
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb")};
  std::FILE* file = path == "-" ? stdin : opened.get();
  if (file == nullptr) stop("cannot read {}: {}", path, std::strerror(errno));
  const std::string label = file_label(path);
  std::string line;
  for (std::size_t number = 1;; ++number) {
    const std::string place = fmt::format("{}:{}", label, number);
    const bool has_line = read_line(file, line, place);
    if (std::ferror(file) != 0) stop("cannot read {}: {}", label, std::strerror(errno));
    if (!has_line) return;
    if (number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      stop_at(place, "the file is in UTF-16; save it as UTF-8");
    }
    // On any line, since files are joined with cat.
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    line.erase(line.find_last_not_of(" \t") + 1);
    visit(line, place);
  }
}

std::string printable(std::string_view text) {
  constexpr std::size_t max_bytes = 400;
  std::string shown{text.substr(0, max_bytes)};
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return text.size() > max_bytes ? shown + "..." : shown;
}

void stop_at(std::string_view place, std::string_view cause) {
  stop("{}: {}", place, printable(cause));
}

}  // namespace headrace::cli::replay
