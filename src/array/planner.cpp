// One sweep from the last node to the first. By the time that it reaches a node, it knows each
// kernel that reads it, and where. The node is computed inside those kernels if that costs less
// than storing it and they have room for its inputs. Otherwise it becomes an output: of the first
// kernel to read it if that reads each element once, or else of a kernel that runs earlier.

#include "array/planner.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "array/functions.hpp"

namespace headrace::array {
namespace {

/// Compiling takes time in proportion to this.
constexpr int max_nodes_in_kernel = 1200;

/// Large kernels have levels that are multiples of this, so that small ones between them do not
/// keep two folds of one array apart.
constexpr int level_step = 64;

/// The most values that a fold's state can need.
constexpr int fields_of(Fold fold) { return fold >= Fold::var ? 6 : fold == Fold::prod ? 3 : 2; }

struct Use {
  int kernel;
  Placement at;

  bool operator==(const Use&) const = default;
};

/// What a kernel has so far, of each thing that is limited.
struct Load {
  int operands =
      0;  // its outputs, and what it reads that is not yet known to be computed inside it
  int nodes = 0;
  int fields = 0;
  std::vector<int> scalars;

  bool fits() const {
    return operands <= ir::max_operands && nodes <= max_nodes_in_kernel &&
           fields <= ir::max_fields && std::ssize(scalars) <= ir::max_scalars;
  }
};

struct Draft {
  const Node* first;  // of its outputs, which gives its form
  int level;          // it runs before every kernel of a lower level that it is joined to
  double points;
  std::uint64_t sources = 0;
  Load load = {};
  std::vector<int> outputs = {};
  std::vector<int> earlier = {};  // kernels that it must follow
};

struct Facts {
  double work = 0;            // instructions for one element, with what would be computed for it
  std::uint64_t sources = 0;  // a bit for each large array that it would read; some share one
  std::vector<Use> uses;
  std::vector<int> whole_readers;  // kernels that take its storage whole
  int overwriter = -1;             // the kernel that could update its memory in place
};

bool is_elementwise(const Node& node) {
  return node.kind == Kind::map || node.kind == Kind::gather || node.kind == Kind::roll;
}

bool seeks_place(const Node& node) {
  return node.kind == Kind::fold && (node.fold == Fold::argmin || node.fold == Fold::argmax);
}

double count_points(const Node& node) {
  double points = 1;
  for (const Index extent : points_of(node)) points *= static_cast<double>(extent);
  return points;
}

class Planner {
 public:
  Planner(const Trace& trace, const Costs& costs)
      : trace_{trace}, costs_{costs}, facts_(trace.entries.size()) {}

  std::vector<Group> plan() && {
    for (int k = 0; k < trace_.pending_count; ++k) estimate(k);
    for (int k = trace_.pending_count - 1; k >= 0; --k) {
      if (entry(k).node->kind != Kind::offset && !try_inlining(k)) store(k);
    }
    for (int k = 0; k < std::ssize(facts_); ++k) order_before_overwriter(k);
    std::vector<Group> groups;
    std::vector<bool> is_listed(drafts_.size());
    // In the order of the calls, which frees memory about as early as running each at once would.
    for (auto kernel = stores_.rbegin(); kernel != stores_.rend(); ++kernel)
      list(*kernel, is_listed, groups);
    return groups;
  }

 private:
  const Entry& entry(int k) const { return trace_.entries[k]; }

  void estimate(int k) {
    const Node& node = *entry(k).node;
    const double terms = node.kind == Kind::fold ? static_cast<double>(terms_of(node)) : 1;
    Facts& own = facts_[k];
    own.work = node.kind == Kind::map      ? cost_of(node.function, node.operand_type)
               : node.kind == Kind::gather ? 8
                                           : 1;
    for (int j = 0; j < node.input_count; ++j) {
      const int input = entry(k).inputs[j];
      if (input < 0 ||
          4 * static_cast<double>(node.inputs[j].layout->distinct) <= count_points(node))
        continue;
      const Node& source = *entry(input).node;
      const bool is_computed = !entry(input).is_in_memory && input != whole_input_of(entry(k)) &&
                               (is_elementwise(source) || (source.kind == Kind::fold &&
                                                           terms_of(source) <= max_unrolled_terms));
      own.sources |= is_computed ? facts_[input].sources : std::uint64_t{1} << input % 64;
      if (is_computed && (j == 0 || input != entry(k).inputs[0])) own.work += facts_[input].work;
    }
    own.work = std::min(own.work * terms, 1e4);
  }

  /// The highest level of a kernel that must run after the node is stored, but for `except`; or -1.
  int latest_level(int k, int except = -1) const {
    int level = -1;
    for (const Use& use : facts_[k].uses) {
      if (use.kernel != except) level = std::max(level, drafts_[use.kernel].level);
    }
    for (const int kernel : facts_[k].whole_readers) level = std::max(level, drafts_[kernel].level);
    for (const int input : entry(k).inputs) {
      const int overwriter = input < 0 ? -1 : facts_[input].overwriter;
      if (overwriter >= 0) level = std::max(level, drafts_[overwriter].level);
    }
    return level;
  }

  /// Whether computing the node where it is read would force an update to copy its storage.
  bool outlives_an_input(int k) const {
    return std::ranges::any_of(entry(k).inputs, [&](int input) {
      const int overwriter = input < 0 ? -1 : facts_[input].overwriter;
      if (overwriter < 0 || entry(k).node->layout->size > entry(input).node->layout->size)
        return false;
      return std::ranges::any_of(facts_[k].uses, [&](const Use& use) {
        return use.kernel != overwriter && drafts_[use.kernel].level <= drafts_[overwriter].level;
      });
    });
  }

  bool is_cheaper_inlined(int k, std::size_t kernels) const {
    const Facts& own = facts_[k];
    const auto size = static_cast<double>(entry(k).node->layout->size);
    double points = 0;
    for (const Use& use : own.uses) points += drafts_[use.kernel].points;
    if (points <= size) return true;
    const auto bytes = static_cast<double>(size_of(entry(k).node->type)) * size;
    const double source_bytes = std::popcount(own.sources) * std::max(bytes, 4 * size);
    const auto readers = static_cast<double>(kernels);
    return own.work * (points - size) * costs_.instruction + (readers - 1) * source_bytes <=
           (1 + readers) * bytes + costs_.launch;
  }

  /// Adds to a kernel's load that of computing a node from `reads`. `added` has the reads so far.
  void charge(Load& load, int kernel, int k, std::span<const Read> reads,
              std::vector<Read>& added) const {
    const Node& node = *entry(k).node;
    for (const Read& read : reads) {
      if (std::ranges::count(facts_[read.entry].uses, Use{kernel, read.at}) > 0 ||
          std::ranges::count(added, read) > 0)
        continue;
      added.push_back(read);
      ++load.operands;
    }
    load.nodes += std::max(static_cast<int>(reads.size()) - 2, 1);
    if (node.kind == Kind::roll || node.kind == Kind::gather) ++load.operands;
    for (int j = 0; j < node.input_count; ++j) {
      if (node.inputs[j].layout) continue;
      for (const int scalar :
           std::span{entry(k).scalars[j]}.first(is_complex(node.operand_type) ? 2 : 1)) {
        if (std::ranges::count(load.scalars, scalar) == 0) load.scalars.push_back(scalar);
      }
    }
  }

  void commit(int kernel, int k, Load load, std::span<const Read> added) {
    drafts_[kernel].load = std::move(load);
    for (const Read& read : added) facts_[read.entry].uses.push_back({kernel, read.at});
    if (const int whole = whole_input_of(entry(k)); whole >= 0)
      facts_[whole].whole_readers.push_back(kernel);
  }

  bool try_inlining(int k) {
    const Facts& own = facts_[k];
    if (entry(k).must_store || !own.whole_readers.empty() || outlives_an_input(k)) return false;
    std::map<int, std::pair<Load, std::vector<Read>>> changes;
    for (const Use& use : own.uses) {
      const Draft& draft = drafts_[use.kernel];
      const auto reads = inlined_reads(entry(k), points_of(*draft.first), use.at);
      // Only a map is launched in pieces, one for each side of a wrap.
      const bool is_map = is_elementwise(*draft.first) || draft.first->kind == Kind::update;
      if (!reads || (entry(k).node->kind == Kind::roll && !is_map)) return false;
      auto& [load, added] =
          changes.try_emplace(use.kernel, draft.load, std::vector<Read>{}).first->second;
      --load.operands;
      charge(load, use.kernel, k, *reads, added);
    }
    const auto fits = [](const auto& change) { return change.second.first.fits(); };
    if (!std::ranges::all_of(changes, fits) || !is_cheaper_inlined(k, changes.size())) return false;
    for (auto& [kernel, change] : changes)
      commit(kernel, k, std::move(change.first), change.second);
    return true;
  }

  bool try_joining(int kernel, int k) {
    const Node& node = *entry(k).node;
    Load load = drafts_[kernel].load;
    const auto is_own = [&](const Use& use) { return use.kernel == kernel; };
    load.operands += 1 - static_cast<int>(std::ranges::count_if(facts_[k].uses, is_own));
    if (seeks_place(node) || node.kind == Kind::compact) ++load.operands;
    if (node.kind == Kind::fold) load.fields += fields_of(node.fold);
    std::vector<Read> added;
    charge(load, kernel, k, own_reads(entry(k)), added);
    if (!load.fits()) return false;
    commit(kernel, k, std::move(load), added);
    Draft& draft = drafts_[kernel];
    draft.outputs.insert(draft.outputs.begin(), k);
    draft.sources |= facts_[k].sources;
    stores_.push_back(kernel);
    const auto precede = [&](int reader) {
      if (reader != kernel) drafts_[reader].earlier.push_back(kernel);
    };
    for (const Use& use : facts_[k].uses) precede(use.kernel);
    std::ranges::for_each(facts_[k].whole_readers, precede);
    return true;
  }

  static bool may_share_kernel(const Node& a, const Node& b) {
    if (is_elementwise(a) && is_elementwise(b)) return a.layout->hash == b.layout->hash;
    // Back ends have a faster way for a lone argmin or argmax.
    return a.kind == Kind::fold && b.kind == Kind::fold && a.axes == b.axes &&
           points_of(a) == points_of(b) && !seeks_place(a) && !seeks_place(b);
  }

  bool try_joining_a_reader(int k) {
    const Node& node = *entry(k).node;
    const std::vector<Use>& uses = facts_[k].uses;
    // A graph capture may take in the reader's kernel, which would then not run now.
    if (uses.empty() || !is_elementwise(node) ||
        (trace_.scope == Scope::only_roots && entry(k).is_live))
      return false;
    const int kernel = std::ranges::max(uses, {}, [&](const Use& use) {
                         return drafts_[use.kernel].level;
                       }).kernel;
    const auto reads_elsewhere = [&](const Use& use) {
      return use.kernel == kernel && use.at != output_of(node);
    };
    return drafts_[kernel].level > latest_level(k, kernel) &&
           may_share_kernel(*drafts_[kernel].first, node) &&
           std::ranges::none_of(uses, reads_elsewhere) && try_joining(kernel, k);
  }

  void store(int k) {
    if (try_joining_a_reader(k)) return;
    const Node& node = *entry(k).node;
    const double points = count_points(node);
    const int after = latest_level(k);
    const bool is_small = std::ranges::any_of(
        facts_[k].uses, [&](const Use& use) { return drafts_[use.kernel].points >= 8 * points; });
    const int level = after < 0 || is_small ? after + 1 : (after / level_step + 1) * level_step;
    std::vector<int>& peers = levels_[level];
    // Large nodes that read nothing in common gain little together, and would hold their memory
    // longer.
    for (const int peer : peers) {
      const bool gains =
          (drafts_[peer].sources & facts_[k].sources) != 0 || 8 * points < costs_.launch;
      if (gains && may_share_kernel(*drafts_[peer].first, node) && try_joining(peer, k)) return;
    }
    const auto kernel = static_cast<int>(drafts_.size());
    drafts_.push_back({&node, level, points});
    peers.push_back(kernel);
    try_joining(kernel, k);
    const int base = entry(k).inputs[0];
    if (node.kind == Kind::update && !entry(base).is_live) facts_[base].overwriter = kernel;
  }

  void order_before_overwriter(int k) {
    const int overwriter = facts_[k].overwriter;
    if (overwriter < 0) return;
    const auto precede = [&](int reader) {
      if (drafts_[reader].level > drafts_[overwriter].level)
        drafts_[overwriter].earlier.push_back(reader);
    };
    for (const Use& use : facts_[k].uses) precede(use.kernel);
    std::ranges::for_each(facts_[k].whole_readers, precede);
  }

  void list(int kernel, std::vector<bool>& is_listed, std::vector<Group>& groups) {
    if (is_listed[kernel]) return;
    is_listed[kernel] = true;
    const std::vector<int>& earlier = drafts_[kernel].earlier;
    for (auto other = earlier.rbegin(); other != earlier.rend(); ++other)
      list(*other, is_listed, groups);
    groups.push_back({drafts_[kernel].outputs});
  }

  const Trace& trace_;
  Costs costs_;
  std::vector<Facts> facts_;  // by entry
  std::vector<Draft> drafts_;
  std::map<int, std::vector<int>> levels_;  // the kernels of each
  std::vector<int> stores_;                 // the kernel of each stored node, the last first
};

}  // namespace

Costs costs_of(const DeviceInfo& info) {
  return info.backend == Backend::cpu ? Costs{1.0 / 3, 3e4} : Costs{1.0 / 8, 8e6};
}

std::vector<Group> group_nodes(const Trace& trace, const Costs& costs) {
  return Planner{trace, costs}.plan();
}

}  // namespace headrace::array
