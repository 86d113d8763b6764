#pragma once

#include <optional>
#include <random>
#include <set>
#include <vector>

#include "tune/cells.hpp"

namespace headrace::cli::tune {

/// Proposes each change of one setting to the best so far, until none gains. Then it proposes
/// changes of two, since a tile's sides trade against each other.
class Search {
 public:
  Search(tuning::Family family, Device device, const tuning::Settings& start);

  /// None that it has proposed before, and nothing at the end.
  std::optional<tuning::Settings> next();

  /// What the next calls of next() give, if none of them is adopted.
  std::vector<tuning::Settings> upcoming(std::size_t most) const;

  void adopt(const tuning::Settings& settings);

  const tuning::Settings& best() const { return best_; }

  /// Whether every value of every setting has had a turn.
  bool has_made_a_pass() const { return turn_ >= changes_.size(); }

 private:
  struct Change {
    std::optional<tuning::Knob> knob;  // else the cache policy
    int value;
  };

  static tuning::Settings changed(tuning::Settings settings, const Change& change);
  std::optional<tuning::Settings> propose();

  std::vector<Change> changes_;
  tuning::Settings best_;
  std::set<tuning::Settings> seen_;
  std::size_t turn_ = 0;
  std::size_t turns_with_no_gain_ = 0;
  std::minstd_rand random_;
};

}  // namespace headrace::cli::tune
