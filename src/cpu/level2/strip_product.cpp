// A strip is a run of outputs that one task takes from start to finish, so its sums never leave
// the cache. That suits a product whose outputs each read little: a small matrix, which is a single
// strip, a skinny one, or a band.

#include "cpu/level2/strip_product.hpp"

#include <algorithm>
#include <array>

#include "cpu/level2/block_sums.hpp"
#include "cpu/level2/product_member.hpp"
#include "cpu/parallel.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// A narrow band's strips begin about this far apart.
constexpr Index narrow_band_period = 1 << 16;

template <class Stored>
class StripProduct {
  using T = Wide<Stored>;
  using Member = ProductMember<Stored>;

 public:
  /// A strip begins every `period` outputs, and at `last_first`, from where it runs to the end.
  /// Only a narrow band may have gaps between its strips.
  StripProduct(const Kernels& kernels, const Product& product, Index strip, Index period,
               Index last_first)
      : product_{product},
        shape_{product.shape},
        kernels_{kernels},
        strip_{strip},
        period_{period},
        last_first_{last_first},
        strips_{last_first == 0 ? 1 : divide_up(last_first, period) + 1},
        inputs_{input_count(product)},
        before_{reach(shape_.below, shape_.above)},
        after_{reach(shape_.above, shape_.below)},
        saves_borders_{product.in_place && strips_ > 1} {}

  void run(QueueImpl& queue, double bytes) {
    const int threads = threads_for(bytes);
    const Index tasks = product_.members * strips_;
    // A mirrored strip also makes sums for the rows beside it, which go unused.
    const Index margin = is_mirrored() && strips_ > 1 ? before_ : 0;
    const Index longest = std::max(strip_, product_.outputs - last_first_);
    const Index sums_size = round_up(longest + 2 * margin, vector_padding) + vector_padding;
    const Index x_size = copies_x() ? std::min(inputs_, longest + before_ + after_) : 0;
    const Index room = sums_size + round_up(x_size, vector_padding);
    const Index borders = saves_borders_ ? tasks * (before_ + after_) : 0;
    T* const scratch =
        static_cast<T*>(queue.scratch((threads * room + borders) * Index{sizeof(T)}));
    borders_ = scratch + threads * room;
    if (saves_borders_) parallel_for(threads, tasks, 256, [&](Index k, int) { save_borders(k); });
    const Index run = run_of_tasks(threads, tasks, bytes);
    // The gaps go first, because in place they read inputs that the strips overwrite.
    if (period_ > strip_)
      parallel_for(threads, tasks, run, [&](Index k, int) { run_gap_after(k); });
    parallel_for(threads, tasks, run, [&](Index task, int thread) {
      T* const sums = scratch + thread * room;
      clear(sums, sums_size);
      run_strip(task, sums + margin, sums + sums_size);
    });
  }

 private:
  bool is_mirrored() const { return product_.sums_rows() && product_.sums_columns(); }
  bool copies_x() const { return saves_borders_ || !x_is_contiguous(product_); }

  /// Mirrored strips add to the sums of their inputs' rows, and those should stay aligned.
  Index reach(Index along_rows, Index along_columns) const {
    if (is_mirrored()) return round_up(std::max(along_rows, along_columns), vector_padding);
    return std::max<Index>(0, product_.sums_rows() ? along_rows : along_columns);
  }

  Member member_of(Index task) const {
    return {product_, kernels_.elementwise, strips_ == 1 ? task : task / strips_};
  }

  Range outputs_of(Index task) const {
    const Index number = strips_ == 1 ? 0 : task % strips_;
    if (number == strips_ - 1) return {last_first_, product_.outputs};
    return {number * period_, number * period_ + strip_};
  }

  Range inputs_of(Range outputs) const {
    return {std::max<Index>(0, outputs.first - before_), std::min(inputs_, outputs.end + after_)};
  }

  /// In place, a strip's neighbours overwrite inputs that it needs.
  void save_borders(Index task) const {
    const Range outputs = outputs_of(task);
    const Range inputs = inputs_of(outputs);
    const Member member = member_of(task);
    T* const saved = borders_ + task * (before_ + after_);
    member.gather_x(inputs.first, outputs.first, saved);
    member.gather_x(outputs.end, inputs.end, saved + before_);
  }

  const T* fetch_x(const Member& member, Index task, Range outputs, Range inputs, T* room) const {
    if (!copies_x()) return member.x() + inputs.first;
    if (saves_borders_) {
      const T* const saved = borders_ + task * (before_ + after_);
      T* const own = std::copy_n(saved, outputs.first - inputs.first, room);
      member.gather_x(outputs.first, outputs.end, own);
      std::copy_n(saved + before_, inputs.end - outputs.end, own + outputs.size());
    } else {
      member.gather_x(inputs.first, inputs.end, room);
    }
    return room;
  }

  /// x and the sums, with the indices of the whole product.
  struct Window {
    const T* x_data;
    Range inputs;
    T* sums_data;
    Range outputs;

    const T* x(Index i) const { return x_data + (i - inputs.first); }
    T* sums(Index i) const { return sums_data + (i - outputs.first); }
  };

  void run_strip(Index task, T* sums, T* x_room) const {
    const Member member = member_of(task);
    const Range outputs = outputs_of(task);
    const Range inputs = inputs_of(outputs);
    if (member.has_sums() && inputs.size() > 0) {
      const Window window{fetch_x(member, task, outputs, inputs, x_room), inputs, sums, outputs};
      if (has_few_diagonals(shape_)) {
        sum_diagonals(member, window);
      } else {
        sum_columns(member, window);
        member.add_main_diagonal(outputs.first, outputs.size(), window.x(outputs.first), sums);
      }
    }
    member.store_outputs(outputs.first, outputs.size(), sums);
  }

  /// Output k takes element (k + down, k + across), if the matrix has it.
  struct Term {
    Index rule, down, across;
  };

  using Diagonals = std::array<DiagonalTerms, 2 * few_diagonals + 1>;

  template <class Visit>
  void for_each_term(const Visit& visit) const {
    const auto rule = [](Index sum) -> Index {
      return sum == SUM_CONJUGATE ? DIAGONAL_CONJUGATE : DIAGONAL_STORED;
    };
    for (Index d = -shape_.above; d <= shape_.below; ++d) {
      if (product_.sums_rows()) visit(Term{rule(product_.terms.rows), 0, -d});
      if (product_.sums_columns()) visit(Term{rule(product_.terms.columns), d, 0});
    }
    if (product_.terms.diagonal != DIAGONAL_NONE) visit(Term{product_.terms.diagonal, 0, 0});
  }

  Range outputs_with(Term term, Range among) const {
    return {std::max({among.first, -term.down, -term.across}),
            std::min({among.end, shape_.rows - term.down, shape_.columns - term.across})};
  }

  static DiagonalTerms from_output(Index k, Term term, const Member& member, const Window& window) {
    return member.diagonal(term.rule, k + term.down, k + term.across,
                           window.x(k + term.down + term.across));
  }

  void run_gap_after(Index task) const {
    const Range gap{outputs_of(task).end, outputs_of(task + 1).first};
    if (gap.size() <= 0) return;
    const Member member = member_of(task);
    const Window window{member.x(), {0, inputs_}, nullptr, gap};
    Diagonals diagonals;
    std::size_t count = 0;
    for_each_term(
        [&](Term term) { diagonals[count++] = from_output(gap.first, term, member, window); });
    member.multiply_narrow_band({diagonals.data(), count}, gap);
  }

  void sum_diagonals(const Member& member, const Window& window) const {
    Range shared = window.outputs;
    for_each_term([&](Term term) { shared = outputs_with(term, shared); });
    shared.end = std::max(shared.end, shared.first);

    const auto add_alone = [&](Term term, Range outputs) {
      if (outputs.size() <= 0) return;
      const DiagonalTerms alone = from_output(outputs.first, term, member, window);
      member.add_diagonals({&alone, 1}, outputs.size(), window.sums(outputs.first));
    };
    Diagonals together;
    std::size_t count = 0;
    for_each_term([&](Term term) {
      const Range outputs = outputs_with(term, window.outputs);
      add_alone(term, {outputs.first, std::min(shared.first, outputs.end)});
      add_alone(term, {shared.end, outputs.end});
      together[count++] = from_output(shared.first, term, member, window);
    });
    member.add_diagonals({together.data(), count}, shared.size(), window.sums(shared.first));
  }

  void sum_columns(const Member& member, const Window& window) const {
    const auto sum = [&](const ProductTerms& terms, Range rows, Range columns) {
      rows.end = std::min(rows.end, shape_.rows);
      columns.end = std::min(columns.end, shape_.columns);
      if (rows.size() <= 0 || columns.size() <= 0) return;
      kernels_.sum.of(terms)(shape_, terms,
                             {.a = member.a(),
                              .row = rows.first,
                              .rows = rows.size(),
                              .column = columns.first,
                              .columns = columns.size(),
                              .x_of_columns = window.x(columns.first),
                              .x_of_rows = window.x(rows.first),
                              .row_sums = window.sums(rows.first),
                              .column_sums = window.sums(columns.first)});
    };
    const Range outputs = window.outputs;
    const Range inputs = window.inputs;
    if (!product_.sums_columns()) return sum(product_.terms, outputs, inputs);
    if (!product_.sums_rows() || strips_ == 1) return sum(product_.terms, inputs, outputs);

    // The strip's rows run on into a neighbour's columns, and that corner is read by both.
    const bool is_lower = shape_.above < 0;
    const Range own_rows{is_lower ? outputs.first : inputs.first, inputs.end};
    const Range corner =
        is_lower ? Range{inputs.first, outputs.first} : Range{outputs.end, inputs.end};
    const ProductTerms rows_only{product_.terms.rows, SUM_NONE, DIAGONAL_NONE};
    if (is_lower) sum(rows_only, outputs, corner);
    sum(product_.terms, own_rows, outputs);
    if (!is_lower) sum(rows_only, outputs, corner);
  }

  const Product& product_;
  const Shape& shape_;
  const Kernels& kernels_;
  Index strip_;
  Index period_;
  Index last_first_;
  Index strips_;
  Index inputs_;
  Index before_;  // output i reads inputs i - before_ to i + after_
  Index after_;
  bool saves_borders_;
  T* borders_ = nullptr;
};

}  // namespace

void run_in_strips(QueueImpl& queue, const Kernels& kernels, const Product& product, Index strip,
                   double bytes) {
  const Index last_first = strip < product.outputs ? (product.outputs - 1) / strip * strip : 0;
  with_stored_type(product.type, [&]<class Stored>(Stored) {
    StripProduct<Stored>{kernels, product, strip, strip, last_first}.run(queue, bytes);
  });
}

bool is_narrow_band(const Product& product) {
  const Shape& shape = product.shape;
  return has_few_diagonals(shape) && (shape.pitch == 1 || shape.pitch == 2) &&
         product.outputs >= 4 * narrow_band_unit && product.x.step == 1 && product.y.step == 1 &&
         is_plain(product);
}

void run_narrow_band(QueueImpl& queue, const Kernels& kernels, const Product& product,
                     double bytes) {
  // No gap comes near the edge, where outputs lack terms and nothing may follow in memory.
  const Index last_first = (product.outputs - 2 * few_diagonals) & -narrow_band_unit;
  with_type(product.type, [&]<class T>(T) {
    StripProduct<T>{kernels, product, narrow_band_unit, narrow_band_period, last_first}.run(queue,
                                                                                            bytes);
  });
}

}  // namespace headrace::cpu
