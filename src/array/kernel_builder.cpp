// Builds the program of one group of nodes.

#include <algorithm>
#include <map>

#include "array/functions.hpp"
#include "array/load.hpp"
#include "array/plan.hpp"
#include "ir/builder.hpp"
#include "ir/composite.hpp"

namespace headrace::array {
namespace {

using ir::Number;
using ir::Op;

Op extreme_of(Fold fold) {
  return fold == Fold::min || fold == Fold::argmin || fold == Fold::all ? Op::min : Op::max;
}

/// What the planner has already found to exist.
template <class T>
T planned(std::optional<T> found) {
  return std::move(found).value();  // NOLINT(bugprone-unchecked-optional-access)
}

class KernelBuilder {
 public:
  KernelBuilder(const Trace& trace, const Group& group, const std::vector<bool>& is_stored,
                std::vector<Read> anchors = {})
      : trace_{trace}, group_{group}, is_stored_{is_stored}, anchors_{std::move(anchors)} {
    const Entry& lead = entry(group.lead);
    kernel_->kind = lead.is_mapped ? Kind::map : lead.node->kind;
    kernel_->points = points_of(lead);
    kernel_->axes = kernel_->kind == Kind::compact ? ~0U : lead.node->axes;
    kernel_->row_axes = group.row_axes;
    if (kernel_->kind == Kind::update) kernel_->base = lead.inputs[0];
    const bool is_prologue = kernel_->kind == Kind::prologue;
    const bool is_map = lead.is_mapped || kernel_->kind == Kind::update || is_prologue;
    phase_ = is_map && group.row_axes == 0 ? ir::Phase::finish : ir::Phase::term;
    for (const Read& output : group_.outputs) is_prologue ? add_values(output) : add_output(output);
  }

  bool has_too_many_operands() const { return builder_.operand_count() > ir::max_operands; }
  const std::vector<Read>& loads() const { return loads_; }

  std::unique_ptr<Kernel> build() && {
    if (group_.row_axes != 0 && builder_.folds().fields().empty()) {
      // Its fold found no room, but it has an output for each row, which a map cannot write.
      builder_.folds().set_pass({0, ir::Span::row});
      builder_.folds().sum(builder_.constant(Type::f32, 0));
    }
    ir::Built built = builder_.build();
    kernel_->program = std::move(built.program);
    for (const int operand : built.order) kernel_->slots.push_back(std::move(slots_[operand]));
    std::ranges::sort(kernel_->nodes);
    kernel_->nodes.erase(std::ranges::unique(kernel_->nodes).begin(), kernel_->nodes.end());
    return std::move(kernel_);
  }

 private:
  const Entry& entry(int k) const { return trace_.entries[k]; }
  const Node& node(int k) const { return *entry(k).node; }

  ir::Value scalar(Type type, Argument argument) {
    std::vector<Argument>& scalars = kernel_->scalars;
    const auto place = std::ranges::find(scalars, argument) - scalars.begin();
    if (place == std::ssize(scalars)) scalars.push_back(argument);
    return builder_.number(type, static_cast<int>(place)).re;
  }

  ir::Value size(Index value) { return scalar(Type::u64, {.fixed = static_cast<ir::Bits>(value)}); }

  Number number_of(int k, int input) {
    const Type type = compute_type(node(k).operand_type);
    const auto part = [&](int which) {
      return scalar(real_type(type), {entry(k).scalars[input][which]});
    };
    return {part(0), is_complex(type) ? part(1) : ir::Value{}};
  }

  /// A kernel may compute points past the ends of its tiles, whose offsets mean nothing.
  ir::Value at_most(ir::Value offset, Index last) {
    return operation(Op::min, converted(offset, Type::u64), size(last));
  }

  /// A real stays one, so that nothing is multiplied by its imaginary 0.
  static Number as_type(Number value, Type from, Type to) {
    return from == to ? value : ir::cast(value, value.is_complex() ? to : real_type(to));
  }

  Number map_of(int k, std::span<const Read> reads) {
    const Node& map = node(k);
    Numbers arguments;
    for (int j = 0, read = 0; j < map.input_count; ++j) {
      const Type wanted =
          map.function == Elementwise::where && j == 0 ? Type::boolean : map.operand_type;
      const int input = entry(k).inputs[j];
      const Number given = input < 0 ? number_of(k, j) : value_of(reads[read++]);
      arguments[j] = as_type(given, input < 0 ? compute_type(wanted) : node(input).type, wanted);
      if (!keeps_reals(map.function) && is_complex(wanted))
        arguments[j].im = arguments[j].imaginary();
    }
    const Number result = lower(map.function, arguments, map.operand_type);
    // Each operation rounds to its own type.
    return map.function == Elementwise::cast && !is_complex(map.type) ? result
                                                                      : ir::cast(result, map.type);
  }

  Number term_of(int k, const Read& read) {
    return as_type(value_of(read), node(read.entry).type, node(k).operand_type);
  }

  ir::Value unrolled_place_of(int k, std::span<const Read> reads) {
    ir::Value best = term_of(k, reads[0]).re;
    ir::Value place = builder_.constant(Type::i32, 0);
    for (std::size_t n = 1; n < reads.size(); ++n) {
      const ir::Value term = term_of(k, reads[n]).re;
      const ir::Value wins = beats(extreme_of(node(k).fold), term, best);
      best = select(wins, term, best);
      place = select(wins, builder_.constant(Type::i32, n), place);
    }
    return converted(place, Type::i64);
  }

  Number unrolled_fold_of(int k, std::span<const Read> reads) {
    const Node& fold = node(k);
    if (seeks_place(fold)) return unrolled_place_of(k, reads);
    const bool adds = fold.fold == Fold::sum || fold.fold == Fold::mean;
    Number result;
    for (const Read& read : reads) {
      const Number term =
          as_type(term_of(k, read), compute_type(fold.operand_type), compute_type(fold.type));
      if (!result.re) result = adds ? Number{term.re.like(0)} : term;
      result = adds ? result + term : extreme(extreme_of(fold.fold), result.re, term.re);
    }
    return ir::cast(fold.fold == Fold::mean ? result / number_of(k, 1).re : result, fold.type);
  }

  Number computed(int k, const Placement& at) {
    kernel_->nodes.push_back(k);
    const Node& own = node(k);
    if (own.kind == Kind::roll) {
      RolledRead read = planned(rolled_read(own, kernel_->points, at));
      slots_.push_back({entry(k).inputs[0], read.at, std::move(read.wraps)});
      return builder_.load(phase_, own.type);
    }
    const bool is_own = points_of(entry(k)) == kernel_->points && at == output_of(entry(k));
    const std::vector<Read> reads =
        is_own && is_output(k) ? own_reads(entry(k))
                               : planned(inlined_reads(entry(k), kernel_->points, at)).reads;
    if (own.kind == Kind::map) return map_of(k, reads);
    if (own.kind == Kind::gather) {
      const int source = entry(k).inputs[0];
      const ir::Value offset = at_most(value_of(reads[0]).re, node(source).layout->size - 1);
      return builder_.load_at(address_of(source), offset, own.type);
    }
    if (entry(k).may_unroll) return unrolled_fold_of(k, reads);
    const ir::Span span = own.kind == Kind::scan                               ? ir::Span::prefix
                          : still_axes(kernel_->points, at) == group_.row_axes ? ir::Span::row
                                                                               : ir::Span::column;
    return ir::cast(fold_of(k, reads[0], span), own.type);
  }

  bool is_output(int k) const { return std::ranges::count(group_.outputs, k, &Read::entry) > 0; }

  ir::Value address_of(int k) {
    ir::Value& address = addresses_[k];
    if (address) return address;
    slots_.push_back({.entry = k, .is_whole = true});
    return address = builder_.address(phase_);
  }

  Number load(const Read& read) {
    const auto& [k, at] = read;
    loads_.push_back(read);
    const auto anchor = std::find_if(anchors_.rbegin(), anchors_.rend(), [&](const Read& each) {
      return differ_only_in_offset(each, read) && each.at.offset <= read.at.offset;
    });
    if (anchor == anchors_.rend()) {
      slots_.push_back({k, at});
      return builder_.load(phase_, node(k).type);
    }
    // The index counts from the lowest element that the read reaches.
    Placement from_lowest{.strides = at.strides};
    Index span = 0;
    for (int axis = 0; axis < kernel_->points.rank(); ++axis) {
      const Index reach = at.strides[axis] * (kernel_->points[axis] - 1);
      from_lowest.offset -= std::min<Index>(reach, 0);
      span += std::abs(reach);
    }
    const ir::Value first =
        at_most(index_of(from_lowest), span) + size(anchor->at.offset - from_lowest.offset);
    const ir::Value address =
        address_of(k) + first * first.like(static_cast<double>(size_of(node(k).type)));
    return builder_.load_at(address, builder_.constant(Type::i64, at.offset - anchor->at.offset),
                            node(k).type);
  }

  ir::Value index_of(const Placement& at) {
    for (const auto& [place, index] : indices_) {
      if (place == at) return index;
    }
    slots_.push_back({.at = at});
    return indices_.emplace_back(at, builder_.index(phase_)).second;
  }

  Number value_of(const Read& read) {
    const auto& [k, at] = read;
    if (node(k).kind == Kind::offset) return index_of(at);
    std::vector<Known>& known = values_[k];
    auto found = std::ranges::find(known, at, &Known::at);
    if (found == known.end()) {
      const int outer_passes = std::exchange(passes_, 0);
      const Number value = is_stored_[k] && !is_output(k) ? load(read) : computed(k, at);
      found = known.insert(known.end(), {at, value, std::exchange(passes_, outer_passes)});
    }
    passes_ = std::max(passes_, found->passes);
    return found->value;
  }

  /// Counts through the folded axes, the last fastest.
  ir::Value place_in_fold() {
    const unsigned axes = group_.row_axes != 0 ? group_.row_axes : kernel_->axes;
    Placement at;
    Index stride = 1;
    for (int axis = kernel_->points.rank() - 1; axis >= 0; --axis) {
      if ((axes >> axis & 1) != 0)
        at.strides[axis] = std::exchange(stride, stride * kernel_->points[axis]);
    }
    return index_of(at);
  }

  ir::Value variance_of(int k, Number term) {
    const ir::Value correction = number_of(k, 1).re;
    if (group_.row_axes == 0) return builder_.folds().variance(term, correction);
    const ir::Value count = converted(size(terms_of(node(k))), correction.type());
    return builder_.folds().variance_in_two_passes(term, count, correction, passes_++ - 1);
  }

  Number fold_of(int k, const Read& read, ir::Span span = ir::Span::row) {
    ir::Folds& folds = builder_.folds();
    const Fold fold = node(k).fold;
    Number term = term_of(k, read);
    if (is_complex(node(k).operand_type)) term.im = term.imaginary();
    if (group_.row_axes != 0) folds.set_pass({passes_++, span});
    switch (fold) {
      case Fold::sum: return node(k).kind == Kind::scan ? folds.running_sum(term) : folds.sum(term);
      case Fold::prod: return folds.product(term);
      case Fold::mean: return folds.sum(term) / number_of(k, 1).re;
      case Fold::argmin:
      case Fold::argmax: return folds.place_of_extreme(extreme_of(fold), term.re, place_in_fold());
      case Fold::var: return variance_of(k, term);
      case Fold::stddev: return operation(Op::sqrt, variance_of(k, term));
      default: return folds.extreme(extreme_of(fold), term.re);
    }
  }

  /// The stores are the terms of a fold, whose result is not used.
  Number compaction_of(int k, std::span<const Read> reads) {
    const ir::Value is_chosen = value_of(reads[0]).re;
    const ir::Value count = converted(value_of(reads[1]).re, Type::i64);
    const Number value = value_of(reads[2]);
    return builder_.folds().extreme(Op::max, builder_.store_at(address_of(k), count - count.like(1),
                                                               value, node(k).type, is_chosen));
  }

  void add_values(const Read& prologue) {
    for (const Read& read : own_reads(entry(prologue.entry))) {
      const Number value = value_of(read);
      slots_.push_back({.at = prologue.at});
      builder_.store(value, node(read.entry).type);
    }
    kernel_->nodes.push_back(prologue.entry);
  }

  void add_output(const Read& output) {
    const int k = output.entry;
    const Node& own = node(k);
    const std::vector<Read> reads = own_reads(entry(k));
    const bool is_compaction = own.kind == Kind::compact;
    for (int part = 0; const Placement& at : parts_of(entry(k), output.at)) {
      const Number value = own.kind == Kind::update ? value_of(reads[0])
                           : is_compaction          ? compaction_of(k, reads)
                           : kernel_->kind == Kind::map || group_.row_axes != 0
                               ? value_of(output)
                               : fold_of(k, reads[part++]);
      slots_.push_back({is_compaction ? -1 : k, at});
      builder_.store(value, is_compaction ? Type::boolean : own.type);
    }
    kernel_->nodes.push_back(k);
    kernel_->outputs.push_back({k, output.at});
  }

  struct Known {
    Placement at;
    Number value;
    int passes;  // of a row program, that come before it is known
  };

  const Trace& trace_;
  const Group& group_;
  const std::vector<bool>& is_stored_;
  std::vector<Read> anchors_;  // of the reads that share operands
  std::unique_ptr<Kernel> kernel_ = std::make_unique<Kernel>();
  ir::Phase phase_;
  // The host's functions round otherwise than a GPU's, so it computes nothing.
  ir::Builder builder_{false};
  std::vector<Slot> slots_;  // in the builder's order
  std::vector<Read> loads_;
  std::map<int, std::vector<Known>> values_;
  int passes_ = 0;  // that the value being built needs so far
  std::vector<std::pair<Placement, ir::Value>> indices_;
  std::map<int, ir::Value> addresses_;
};

}  // namespace

std::unique_ptr<Kernel> build_kernel(const Trace& trace, const Group& group,
                                     const std::vector<bool>& is_stored) {
  KernelBuilder plain{trace, group, is_stored};
  if (!plain.has_too_many_operands()) return std::move(plain).build();
  return KernelBuilder{trace, group, is_stored, share_reads(trace, plain.loads()).anchors}.build();
}

}  // namespace headrace::array
