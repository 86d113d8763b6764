#include "replay/yaml.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <filesystem>
#include <new>
#include <optional>

#include "replay/reader.hpp"

namespace headrace::cli::replay {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_text_mib = 16;
constexpr std::size_t max_lines = 1'000'000;
constexpr int max_includes = 256;
constexpr int max_depth = 64;
constexpr std::size_t max_aliased_nodes = 1'000'000;

/// The file that a line includes, if it is such a line.
std::optional<std::string_view> included_name(std::string_view line) {
  constexpr std::string_view word = "include";
  if (!line.starts_with(word)) return {};
  line = trimmed(line.substr(word.size()));
  if (!line.starts_with(':')) return {};
  line = line.substr(1, std::min(line.find(" #"), line.find("\t#")) - 1);
  return trimmed(line, " \t\"'");
}

/// Beside the including file, or else in an `include` folder above it: hipBLAS's tests name
/// clients/include/hipblas_common.yaml with no folder, and rely on their build's search path.
fs::path find_included(const fs::path& including, const fs::path& name) {
  fs::path beside = including.parent_path() / name;
  std::error_code error;
  if (name.has_parent_path() || fs::exists(beside, error)) return beside;
  for (fs::path folder = fs::absolute(including).lexically_normal(); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (fs::path found = folder / "include" / name; fs::is_regular_file(found, error)) return found;
  }
  return beside;
}

/// Joins files as text, before parsing, since their aliases name each other's anchors.
class Joiner {
 public:
  std::string text;
  std::vector<std::string> places;

  void append(const std::string& path) {
    open_files_.emplace_back(path);
    read_lines(path, [&](std::string_view line, const std::string& place) {
      if (const auto name = included_name(line)) {
        include(find_included(path, *name), place);
        return;
      }
      text.append(line) += '\n';
      places.push_back(place);
      if (text.size() > max_text_mib << 20 || places.size() > max_lines) {
        stop_at(place, fmt::format("the text, with its includes, has over {} MiB or {} lines",
                                   max_text_mib, max_lines));
      }
    });
    open_files_.pop_back();
  }

 private:
  void include(const fs::path& path, const std::string& place) {
    std::error_code error;
    // A pipe or a terminal would be waited for.
    if (!fs::is_regular_file(path, error)) {
      stop_at(place, fmt::format("cannot include {}: {}", path.string(),
                                 error ? error.message() : "it is not a file"));
    }
    for (const fs::path& open : open_files_) {
      if (fs::equivalent(open, path, error)) {
        stop_at(place, fmt::format("the includes form a cycle through {}", path.string()));
      }
    }
    if (++includes_ > max_includes) stop_at(place, fmt::format("over {} includes", max_includes));
    append(path == "-" ? "./-" : path.string());
  }

  std::vector<fs::path> open_files_;
  int includes_ = 0;
};

/// Builds nodes from libyaml's events, because its own loader has no limits and no merge keys.
class Loader {
 public:
  Loader(std::string_view text, const std::vector<std::string>& places, std::deque<Node>& nodes)
      : text_{text}, places_{places}, nodes_{nodes} {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc{};
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::vector<const Node*> documents() {
    std::vector<const Node*> roots;
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      advance();
      roots.push_back(read_node(0));
    }
    return roots;
  }

 private:
  struct Anchor {
    const Node* node;
    std::size_t size;  ///< in nodes, with its aliases written out
  };

  static std::string text_of(const yaml_char_t* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }

  const std::string& place_of(std::size_t line) const {
    return places_[std::min(line, places_.size() - 1)];
  }

  [[noreturn]] void stop_at_syntax() const {
    if (parser_.problem == nullptr) throw std::bad_alloc{};
    if (parser_.error == YAML_READER_ERROR) {
      const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
      stop_at(place_of(static_cast<std::size_t>(line)),
              fmt::format("not UTF-8 text: {}", parser_.problem));
    }
    std::string_view line = text_;
    for (std::size_t k = 0; k < parser_.problem_mark.line; ++k)
      line.remove_prefix(line.find('\n') + 1);
    const std::size_t column = parser_.problem_mark.column;
    std::string cause = parser_.problem;
    if (column < line.size() && line[column] == '\t') {
      cause = "YAML takes no tab here; use spaces";
    } else if (parser_.context != nullptr) {
      cause += fmt::format(", {} from {}", parser_.context, place_of(parser_.context_mark.line));
    }
    stop_at(place_of(parser_.problem_mark.line), cause);
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) stop_at_syntax();
    return event_.type;
  }

  const Node* read_alias(const std::string& place) {
    const std::string name = text_of(event_.data.alias.anchor);
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      stop_at(place, fmt::format("*{} names no anchor that ends before it", name));
    }
    aliased_nodes_ += found->second.size;
    if (aliased_nodes_ > max_aliased_nodes) {
      stop_at(place, fmt::format("the aliases stand for over {} values", max_aliased_nodes));
    }
    return found->second.node;
  }

  void read_entries(Node& map, int depth) {
    std::vector<const Node*> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const Node* key = read_node(depth);
      if (!key->is_scalar()) stop_at(*key->place, "a key is a list or a map");
      advance();
      const Node* value = read_node(depth);
      if (key->text != "<<") {
        map.entries[key->text] = value;
      } else if (value->is_list()) {
        merged.insert(merged.end(), value->items.begin(), value->items.end());
      } else {
        merged.push_back(value);
      }
    }
    // The map's own keys win, and then those merged first.
    for (const Node* source : merged) {
      if (!source->is_map()) stop_at(*map.place, "<< takes a map or a list of maps");
      map.entries.insert(source->entries.begin(), source->entries.end());
    }
  }

  /// The node that begins at the current event.
  const Node* read_node(int depth) {
    const std::string& place = place_of(event_.start_mark.line);
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(place);
    if (depth == max_depth) stop_at(place, fmt::format("values nest over {} deep", max_depth));
    const std::size_t size_before = nodes_.size() + aliased_nodes_;
    Node& node = nodes_.emplace_back(Node{.place = &place});
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      node.text = text_of(event_.data.scalar.value);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      node.kind = Node::Kind::list;
      while (advance() != YAML_SEQUENCE_END_EVENT) node.items.push_back(read_node(depth + 1));
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      node.kind = Node::Kind::map;
      read_entries(node, depth + 1);
    }
    if (!anchor.empty()) anchors_[anchor] = {&node, nodes_.size() + aliased_nodes_ - size_before};
    return &node;
  }

  std::string_view text_;
  const std::vector<std::string>& places_;
  std::deque<Node>& nodes_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchor> anchors_;
  std::size_t aliased_nodes_ = 0;
};

}  // namespace

YamlFile::YamlFile(const std::string& path) {
  Joiner joiner;
  joiner.append(path);
  places_ = std::move(joiner.places);
  documents_ = Loader{joiner.text, places_, nodes_}.documents();
}

}  // namespace headrace::cli::replay
