// A strip is a run of outputs that one task takes from start to finish, so its sums never leave
// the cache. That suits a product whose outputs each read little: a small matrix, which is a single
// strip, a skinny one, or a band.

#include "cpu/strip_product.hpp"

#include <algorithm>
#include <array>

#include "cpu/block_sums.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/product_member.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// With no more diagonals than this, a vector that ran down a column would be mostly empty.
constexpr Index few_diagonals = 4;

struct Range {
  Index first;
  Index end;

  Index size() const { return end - first; }
};

template <class Stored>
class StripProduct {
  using T = Wide<Stored>;
  using Member = ProductMember<Stored>;

 public:
  StripProduct(const Product& product, Index strip)
      : product_{product},
        shape_{product.shape},
        elementwise_{elementwise_for(product.type)},
        strip_{strip},
        strips_{strip < product.outputs ? divide_up(product.outputs, strip) : 1},
        inputs_{input_count(product)},
        before_{reach(shape_.below, shape_.above)},
        after_{reach(shape_.above, shape_.below)},
        saves_borders_{product.in_place && strips_ > 1} {}

  void run(QueueImpl& queue, double bytes) {
    const int threads = threads_for(bytes);
    const Index tasks = product_.members * strips_;
    // A mirrored strip also makes sums for the rows beside it, which go unused.
    const Index margin = is_mirrored() && strips_ > 1 ? before_ : 0;
    const Index sums_size = round_up(strip_ + 2 * margin, vector_padding) + vector_padding;
    const Index x_size = copies_x() ? std::min(inputs_, strip_ + before_ + after_) : 0;
    const Index room = sums_size + round_up(x_size, vector_padding);
    const Index borders = saves_borders_ ? tasks * (before_ + after_) : 0;
    T* const scratch =
        static_cast<T*>(queue.scratch((threads * room + borders) * Index{sizeof(T)}));
    from_memory_ = outgrows_cache(bytes);
    borders_ = scratch + threads * room;
    if (saves_borders_) parallel_for(threads, tasks, 256, [&](Index k, int) { save_borders(k); });
    parallel_for(threads, tasks, run_of_tasks(threads, tasks, bytes), [&](Index task, int thread) {
      T* const sums = scratch + thread * room;
      clear(sums, sums_size);
      run_strip(task, sums + margin, sums + sums_size);
    });
  }

 private:
  bool has_rows() const { return product_.terms.rows != SUM_NONE; }
  bool has_columns() const { return product_.terms.columns != SUM_NONE; }
  bool is_mirrored() const { return has_rows() && has_columns(); }
  bool copies_x() const { return saves_borders_ || !x_is_contiguous(product_); }

  /// Mirrored strips add to the sums of their inputs' rows, and those should stay aligned.
  Index reach(Index along_rows, Index along_columns) const {
    if (is_mirrored()) return round_up(std::max(along_rows, along_columns), vector_padding);
    return std::max<Index>(0, has_rows() ? along_rows : along_columns);
  }

  Member member_of(Index task) const {
    return {product_, elementwise_, strips_ == 1 ? task : task / strips_};
  }

  Range outputs_of(Index task) const {
    const Index first = strips_ == 1 ? 0 : task % strips_ * strip_;
    return {first, std::min(product_.outputs, first + strip_)};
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
      if (shape_.below + shape_.above < few_diagonals && shape_.curve == 0) {
        sum_diagonals(member, window);
      } else {
        sum_columns(member, window);
        member.add_main_diagonal(outputs.first, outputs.size(), window.x(outputs.first), sums);
      }
    }
    member.store_outputs(outputs.first, outputs.size(), sums);
  }

  void sum_diagonals(const Member& member, const Window& window) const {
    // Output k takes element (k + down, k + across), if k is in `outputs`.
    struct Term {
      Index rule, down, across;
      Range outputs;
    };
    std::array<Term, 2 * few_diagonals + 1> terms;
    std::size_t count = 0;
    Range shared = window.outputs;
    const auto add_term = [&](Index rule, Index down, Index across) {
      const Range outputs{
          std::max({window.outputs.first, -down, -across}),
          std::min({window.outputs.end, shape_.rows - down, shape_.columns - across})};
      terms[count++] = {rule, down, across, outputs};
      shared = {std::max(shared.first, outputs.first), std::min(shared.end, outputs.end)};
    };
    const auto rule = [](Index sum) -> Index {
      return sum == SUM_CONJUGATE ? DIAGONAL_CONJUGATE : DIAGONAL_STORED;
    };
    for (Index d = -shape_.above; d <= shape_.below; ++d) {
      if (has_rows()) add_term(rule(product_.terms.rows), 0, -d);
      if (has_columns()) add_term(rule(product_.terms.columns), d, 0);
    }
    if (product_.terms.diagonal != DIAGONAL_NONE) add_term(product_.terms.diagonal, 0, 0);
    shared.end = std::max(shared.end, shared.first);

    const auto from = [&](const Term& term, Index k) {
      return member.diagonal(term.rule, k + term.down, k + term.across,
                             window.x(k + term.down + term.across));
    };
    const auto add_alone = [&](const Term& term, Range outputs) {
      if (outputs.size() <= 0) return;
      const DiagonalTerms alone = from(term, outputs.first);
      member.add_diagonals({&alone, 1}, outputs.size(), window.sums(outputs.first));
    };
    std::array<DiagonalTerms, terms.size()> together;
    for (std::size_t t = 0; t < count; ++t) {
      const Term& term = terms[t];
      add_alone(term, {term.outputs.first, std::min(shared.first, term.outputs.end)});
      add_alone(term, {shared.end, term.outputs.end});
      together[t] = from(term, shared.first);
    }
    member.add_diagonals({together.data(), count}, shared.size(), window.sums(shared.first));
  }

  void sum_columns(const Member& member, const Window& window) const {
    const auto sum = [&](const ProductTerms& terms, SumBlock sum_block, Range rows, Range columns) {
      rows.end = std::min(rows.end, shape_.rows);
      columns.end = std::min(columns.end, shape_.columns);
      if (rows.size() <= 0 || columns.size() <= 0) return;
      sum_block(shape_, terms,
                {.a = member.a(),
                 .row = rows.first,
                 .rows = rows.size(),
                 .column = columns.first,
                 .columns = columns.size(),
                 .x_of_columns = window.x(columns.first),
                 .x_of_rows = window.x(rows.first),
                 .row_sums = window.sums(rows.first),
                 .column_sums = window.sums(columns.first),
                 .from_memory = from_memory_});
    };
    const Range outputs = window.outputs;
    const Range inputs = window.inputs;
    if (!has_columns()) return sum(product_.terms, sum_block_, outputs, inputs);
    if (!has_rows() || strips_ == 1) return sum(product_.terms, sum_block_, inputs, outputs);

    // The strip's rows run on into a neighbour's columns, and that corner is read by both.
    const bool is_lower = shape_.above < 0;
    const Range own_rows{is_lower ? outputs.first : inputs.first, inputs.end};
    const Range corner =
        is_lower ? Range{inputs.first, outputs.first} : Range{outputs.end, inputs.end};
    const ProductTerms rows_only{product_.terms.rows, SUM_NONE, DIAGONAL_NONE};
    const SumBlock sum_rows = block_summer(product_.type, rows_only);
    if (is_lower) sum(rows_only, sum_rows, outputs, corner);
    sum(product_.terms, sum_block_, own_rows, outputs);
    if (!is_lower) sum(rows_only, sum_rows, outputs, corner);
  }

  const Product& product_;
  const Shape& shape_;
  Elementwise elementwise_;
  SumBlock sum_block_ = block_summer(product_.type, product_.terms);
  Index strip_;
  Index strips_;
  Index inputs_;
  Index before_;  // output i reads inputs i - before_ to i + after_
  Index after_;
  bool saves_borders_;
  bool from_memory_ = false;
  T* borders_ = nullptr;
};

}  // namespace

void run_in_strips(QueueImpl& queue, const Product& product, Index strip, double bytes) {
  with_stored_type(product.type, [&]<class Stored>(Stored) {
    StripProduct<Stored>{product, strip}.run(queue, bytes);
  });
}

}  // namespace headrace::cpu
