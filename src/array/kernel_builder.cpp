// Builds the program of one group of nodes.

#include <algorithm>
#include <map>

#include "array/functions.hpp"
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

class KernelBuilder {
 public:
  KernelBuilder(const Trace& trace, const Group& group, const std::vector<bool>& is_stored)
      : trace_{trace}, group_{group}, is_stored_{is_stored} {
    const Node& first = node(group.outputs[0]);
    kernel_->kind = first.kind == Kind::roll || first.kind == Kind::gather ? Kind::map : first.kind;
    kernel_->points = points_of(first);
    kernel_->axes = first.kind == Kind::compact ? ~0U : first.axes;
    if (first.kind == Kind::update) kernel_->base = entry(group.outputs[0]).inputs[0];
    phase_ = kernel_->kind == Kind::map || kernel_->kind == Kind::update ? ir::Phase::finish
                                                                         : ir::Phase::term;
  }

  std::unique_ptr<Kernel> build() && {
    for (const int output : group_.outputs) add_output(output);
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

  Number number_of(int k, int input) {
    const Type type = compute_type(node(k).operand_type);
    const auto part = [&](int which) {
      std::vector<int>& scalars = kernel_->scalars;
      const int scalar = entry(k).scalars[input][which];
      const auto place = std::ranges::find(scalars, scalar) - scalars.begin();
      if (place == std::ssize(scalars)) scalars.push_back(scalar);
      return builder_.number(real_type(type), static_cast<int>(place)).re;
    };
    return {part(0), is_complex(type) ? part(1) : ir::Value{}};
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

  Number unrolled_fold_of(int k, std::span<const Read> reads) {
    const Node& fold = node(k);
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
      RolledRead read = rolled_read(own, kernel_->points, at)
                            .value();  // NOLINT(bugprone-unchecked-optional-access)
      slots_.push_back({entry(k).inputs[0], read.at, std::move(read.wraps)});
      return builder_.load(phase_, own.type);
    }
    const std::vector<Read> reads = inlined_reads(entry(k), kernel_->points, at)
                                        .value();  // NOLINT(bugprone-unchecked-optional-access)
    if (own.kind == Kind::map) return map_of(k, reads);
    if (own.kind == Kind::fold) return unrolled_fold_of(k, reads);
    const ir::Value offset = value_of(reads[0]).re;
    return builder_.load_at(address_of(entry(k).inputs[0]), offset, own.type);
  }

  ir::Value address_of(int k) {
    ir::Value& address = addresses_[k];
    if (address) return address;
    slots_.push_back({.entry = k, .is_whole = true});
    return address = builder_.address(phase_);
  }

  Number value_of(const Read& read) {
    const auto& [k, at] = read;
    for (const auto& [place, value] : values_[k]) {
      if (place == at) return value;
    }
    Number value;
    if (node(k).kind == Kind::offset) {
      slots_.push_back({.at = at});
      value = builder_.index(phase_);
    } else if (is_stored_[k] && std::ranges::count(group_.outputs, k) == 0) {
      slots_.push_back({k, at});
      value = builder_.load(phase_, node(k).type);
    } else {
      value = computed(k, at);
    }
    values_[k].emplace_back(at, value);
    return value;
  }

  /// Counts through the folded axes, the last fastest.
  ir::Value place_in_fold() {
    Placement at;
    Index stride = 1;
    for (int axis = kernel_->points.rank() - 1; axis >= 0; --axis) {
      if ((kernel_->axes >> axis & 1) != 0)
        at.strides[axis] = std::exchange(stride, stride * kernel_->points[axis]);
    }
    slots_.push_back({.at = at});
    return builder_.index(phase_);
  }

  Number fold_of(int k, const Read& read) {
    ir::Folds& folds = builder_.folds();
    const Fold fold = node(k).fold;
    Number term = term_of(k, read);
    if (is_complex(node(k).operand_type)) term.im = term.imaginary();
    switch (fold) {
      case Fold::sum: return folds.sum(term);
      case Fold::prod: return folds.product(term);
      case Fold::mean: return folds.sum(term) / number_of(k, 1).re;
      case Fold::argmin:
      case Fold::argmax: return folds.place_of_extreme(extreme_of(fold), term.re, place_in_fold());
      case Fold::var: return folds.variance(term, number_of(k, 1).re);
      case Fold::stddev: return operation(Op::sqrt, folds.variance(term, number_of(k, 1).re));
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

  void add_output(int k) {
    const Node& own = node(k);
    const std::vector<Read> reads = own_reads(entry(k));
    const Number value = kernel_->kind == Kind::map  ? value_of({k, output_of(own)})
                         : own.kind == Kind::update  ? value_of(reads[0])
                         : own.kind == Kind::compact ? compaction_of(k, reads)
                                                     : fold_of(k, reads[0]);
    const bool is_compaction = own.kind == Kind::compact;
    slots_.push_back({is_compaction ? -1 : k, output_of(own)});
    builder_.store(value, is_compaction ? Type::boolean : own.type);
    kernel_->nodes.push_back(k);
    kernel_->outputs.push_back({k});
  }

  const Trace& trace_;
  const Group& group_;
  const std::vector<bool>& is_stored_;
  std::unique_ptr<Kernel> kernel_ = std::make_unique<Kernel>();
  ir::Phase phase_;
  // The host's functions round otherwise than a GPU's, so it computes nothing.
  ir::Builder builder_{false};
  std::vector<Slot> slots_;  // in the builder's order
  std::map<int, std::vector<std::pair<Placement, Number>>> values_;
  std::map<int, ir::Value> addresses_;
};

}  // namespace

std::unique_ptr<Kernel> build_kernel(const Trace& trace, const Group& group,
                                     const std::vector<bool>& is_stored) {
  return KernelBuilder{trace, group, is_stored}.build();
}

}  // namespace headrace::array
