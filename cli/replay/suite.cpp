// Expands the tests of a hipBLAS or rocBLAS suite into their combinations.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include "replay/fields.hpp"
#include "replay/reader.hpp"

namespace headrace::cli::replay {
namespace {

// Empty lists and large maps take time and give no combination, so steps have their own limit.
constexpr std::size_t max_steps = 20 * max_calls;
constexpr int max_list_depth = 256;
constexpr std::size_t max_dictionary_lists = 64;

struct Range {
  std::int64_t first;
  std::int64_t last;
  std::int64_t step;
};

/// FIRST..LAST or FIRST..LAST..STEP.
std::optional<Range> range_in(const Node& node) {
  if (node.text.find("..") == std::string::npos) return {};
  std::string text = node.text;
  std::erase(text, ' ');
  std::array<std::int64_t, 3> parts{0, 0, 1};
  std::string_view rest = text;
  for (std::int64_t& part : parts) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), part);
    rest = {end, rest.end()};
    if (error != std::errc{}) break;
    if (rest.empty() && parts[2] > 0) return Range{parts[0], parts[1], parts[2]};
    if (!rest.starts_with("..")) break;
    rest.remove_prefix(2);
  }
  stop_at(*node.place,
          fmt::format("'{}' is not a range first..last..step with a step above 0", node.text));
}

/// A part of a suite, or null if it is absent or empty.
const Node* section(const Node& document, const std::string& name, Node::Kind kind) {
  const auto found = document.entries.find(name);
  if (found == document.entries.end() || found->second->is_null()) return nullptr;
  if (found->second->kind != kind) {
    stop_at(*found->second->place,
            fmt::format("{} is not a {}", name, kind == Node::Kind::list ? "list" : "map"));
  }
  return found->second;
}

struct Tally {
  std::size_t combinations = 0;
  std::size_t steps = 0;
};

/// Of one document. With no visitor it only counts.
class Expander {
 public:
  Expander(const Node& document, Tally& tally, const CallVisitor& visit)
      : tests_{document.is_list() ? &document : section(document, "Tests", Node::Kind::list)},
        functions_{section(document, "Functions", Node::Kind::map)},
        types_{section(document, "Datatypes", Node::Kind::list)},
        place_{document.place},
        tally_{tally},
        visit_{visit} {
    for (const TestKey& key : test_keys) keys_.push_back(key.name);
    read_dictionary_lists(section(document, "Dictionary lists to expand", Node::Kind::list));
    defaults_.resize(keys_.size());
    if (const Node* defaults = section(document, "Defaults", Node::Kind::map)) {
      defaults_ = with_entries(defaults_, *defaults, "Defaults");
    }
  }

  void expand_tests() {
    if (tests_ == nullptr) return;
    for (const Node* test : tests_->items) {
      place_ = test->place;
      expand(with_entries(defaults_, *test, "a test"), 0);
    }
  }

 private:
  /// A key whose value is maps to apply in turn; or, with `paired`, a map from each of its values
  /// to the value of that other key.
  struct DictionaryList {
    std::size_t key;
    std::optional<std::size_t> paired = {};
  };

  /// In any case, since suites and logs write kl for KL. Past the end for a key that is not read.
  std::size_t find_key(std::string_view name) const {
    const auto matches = [&](std::string_view key) {
      return key.size() == name.size() && lower_case(key) == lower_case(name);
    };
    return static_cast<std::size_t>(std::ranges::find_if(keys_, matches) - keys_.begin());
  }

  std::size_t add_key(std::string_view name) {
    const std::size_t key = find_key(name);
    if (key == keys_.size()) keys_.push_back(name);
    return key;
  }

  void read_dictionary_lists(const Node* names) {
    if (names == nullptr) {
      for (const char* name : {"arguments", "transA_transB", "alpha_beta", "alphai_betai",
                               "incx_incy", "matrix_size", "precision"}) {
        lists_.push_back({add_key(name)});
      }
      lists_.push_back({key_number("function"), key_number("precision")});
      return;
    }
    if (names->items.size() > max_dictionary_lists) {
      stop_at(*names->place, fmt::format("over {} dictionary lists", max_dictionary_lists));
    }
    for (const Node* name : names->items) {
      if (name->is_scalar()) lists_.push_back({add_key(name->text)});
      if (name->entries.size() != 1) continue;
      const auto& [key, paired] = *name->entries.begin();
      lists_.push_back({add_key(key), add_key(paired->text)});
    }
  }

  void spend(std::size_t steps) {
    tally_.steps += steps;
    if (tally_.steps <= max_steps) return;
    stop_at(*place_, fmt::format("expanding the tests takes over {} steps", max_steps));
  }

  TestValues with_entries(TestValues values, const Node& map, std::string_view what) {
    if (!map.is_map()) stop_at(*map.place, fmt::format("{} is not a map", what));
    spend(map.entries.size());
    for (const auto& [name, value] : map.entries) {
      if (const std::size_t key = find_key(name); key < keys_.size()) values[key] = value;
    }
    return values;
  }

  // Each of these three expands the first thing of its kind, and says whether there was one.

  bool expand_dictionary_list(TestValues& values, int depth) {
    for (const auto& [key, paired] : lists_) {
      const Node* list = values[key];
      if (list == nullptr || list->is_scalar() || (paired && list->is_list())) continue;
      values[key] = nullptr;
      if (paired) {
        for (const auto& [name, value] : list->entries) {
          const Node scalar{.place = list->place, .text = name};
          values[key] = &scalar;
          values[*paired] = value;
          expand(values, depth);
        }
      } else {
        const std::string what = fmt::format("an item of {}", keys_[key]);
        if (list->is_map()) expand(with_entries(values, *list, what), depth);
        for (const Node* item : list->items) expand(with_entries(values, *item, what), depth);
      }
      return true;
    }
    return false;
  }

  bool expand_list_or_range(TestValues& values, int depth) {
    for (std::size_t key = 0; key < test_keys.size(); ++key) {
      const Node* value = values[key];
      if (value == nullptr) continue;
      if (value->is_list()) {
        for (const Node* item : value->items) {
          values[key] = item;
          expand(values, depth);
        }
        return true;
      }
      const std::optional<Range> range = range_in(*value);
      if (!range) continue;
      // rocBLAS and hipBLAS pass over such a range too.
      if (range->first > range->last && visit_ && empty_ranges_.insert(value).second) {
        warn("{}: the range {} is empty", *value->place, printable(value->text));
      }
      for (std::int64_t number = range->first; number <= range->last;) {
        const Node scalar{.place = value->place, .text = std::to_string(number)};
        values[key] = &scalar;
        expand(values, depth);
        if (__builtin_add_overflow(number, range->step, &number)) break;
      }
      return true;
    }
    return false;
  }

  bool expand_typed_function(TestValues& values, int depth) {
    if (functions_ == nullptr) return false;
    for (const std::size_t key : {key_number("rocblas_function"), key_number("hipblas_function")}) {
      if (values[key] == nullptr) continue;
      const auto found = functions_->entries.find(values[key]->text);
      if (found == functions_->entries.end()) continue;
      values[key] = nullptr;
      expand(with_entries(values, *found->second, found->first), depth);
      return true;
    }
    return false;
  }

  void expand(TestValues values, int depth) {
    spend(1);
    if (depth++ == max_list_depth)
      stop_at(*place_, fmt::format("lists nest over {} deep", max_list_depth));
    if (expand_dictionary_list(values, depth) || expand_list_or_range(values, depth) ||
        expand_typed_function(values, depth)) {
      return;
    }
    if (++tally_.combinations > max_calls) {
      stop_at(*place_, fmt::format("the tests have over {} combinations", max_calls));
    }
    for (std::size_t key = test_keys.size(); key < keys_.size(); ++key) {
      if (values[key] != nullptr && values[key]->is_scalar()) {
        stop_at(*values[key]->place, fmt::format("{} is not a map or a list of maps", keys_[key]));
      }
    }
    if (visit_) visit_(to_call(*place_, std::move(values), defaults_, types_));
  }

  const Node* tests_;
  const Node* functions_;
  const Node* types_;
  const std::string* place_;  ///< of the test in hand
  Tally& tally_;
  const CallVisitor& visit_;
  std::vector<std::string_view> keys_;
  std::vector<DictionaryList> lists_;
  TestValues defaults_;
  std::set<const Node*> empty_ranges_;
};

}  // namespace

void read_suite(const std::string& path, const CallVisitor& visit) {
  const YamlFile file{path};
  // Counting first refuses a runaway product before any time goes into its rows.
  for (const CallVisitor& visitor : {CallVisitor{}, visit}) {
    Tally tally;
    for (const Node* document : file.documents()) {
      if (!document->text.empty()) {
        stop_at(*document->place, "not a suite or a profile log; bench commands go to --replay");
      }
      Expander{*document, tally, visitor}.expand_tests();
    }
    if (tally.combinations == 0) stop_at(file_label(path), "there are no Tests");
  }
}

}  // namespace headrace::cli::replay
