#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace headrace::cli::replay {

/// An alias is the node that it names, and merge keys are already applied. There are no cycles.
struct Node {
  enum class Kind : std::uint8_t { scalar, list, map };

  Kind kind = Kind::scalar;
  const std::string* place = nullptr;  ///< FILE:LINE
  std::string text = {};
  std::vector<const Node*> items = {};
  std::map<std::string, const Node*> entries = {};

  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  bool is_null() const { return is_scalar() && text.empty(); }
};

/// A YAML file in which each line `include: FILE` stands for the text of that file.
class YamlFile {
 public:
  explicit YamlFile(const std::string& path);
  YamlFile(const YamlFile&) = delete;
  YamlFile& operator=(const YamlFile&) = delete;

  const std::vector<const Node*>& documents() const { return documents_; }

 private:
  std::vector<std::string> places_;  ///< of each line of the joined text
  std::deque<Node> nodes_;
  std::vector<const Node*> documents_;
};

}  // namespace headrace::cli::replay
