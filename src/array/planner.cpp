// One sweep from the last node to the first. By the time that it reaches a node, it knows each
// kernel that reads it, and where. The node is computed inside those kernels if that costs less
// than storing it and they have room for its inputs. Otherwise it becomes an output: of the first
// kernel to read it if that reads each element once, or else of a kernel that runs earlier.
//
// A kernel's inputs so far may be too many for a while, and then turn out to come from a few. So
// the first sweep ignores that limit, and a second keeps to it if the first ended past it.
//
// A kernel that takes in a fold or a scan along some of its axes becomes a row program.

#include "array/planner.hpp"

#include <algorithm>
#include <map>

#include "array/blocking.hpp"
#include "array/functions.hpp"
#include "array/load.hpp"
#include "problems/fused.hpp"

namespace headrace::array {
namespace {

/// Large kernels have levels that are multiples of this, so that small ones between them do not
/// keep two folds of one array apart.
constexpr int level_step = 64;

/// How many of the latest kernels a node is offered to.
constexpr int max_peers = 64;

struct Use {
  int kernel;
  Placement at;
  std::optional<Box> box = {};

  Read of(int entry) const { return {entry, at, box}; }
  bool operator==(const Use&) const = default;
};

/// What taking in a node changes of a kernel.
struct Contents {
  Load load = {};
  unsigned row_axes = 0;
  int row_folds = 0;              // that it has taken in
  bool must_be_cut = false;       // into a launch for each piece of a piecewise node
  std::vector<int> updates = {};  // that it has taken in, and that are piecewise there
};

struct Draft {
  int lead;
  int level;  // it runs before every kernel of a lower level that it is joined to
  double points;
  std::uint64_t sources = 0;
  Contents contents = {};
  std::vector<Read> outputs = {};
  std::vector<int> folds = {};
  std::vector<int> earlier = {};  // kernels that it must follow
};

struct Readers {
  std::vector<Use> uses;
  std::vector<int> whole;  // kernels that take the storage whole
  int overwriter = -1;     // the kernel that could update its memory in place
};

class Planner {
 public:
  Planner(const Trace& trace, const Costs& costs, std::span<const Estimate> estimates,
          bool is_strict)
      : trace_{trace},
        costs_{costs},
        is_strict_{is_strict},
        estimates_{estimates},
        readers_(trace.entries.size()) {}

  /// Empty if some kernel has too much.
  std::vector<Group> plan() && {
    for (int k = trace_.pending_count - 1; k >= 0; --k) {
      if (node(k).kind != Kind::offset && !try_inlining(k) && !try_joining_a_reader(k)) store(k);
    }
    const auto is_too_full = [&](const Draft& draft) {
      return !draft.contents.load.fits(trace_, costs_);
    };
    if (!is_strict_ && std::ranges::any_of(drafts_, is_too_full)) return {};
    for (int k = 0; k < std::ssize(readers_); ++k) order_before_overwriter(k);
    for (int kernel = 0; kernel < std::ssize(drafts_); ++kernel) consider_columns(kernel);
    std::vector<Group> groups;
    std::vector<bool> is_listed(drafts_.size());
    // In the order of the calls, which frees memory about as early as running each at once would.
    for (auto kernel = stores_.rbegin(); kernel != stores_.rend(); ++kernel)
      list(*kernel, is_listed, groups);
    return groups;
  }

 private:
  const Entry& entry(int k) const { return trace_.entries[k]; }
  const Node& node(int k) const { return *entry(k).node; }
  const Extents& points(int kernel) const { return points_of(entry(drafts_[kernel].lead)); }

  bool is_map(int kernel) const { return entry(drafts_[kernel].lead).is_elementwise(); }

  template <class Visit>
  void for_each_reader(int k, const Visit& visit) const {
    for (const Use& use : readers_[k].uses) visit(use.kernel);
    std::ranges::for_each(readers_[k].whole, visit);
  }

  /// The highest level of a kernel that must run after the node is stored, but for `except`; or -1.
  int latest_level(int k, int except = -1) const {
    int level = -1;
    for_each_reader(k, [&](int kernel) {
      if (kernel != except) level = std::max(level, drafts_[kernel].level);
    });
    for (const int input : entry(k).inputs) {
      const int overwriter = input < 0 ? -1 : readers_[input].overwriter;
      if (overwriter >= 0) level = std::max(level, drafts_[overwriter].level);
    }
    return level;
  }

  /// Whether computing the node where it is read would force an update to copy its storage.
  bool outlives_an_input(int k) const {
    return std::ranges::any_of(entry(k).inputs, [&](int input) {
      const int overwriter = input < 0 ? -1 : readers_[input].overwriter;
      if (overwriter < 0 || node(k).layout->size > node(input).layout->size) return false;
      return std::ranges::any_of(readers_[k].uses, [&](const Use& use) {
        return use.kernel != overwriter && drafts_[use.kernel].level <= drafts_[overwriter].level;
      });
    });
  }

  /// Whether a kernel can be a row program along these axes.
  bool takes_rows(int kernel, const Contents& contents, unsigned row_axes) const {
    if (contents.row_axes != 0) return contents.row_axes == row_axes;
    const Draft& draft = drafts_[kernel];
    const Node& lead = node(draft.lead);
    if (contents.must_be_cut || lead.kind >= Kind::compact || entry(draft.lead).unrolled)
      return false;
    if (!fills_device(count_points(points(kernel), ~row_axes),
                      count_points(points(kernel), row_axes), costs_))
      return false;
    if (is_map(kernel)) return true;
    const unsigned all = still_axes(points(kernel));
    const bool is_resident = count_points(points(kernel), row_axes) <= detail::max_resident_row;
    if (row_axes == (all & lead.axes)) return lead.kind == Kind::fold || is_resident;
    // Its own folds are then of the columns, which small work would have to compile for.
    const auto is_simple = [&](const Read& output) {
      return carries_one_value(node(output.entry));
    };
    return lead.kind == Kind::fold && row_axes == (all & ~unsigned{lead.axes}) && is_resident &&
           row_axes != all && draft.points > 1 << 16 &&
           std::ranges::all_of(draft.outputs, is_simple);
  }

  /// If a use needs the node once for each row of a likely row program, the axes of those rows.
  unsigned rows_of(int k, const Use& use) const {
    const int fold = estimates_[k].row_fold;
    const unsigned axes = still_axes(points(use.kernel), use.at);
    const bool matches =
        fold >= 0 && !use.box && count_points(points(use.kernel), axes) == terms_of(node(fold));
    return matches && takes_rows(use.kernel, drafts_[use.kernel].contents, axes) ? axes : 0;
  }

  /// Whether the node is an update whose pieces the kernel is too small to launch apart.
  bool is_selected(int kernel, int k) const {
    return entry(k).region && costs_.selects &&
           (!is_map(kernel) || drafts_[kernel].points < costs_.launch / 2);
  }

  /// How many of the node's elements a kernel would compute, if its threads were so blocked.
  double times_in(int kernel, int k, const Blocking& blocking) const {
    std::vector<Placement> places;
    double times = 0;
    for (const Use& use : readers_[k].uses) {
      if (use.kernel != kernel) continue;
      const Index each = use.box ? count_points(use.box->extents())
                                 : count_points(points(kernel), ~rows_of(k, use));
      for (Index part = 0; part < blocking.count; ++part) {
        const Placement at = blocking.part(use.at, points(kernel), part);
        if (std::ranges::count(places, at) > 0) continue;
        places.push_back(at);
        times += static_cast<double>(each) / static_cast<double>(blocking.count);
      }
    }
    return times;
  }

  double times_in(int kernel, int k) const {
    double times = times_in(kernel, k, {});
    if (node(drafts_[kernel].lead).kind == Kind::prologue)
      return times * drafts_[kernel].points / static_cast<double>(count_points(points(kernel)));
    if (!is_map(kernel) || drafts_[kernel].contents.row_axes != 0 || is_selected(kernel, k))
      return times;
    for (const Blocking& blocking :
         blockings_of(points(kernel), output_of(entry(drafts_[kernel].lead)), costs_))
      times = std::min(times, times_in(kernel, k, blocking));
    return times;
  }

  bool is_cheaper_inlined(int k, const std::map<int, Contents>& kernels) const {
    if (node(k).is_constant()) return true;
    const Estimate& own = estimates_[k];
    const auto size = static_cast<double>(node(k).layout->size);
    double times = 0;
    double work = own.work;
    for (const auto& [kernel, contents] : kernels) {
      times += times_in(kernel, k);
      if (is_selected(kernel, k)) work = own.work + 3 * work_of_piece;
    }
    if (times < size + 1 || (own.row_fold >= 0 && own.row_fold != k && times <= 4 * size))
      return true;
    if (entry(k).suits_rows) return false;
    const bool is_cached = std::ranges::any_of(kernels, [&](const auto& kernel) {
      return estimates_[drafts_[kernel.first].lead].stays_in_cache;
    });
    const double elements = is_cached ? size / 4 : size;
    const auto bytes = static_cast<double>(size_of(node(k).type)) * elements;
    const double source_bytes = own.source_bytes * elements;
    const auto readers = static_cast<double>(kernels.size());
    return work * (times - size) * costs_.instruction + (readers - 1) * source_bytes <=
           (1 + readers) * bytes + costs_.launch;
  }

  /// Whether a kernel can tell apart the pieces of a node, at a price worth paying.
  bool takes_pieces(int kernel, int k, Contents& contents) const {
    const bool may_be_cut = is_map(kernel) && contents.row_axes == 0;
    contents.must_be_cut = !costs_.selects;
    if (node(k).kind == Kind::update && std::ranges::count(contents.updates, k) == 0)
      contents.updates.push_back(k);
    const double work = work_of_piece * static_cast<double>(contents.updates.size());
    const double saving =
        2 * static_cast<double>(size_of(node(k).type)) + costs_.launch / drafts_[kernel].points;
    return std::ssize(contents.updates) <= max_updates_in_kernel &&
           (may_be_cut || (costs_.selects && work * costs_.instruction <= saving));
  }

  /// Adds to a kernel's contents the computing of a node where it is used, if it can be done there.
  bool take_in(int k, const Use& use, Contents& contents) const {
    const auto inlined = inlined_reads(entry(k), points(use.kernel), use.of(k));
    if (!inlined) return false;
    if (inlined->row_axes != 0) {
      const int own = entry(drafts_[use.kernel].lead).is_mapped ? 0 : 1;
      if (++contents.row_folds + own > costs_.max_row_folds ||
          !takes_rows(use.kernel, contents, inlined->row_axes))
        return false;
      contents.row_axes = inlined->row_axes;
    }
    // Costly work for each row is done once in a row program, even if its fold stays outside.
    if (contents.row_axes == 0 && !contents.must_be_cut && estimates_[k].row_fold != k &&
        cost_of(node(k).function, node(k).operand_type) >= 8)
      contents.row_axes = rows_of(k, use);
    if (inlined->is_piecewise && !takes_pieces(use.kernel, k, contents)) return false;
    std::erase(contents.load.reads, use.of(k));
    contents.load.add(entry(k), *inlined);
    return true;
  }

  bool fits(const Contents& contents) const {
    if (is_strict_) return contents.load.fits(trace_, costs_);
    Load settled = contents.load;
    std::erase_if(settled.reads, [&](const Read& read) { return entry(read.entry).is_mapped; });
    return settled.fits(trace_, costs_);
  }

  void commit(int kernel, int k, Contents contents) {
    for (const Read& read : contents.load.reads) {
      if (std::ranges::count(entry(k).inputs, read.entry) == 0) continue;
      std::vector<Use>& uses = readers_[read.entry].uses;
      const Use use{kernel, read.at, read.box};
      if (std::ranges::count(uses, use) == 0) uses.push_back(use);
    }
    drafts_[kernel].contents = std::move(contents);
    // An update takes its storage whole only in its own kernel.
    if (const int whole = whole_input_of(entry(k));
        whole >= 0 && (node(k).kind != Kind::update || drafts_[kernel].lead == k))
      readers_[whole].whole.push_back(kernel);
  }

  bool try_inlining(int k) {
    if (entry(k).must_store || !readers_[k].whole.empty() || outlives_an_input(k)) return false;
    std::map<int, Contents> changes;
    for (const Use& use : readers_[k].uses) {
      if (!take_in(k, use,
                   changes.try_emplace(use.kernel, drafts_[use.kernel].contents).first->second))
        return false;
    }
    const auto has_room = [&](const auto& change) { return fits(change.second); };
    if (!is_cheaper_inlined(k, changes) || !std::ranges::all_of(changes, has_room)) return false;
    for (auto& [kernel, contents] : changes) commit(kernel, k, std::move(contents));
    return true;
  }

  bool try_adding_output(int k, const Use& use, Contents contents) {
    ++contents.load.other_operands;
    if (!fits(contents)) return false;
    commit(use.kernel, k, std::move(contents));
    Draft& draft = drafts_[use.kernel];
    draft.outputs.insert(draft.outputs.begin(), {k, use.at});
    draft.sources |= estimates_[k].sources;
    stores_.push_back(use.kernel);
    for_each_reader(k, [&](int reader) {
      if (reader != use.kernel) drafts_[reader].earlier.push_back(use.kernel);
    });
    return true;
  }

  /// As an output of the kernel's own form.
  bool try_joining(int kernel, int k) {
    Contents contents = drafts_[kernel].contents;
    if (contents.row_axes != 0 && !entry(k).is_mapped && !carries_one_value(node(k))) return false;
    const bool is_piecewise = entry(k).is_mapped && (node(k).kind == Kind::roll || entry(k).region);
    if (is_piecewise && !takes_pieces(kernel, k, contents)) return false;
    contents.load.add(entry(k), {own_reads(entry(k))});
    if (!try_adding_output(k, {kernel, output_of(entry(k))}, std::move(contents))) return false;
    if (node(k).kind == Kind::fold && !entry(k).is_mapped) drafts_[kernel].folds.push_back(k);
    return true;
  }

  bool may_share_kernel(int a, int b) const {
    if (node(a).is_unset || node(b).is_unset) return false;
    if (entry(a).is_mapped || entry(b).is_mapped)
      return entry(a).is_mapped == entry(b).is_mapped &&
             node(a).layout->hash == node(b).layout->hash;
    // Back ends have a faster way for a lone argmin or argmax.
    return node(a).kind == Kind::fold && node(b).kind == Kind::fold &&
           node(a).axes == node(b).axes && points_of(entry(a)) == points_of(entry(b)) &&
           !seeks_place(node(a)) && !seeks_place(node(b));
  }

  /// Whether a fold may have an output for each term. A GPU would have to compile small work for
  /// that.
  bool writes_terms(const Draft& draft) const {
    const Entry& lead = entry(draft.lead);
    return lead.node->kind == Kind::fold && !lead.unrolled && terms_of(*lead.node) > 1 &&
           (!costs_.is_gpu || (draft.points > 1 << 16 && !lead.suits_rows));
  }

  /// The contents of a kernel that also stores the node, if the use meets each element once, or
  /// once in each row.
  std::optional<Contents> storing(int k, const Use& use) const {
    const Draft& draft = drafts_[use.kernel];
    Contents contents = draft.contents;
    const unsigned rows = rows_of(k, use);
    if (use.box || entry(k).updates_memory()) return std::nullopt;
    if (rows != 0) {
      if (count_points(points(use.kernel), ~rows) != node(k).layout->size) return std::nullopt;
      contents.row_axes = rows;
    } else if (points(use.kernel) != node(k).layout->shape ||
               use.at != broadcast(*node(k).layout, node(k).layout->shape)) {
      return std::nullopt;
    } else if (entry(draft.lead).is_mapped) {
      if (node(draft.lead).layout->hash != node(k).layout->hash) return std::nullopt;
    } else if (contents.row_axes == 0 && writes_terms(draft)) {
      ++contents.load.fields;  // on the CPU, both are results of one routine
    } else if (contents.row_axes == 0) {
      if (!entry(draft.lead).suits_rows || contents.must_be_cut) return std::nullopt;
      contents.row_axes = still_axes(points(use.kernel)) & node(draft.lead).axes;
    }
    return take_in(k, use, contents) ? std::optional{std::move(contents)} : std::nullopt;
  }

  bool try_joining_a_reader(int k) {
    const std::vector<Use>& uses = readers_[k].uses;
    if (uses.empty() || (trace_.may_be_captured && entry(k).is_live)) return false;
    const Use use = std::ranges::max(uses, {}, [&](const Use& each) {
      return std::pair{drafts_[each.kernel].level, drafts_[each.kernel].points};
    });
    const int level = std::max(drafts_[use.kernel].level, latest_level(k, use.kernel) + 1);
    if (entry(drafts_[use.kernel].lead).updates_memory() ||
        std::ranges::count(uses, use.kernel, &Use::kernel) > 1 ||
        std::ranges::count(readers_[k].whole, use.kernel) > 0 || !may_move(use.kernel, level))
      return false;
    std::optional<Contents> contents = storing(k, use);
    if (!contents || !try_adding_output(k, use, std::move(*contents))) return false;
    drafts_[use.kernel].level = level;
    return true;
  }

  /// Whether a kernel could run as early as this level.
  bool may_move(int kernel, int level) const {
    return std::ranges::all_of(drafts_[kernel].earlier,
                               [&](int other) { return drafts_[other].level > level; });
  }

  /// With a kernel that reads the same arrays, or at its level if both are small. Large nodes that
  /// read nothing in common gain little together, and would hold their memory longer.
  bool try_joining_a_peer(int k, int level, bool is_small) {
    const auto count = static_cast<int>(drafts_.size());
    for (int peer = count - 1; peer >= std::max(count - max_peers, 0); --peer) {
      Draft& draft = drafts_[peer];
      bool reads_it = false;
      for_each_reader(k, [&](int reader) { reads_it = reads_it || reader == peer; });
      const bool gains =
          (draft.sources & estimates_[k].sources) != 0 || (is_small && draft.level == level);
      const int both = std::max(level, draft.level);
      if (!gains || reads_it || !may_share_kernel(draft.lead, k) || !may_move(peer, both) ||
          !try_joining(peer, k))
        continue;
      draft.level = both;
      return true;
    }
    return false;
  }

  /// A prologue's consumer computes a value once, however often a broadcast repeats it, and even if
  /// it is both factors of a Gram matrix, which are two uses.
  Index computed_points(int k) const {
    if (node(k).kind != Kind::prologue) return count_points(points_of(entry(k)));
    Index most = 0;
    for (const Input& input : std::span{node(k).inputs}.first(node(k).input_count))
      most = std::max(most, input.layout->distinct);
    return entry(k).inputs[0] == entry(k).inputs[1] ? (most + 1) / 2 : most;
  }

  void store(int k) {
    const auto own_points = static_cast<double>(computed_points(k));
    const int after = latest_level(k);
    const bool is_small = std::ranges::any_of(readers_[k].uses, [&](const Use& use) {
      return drafts_[use.kernel].points >= 8 * own_points;
    });
    const int level = after < 0 || is_small ? after + 1 : (after / level_step + 1) * level_step;
    if (try_joining_a_peer(k, level, 8 * own_points < costs_.launch)) return;
    const auto kernel = static_cast<int>(drafts_.size());
    drafts_.push_back({k, level, own_points});
    try_joining(kernel, k);
    const int base = entry(k).inputs[0];
    if (entry(k).updates_memory() && !entry(base).is_live) readers_[base].overwriter = kernel;
  }

  /// A long fold of small arrays into a few results, as a thin product is, keeps those in
  /// registers.
  void consider_columns(int kernel) {
    Draft& draft = drafts_[kernel];
    const Node& lead = node(draft.lead);
    if (!costs_.is_gpu || lead.kind != Kind::fold || entry(draft.lead).is_mapped ||
        draft.sources != 0)
      return;
    const unsigned kept = still_axes(points(kernel)) & ~unsigned{lead.axes};
    if (lead.layout->size >= 16 && terms_of(lead) >= 256 * costs_.compute_units &&
        takes_rows(kernel, draft.contents, kept))
      draft.contents.row_axes = kept;
  }

  void order_before_overwriter(int k) {
    const int overwriter = readers_[k].overwriter;
    if (overwriter < 0) return;
    for_each_reader(k, [&](int reader) {
      if (drafts_[reader].level > drafts_[overwriter].level)
        drafts_[overwriter].earlier.push_back(reader);
    });
  }

  void list(int kernel, std::vector<bool>& is_listed, std::vector<Group>& groups) {
    if (is_listed[kernel]) return;
    is_listed[kernel] = true;
    const Draft& draft = drafts_[kernel];
    for (auto other = draft.earlier.rbegin(); other != draft.earlier.rend(); ++other)
      list(*other, is_listed, groups);
    groups.push_back({draft.lead, draft.contents.row_axes, draft.outputs, draft.folds});
  }

  const Trace& trace_;
  Costs costs_;
  bool is_strict_;
  std::span<const Estimate> estimates_;  // by entry
  std::vector<Readers> readers_;         // likewise
  std::vector<Draft> drafts_;
  std::vector<int> stores_;  // the kernel of each stored node, the last first
};

}  // namespace

std::vector<Group> group_nodes(Trace& trace, const Costs& costs) {
  std::vector<bool> is_stored(trace.entries.size());
  const auto sweep = [&] {
    const std::vector<Estimate> estimates = estimate(trace, costs, is_stored);
    std::vector<Group> groups = Planner{trace, costs, estimates, false}.plan();
    return groups.empty() ? Planner{trace, costs, estimates, true}.plan() : groups;
  };
  std::vector<Group> groups = sweep();
  // The first estimates took every map to be computed from the very start. With some stored, what
  // comes after those is cheaper to compute twice.
  bool stores_maps = false;
  for (const Group& group : groups) {
    for (const Read& output : group.outputs) {
      const Entry& entry = trace.entries[output.entry];
      is_stored[output.entry] = true;
      stores_maps = stores_maps || (entry.is_mapped && !entry.must_store);
    }
  }
  return stores_maps ? sweep() : groups;
}

}  // namespace headrace::array
