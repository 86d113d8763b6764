// Builds the program of one launch.

#include "array/kernel_builder.hpp"

#include <algorithm>
#include <map>

#include "array/functions.hpp"
#include "array/load.hpp"
#include "ir/builder.hpp"
#include "ir/composite.hpp"

namespace headrace::array {
namespace {

using ir::Number;
using ir::Op;

Op extreme_of(Fold fold) {
  return fold == Fold::min || fold == Fold::argmin || fold == Fold::all ? Op::min : Op::max;
}

/// A product, which rounds to the same bf16 as the quotient of two bf16s does: no such quotient is
/// within 2^-18 of a tie, unless it is one. Elements with one divisor then share its reciprocal.
ir::Value bfloat_quotient(ir::Value a, ir::Value b) {
  const ir::Value scale = select(less(abs(b), b.like(0x1p-100)), b.like(0x1p64),
                                 select(less(b.like(0x1p100), abs(b)), b.like(0x1p-8), b.like(1)));
  return a * (b.like(1) / (b * scale)) * scale;
}

/// What the planner has already found to exist.
template <class T>
T planned(std::optional<T> found) {
  return std::move(found).value();  // NOLINT(bugprone-unchecked-optional-access)
}

class KernelBuilder {
 public:
  KernelBuilder(const Trace& trace, const Group& group, const std::vector<bool>& is_stored,
                const Box& box, const Blocking& blocking, std::vector<Read> anchors = {})
      : trace_{trace},
        group_{group},
        is_stored_{is_stored},
        box_{box},
        blocking_{blocking},
        points_{box.extents()},
        anchors_{std::move(anchors)} {
    if (blocking.count > 1) points_[blocking.axis] /= blocking.count;
    const bool is_prologue = node(group.lead).kind >= Kind::compact;
    phase_ = group.may_be_cut(trace) || is_prologue ? ir::Phase::finish : ir::Phase::term;
    for (const Read& output : group_.outputs) is_prologue ? add_values(output) : add_output(output);
  }

  bool has_too_many_operands() const { return builder_.operand_count() > ir::max_operands; }
  const std::vector<Read>& loads() const { return loads_; }

  BuiltLaunch build() && {
    BuiltLaunch result{{points_, {}, {}, std::move(scalars_), work_},
                       false,
                       std::move(nodes_),
                       std::move(cuts_),
                       work_of_piece * pieces_};
    result.fits = !has_too_many_operands() && std::ssize(result.launch.scalars) <= ir::max_scalars;
    if (!result.fits) return result;
    if (group_.row_axes != 0 && builder_.folds().fields().empty()) {
      // Its fold found no room, but it has an output for each row, which a map cannot write.
      builder_.folds().set_pass({0, ir::Span::row});
      builder_.folds().sum(builder_.constant(Type::f32, 0));
    }
    ir::Built built = builder_.build();
    result.launch.program = std::move(built.program);
    for (const int operand : built.order) result.launch.slots.push_back(slots_[operand]);
    return result;
  }

 private:
  const Entry& entry(int k) const { return trace_.entries[k]; }
  const Node& node(int k) const { return *entry(k).node; }

  ir::Value scalar(Type type, Argument argument) {
    const auto place = std::ranges::find(scalars_, argument) - scalars_.begin();
    if (place == std::ssize(scalars_)) scalars_.push_back(argument);
    return builder_.number(type, static_cast<int>(place)).re;
  }

  ir::Value size(Index value, Type type = Type::u64) {
    return scalar(type, {.fixed = static_cast<ir::Bits>(value)});
  }

  /// For the places up to `last`.
  static Type unsigned_type(Index last) { return last <= INT32_MAX ? Type::u32 : Type::u64; }

  Number number_of(int k, int input) {
    const Type type = compute_type(node(k).operand_type);
    const auto part = [&](int which) {
      return scalar(real_type(type), {entry(k).scalars[input][which]});
    };
    return {part(0), is_complex(type) ? part(1) : ir::Value{}};
  }

  /// A kernel may compute points past the ends of its tiles, whose offsets mean nothing.
  ir::Value at_most(ir::Value offset, Index last) {
    const Type type = unsigned_type(last);
    return converted(operation(Op::min, converted(offset, type), size(last, type)), Type::u64);
  }

  /// Whether a point is from `first` to before `end` along an axis.
  ir::Value is_between(int axis, Index first, Index end) {
    const Type type = unsigned_type(points_[axis]);
    const ir::Value place = converted(index_of(counter(axis)), type);
    for (const Index cut : {first, end}) {
      if (cut > 0 && cut < points_[axis]) cuts_.push_back({axis, cut});
    }
    if (end == points_[axis]) return less_equal(size(first, type), place);
    return less(first == 0 ? place : place - size(first, type), size(end - first, type));
  }

  Number update_of(const Read& read, const InlinedReads& inlined) {
    const Number first = value_of(inlined.reads[0]);
    if (!inlined.is_piecewise) return first;
    ++pieces_;
    const Box around = read.box.value_or(Box::of(points_));
    const Box inside = planned(inlined.reads[0].box);
    ir::Value is_inside;
    for (int axis = 0; axis < points_.rank(); ++axis) {
      const bool starts = inside.first[axis] > around.first[axis];
      const bool ends = inside.end[axis] < around.end[axis];
      if (!starts && !ends) continue;
      const ir::Value test = is_between(axis, starts ? inside.first[axis] : 0,
                                        ends ? inside.end[axis] : points_[axis]);
      is_inside = is_inside ? is_inside & test : test;
    }
    const Number other = value_of(inlined.reads[1]);
    return {select(is_inside, first.re, other.re),
            first.is_complex() || other.is_complex()
                ? select(is_inside, first.imaginary(), other.imaginary())
                : ir::Value{}};
  }

  Number roll_of(const Read& read, const InlinedReads& inlined) {
    const int source = entry(read.entry).inputs[0];
    if (!inlined.is_piecewise) return value_of({source, inlined.rolled, read.box});
    ++pieces_;
    const Index last = node(source).layout->size - 1;
    const Type type = unsigned_type(last);
    Placement from_lowest = inlined.rolled;
    const Index lowest = reach(from_lowest, read.box.value_or(Box::of(points_))).first;
    from_lowest.offset -= lowest;
    ir::Value offset = converted(index_of(from_lowest), type) + size(lowest, type);
    for (const auto& [axis, cut, jump] : inlined.wraps)
      offset = select(is_between(axis, cut, points_[axis]), offset + size(jump, type), offset);
    return builder_.load_at(address_of(source), at_most(offset, last), node(source).type);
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
    if (map.function == Elementwise::divide && map.type == Type::bf16 &&
        (!map.inputs[1].node || map.inputs[1].layout->distinct < map.layout->size))
      return ir::cast(bfloat_quotient(arguments[0].re, arguments[1].re), map.type);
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

  Number computed(const Read& read) {
    const auto& [k, at, box] = read;
    nodes_.push_back(k);
    const Node& own = node(k);
    work_ += work_of(own);
    const bool is_lead = k == group_.lead && own.kind == Kind::scan;
    if (group_.row_axes == 0 && (gives_form(k) || is_lead))
      return folded(k, own_reads(entry(k))[0]);
    const bool is_own = !entry(k).is_mapped && is_output(k) && !box &&
                        points_of(entry(k)) == points_ && at == output_of(entry(k)) &&
                        group_.row_axes != 0;
    const InlinedReads inlined = is_own ? InlinedReads{own_reads(entry(k))}
                                        : planned(inlined_reads(entry(k), points_, read));
    const std::vector<Read>& reads = inlined.reads;
    if (own.kind == Kind::roll) return roll_of(read, inlined);
    if (own.kind == Kind::update) return update_of(read, inlined);
    if (own.kind == Kind::map) return map_of(k, reads);
    if (own.kind == Kind::gather) {
      const int source = entry(k).inputs[0];
      const ir::Value offset = at_most(value_of(reads[0]).re, node(source).layout->size - 1);
      return builder_.load_at(address_of(source), offset, own.type);
    }
    if (entry(k).may_unroll && !is_own) {
      work_ += static_cast<double>(reads.size());
      return unrolled_fold_of(k, reads);
    }
    const ir::Span span = own.kind == Kind::scan                       ? ir::Span::prefix
                          : still_axes(points_, at) == group_.row_axes ? ir::Span::row
                                                                       : ir::Span::column;
    return ir::cast(fold_of(k, reads[0], span), own.type);
  }

  bool is_output(int k) const { return std::ranges::count(group_.outputs, k, &Read::entry) > 0; }

  bool gives_form(int k) const { return std::ranges::count(group_.folds, k) > 0; }

  ir::Value address_of(int k) {
    ir::Value& address = known().addresses[k];
    if (address) return address;
    slots_.push_back({.entry = k, .is_whole = true});
    return address = builder_.address(phase_);
  }

  /// Whether all points may load as those in the box do: they stay in the array, and add few bytes.
  bool may_ignore_box(const Read& read) const {
    const auto [lowest, highest] = reach(read.at, Box::of(points_));
    const unsigned moving = ~still_axes(points_, read.at);
    return lowest >= 0 && highest < node(read.entry).layout->size &&
           2 * count_points(planned(read.box).extents(), moving) >= count_points(points_, moving);
  }

  std::optional<Read> anchor_of(const Read& read) {
    const auto anchor = std::find_if(anchors_.rbegin(), anchors_.rend(), [&](const Read& each) {
      const Index distance = read.at.offset - each.at.offset;
      return differ_only_in_offset(each, read) &&
             (read.box ? std::abs(distance) <= max_compiled_distance : distance >= 0);
    });
    if (anchor != anchors_.rend()) return *anchor;
    return read.box ? std::optional{anchors_.emplace_back(read)} : std::nullopt;
  }

  Number load(const Read& read) {
    const auto& [k, at, box] = read;
    // A small array stays in the nearest cache.
    if (4 * node(k).layout->size > count_points(points_)) work_ += load_work;
    if (!box) loads_.push_back(read);
    const std::optional<Read> anchor = anchor_of(read);
    if (!anchor) {
      slots_.push_back({k, at});
      return builder_.load(phase_, node(k).type);
    }
    // The index counts from the lowest element that the read needs, and stops at the highest.
    Placement from_lowest{.strides = at.strides};
    const auto [lowest, highest] = reach(from_lowest, box.value_or(Box::of(points_)));
    from_lowest.offset = -lowest;
    const Index bytes = size_of(node(k).type);
    const ir::Value index = at_most(index_of(from_lowest), highest - lowest);
    const ir::Value start = address_of(k) + size((anchor->at.offset + lowest) * bytes);
    return builder_.load_at(start + index * index.like(static_cast<double>(bytes)),
                            builder_.constant(Type::i64, at.offset - anchor->at.offset),
                            node(k).type);
  }

  ir::Value index_of(const Placement& at) {
    for (const auto& [place, index] : known().indices) {
      if (place == at) return index;
    }
    slots_.push_back({.at = at});
    return known().indices.emplace_back(at, builder_.index(phase_)).second;
  }

  Number value_of(Read read) {
    const int k = read.entry;
    if (node(k).kind == Kind::offset) return index_of(read.at);
    const bool is_loaded = is_stored_[k] && !is_output(k);
    if (is_loaded && read.box && may_ignore_box(read)) read.box.reset();
    std::vector<Value>& values = known().values[k];
    auto found = std::ranges::find(values, read, &Value::read);
    if (found == values.end()) {
      const int outer_passes = std::exchange(passes_, 0);
      const Number number = is_loaded ? load(read) : computed(read);
      found = values.insert(values.end(), {read, number, std::exchange(passes_, outer_passes)});
    }
    passes_ = std::max(passes_, found->passes);
    return found->number;
  }

  /// Counts through the folded axes, the last fastest.
  ir::Value place_in_fold() {
    const unsigned axes = group_.row_axes != 0 ? group_.row_axes : node(group_.lead).axes;
    Placement at;
    Index stride = 1;
    for (int axis = points_.rank() - 1; axis >= 0; --axis) {
      if ((axes >> axis & 1) != 0) at.strides[axis] = std::exchange(stride, stride * points_[axis]);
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

  /// Of a fold or a scan of the kernel's own form.
  Number folded(int k, const Read& read) {
    const ir::Phase outer = std::exchange(phase_, ir::Phase::term);
    const Number result = ir::cast(fold_of(k, read), node(k).type);
    phase_ = outer;
    return result;
  }

  void add_values(const Read& prologue) {
    for (const Read& read : own_reads(entry(prologue.entry))) {
      const Number value = value_of(read);
      slots_.push_back({.at = prologue.at});
      builder_.store(value, node(read.entry).type);
    }
    nodes_.push_back(prologue.entry);
  }

  void store(int k, const Placement& at, Number value, ir::Phase phase = ir::Phase::finish) {
    slots_.push_back({k, at});
    builder_.store(value, node(k).type, phase);
  }

  void add_output(const Read& output) {
    const int k = output.entry;
    nodes_.push_back(k);
    if (entry(k).unrolled) {
      const std::vector<Read> reads = own_reads(entry(k));
      for (int part = 0; const Placement& at : parts_of(entry(k), output.at))
        store(k, at, fold_of(k, reads[part++]));
    } else if (!group_.folds.empty() && group_.row_axes == 0) {
      const bool is_of_terms =
          (node(group_.lead).axes & still_axes(points_) & ~still_axes(points_, output.at)) != 0;
      phase_ = is_of_terms ? ir::Phase::term : ir::Phase::finish;
      store(k, output.at, value_of(output), phase_);
    } else {
      const Read source = entry(k).updates_memory() ? own_reads(entry(k))[0] : output;
      for (Index part = 0; part < blocking_.count; ++part) {
        const auto place = [&](const Placement& at) {
          return blocking_.part(restricted(at, box_), box_.extents(), part);
        };
        store(k, place(output.at), value_of({source.entry, place(source.at)}));
      }
    }
  }

  struct Value {
    Read read;
    Number number;
    int passes;  // of a row program, that come before it is known
  };

  /// What one phase has built so far.
  struct Known {
    std::map<int, std::vector<Value>> values;
    std::vector<std::pair<Placement, ir::Value>> indices;
    std::map<int, ir::Value> addresses;
  };

  Known& known() { return known_[static_cast<std::size_t>(phase_)]; }

  const Trace& trace_;
  const Group& group_;
  const std::vector<bool>& is_stored_;
  Box box_;
  Blocking blocking_;
  Extents points_;
  std::vector<Read> anchors_;  // of the reads that share operands
  ir::Phase phase_;
  // The host's functions round otherwise than a GPU's, so it computes nothing.
  ir::Builder builder_{false};
  std::vector<Slot> slots_;  // in the builder's order
  std::vector<Argument> scalars_;
  std::vector<Read> loads_;
  std::vector<int> nodes_;
  std::vector<Cut> cuts_;
  int pieces_ = 0;
  double work_ = 0;
  std::array<Known, 2> known_;
  int passes_ = 0;  // that the value being built needs so far
};

}  // namespace

BuiltLaunch build_launch(const Trace& trace, const Group& group, const std::vector<bool>& is_stored,
                         const Box& box, const Blocking& blocking, bool shares_operands) {
  KernelBuilder plain{trace, group, is_stored, box, blocking};
  if (!plain.has_too_many_operands() || !shares_operands) return std::move(plain).build();
  return KernelBuilder{trace, group,    is_stored,
                       box,   blocking, share_reads(trace, plain.loads()).anchors}
      .build();
}

}  // namespace headrace::array
