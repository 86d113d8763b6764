// A generator's fills.

#include "headrace/random.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "ops/fill/distributions.hpp"
#include "ops/fill/target.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"

namespace headrace {

using namespace detail;
using ops::Drawing;

namespace {

// A position counts elements, whatever their draws' width. So each width has its own domain of
// counters, or else fills of two types would use some bits twice.
constexpr u64 native_domain = 0;
constexpr u64 matrix_domain = 3;

RandomKey key_of(const Generator& generator, u64 domain) {
  return {generator.seed(), generator.stream(), domain * 0xD1B54A32D192ED03};
}

u64 domain_of(Engine engine, Type type, const Drawing& drawing) {
  const int element_bits = drawing.draw_bits * parts_of(type);
  const bool is_normal = drawing.method == METHOD_NORMAL || drawing.method == METHOD_ROUNDED_NORMAL;
  // Such an element also reads its neighbour's draw.
  if (is_normal && parts_of(type) == 1) return element_bits + 1;
  return element_bits == (engine == Engine::philox4x64_10 ? 64 : 32) ? native_domain : element_bits;
}

void require_room(std::string_view operation, const Generator& generator, Checked count) {
  if ((count + generator.position()).overflowed) {
    reject(operation, "the fill would pass the stream's end at 2^63 - 1, from position = {}",
           generator.position());
  }
}

void require_target(std::string_view operation, const Generator& generator, const Queue& queue,
                    const View& out) {
  ops::require_output(operation, "out", queue, out);
  require_room(operation, generator, out.size());
}

void draw(Generator& generator, Queue& queue, const View& out, const Drawing& drawing) {
  if (out.size() == 0) return;
  queue.impl().run(RandomFill{
      ops::numbered_units(out, generator.position()), static_cast<int>(generator.engine()),
      drawing.method, drawing.draw_bits, drawing.in_f64,
      key_of(generator, domain_of(generator.engine(), out.type(), drawing)), drawing.terms});
  generator.advance(out.size());
}

bool is_mirrored(const MatrixForm& form) {
  return form.structure == Structure::symmetric || form.structure == Structure::hermitian;
}

/// Checks a matrix or a shard, and then sets it.
class MatrixDraw {
 public:
  MatrixDraw(std::string_view operation, Generator& generator, Queue& queue, const Matrix& a)
      : operation_{operation},
        generator_{generator},
        queue_{queue},
        a_{a},
        operands_{operation, queue, a.elements().type()},
        blocks_{ops::Block{operands_.output("a", a), 0, 0}} {}

  MatrixDraw(std::string_view operation, Generator& generator, Queue& queue, const Shard& a)
      : operation_{operation},
        generator_{generator},
        queue_{queue},
        a_{a.impl()},
        operands_{operation, queue, a.elements().type()} {
    const ops::ColumnBlocks found = operands_.output("a", a);
    blocks_ = {found.square, found.above, found.below};
  }

  void uniform(const Uniform& distribution) const {
    const Drawing drawing = ops::uniform_drawing(a_.elements().type(), distribution, true);
    run(drawing, drawing, is_hermitian() ? DIAGONAL_REAL_PART : DIAGONAL_AS_DRAWN);
  }

  void positive_definite(double spread) const {
    if (!is_mirrored(a_.form()) || (is_complex(a_.elements().type()) && !is_hermitian()))
      reject(operation_, "a must be hermitian(), or symmetric() and real");
    dominant(spread, DIAGONAL_REAL_PART);
  }

  void well_conditioned(double spread) const {
    const bool has_phase = is_complex(a_.elements().type()) && !is_hermitian();
    dominant(spread, has_phase ? DIAGONAL_ANY_PHASE : DIAGONAL_ANY_SIGN);
  }

 private:
  bool is_hermitian() const { return a_.form().structure == Structure::hermitian; }

  /// The diagonal's sizes are within spread / 2 of 1, and the rest of each row and column adds up
  /// to at most spread / 2.
  void dominant(double spread, int diagonal_rule) const {
    if (!(spread >= 0x1p-40 && spread < 1))
      reject(operation_, "spread = {} is not from 2^-40 to below 1", spread);
    const MatrixForm& form = a_.form();
    const Type type = a_.elements().type();
    const Index longest = std::max(form.rows, form.columns) - 1;
    const Index diagonals = std::min(form.below, longest) + std::min(form.above, longest);
    const Index terms = std::min(is_mirrored(form) ? 2 * diagonals : diagonals, longest);
    // 3 is more than 2 * sqrt(2), for complex elements.
    const double reach = spread / (3 * static_cast<double>(std::max<Index>(terms, 1)));
    run(ops::uniform_drawing(type, {-reach, reach}, true),
        ops::uniform_drawing(type, {1 - spread / 2, 1 + spread / 2}, true), diagonal_rule);
  }

  void run(const Drawing& off_diagonal, const Drawing& diagonal, int diagonal_rule) const {
    const Checked positions = Checked{a_.rows()} * a_.columns() * operands_.members();
    require_room(operation_, generator_, positions);
    if (positions.value == 0) return;
    const MatrixForm& form = a_.form();
    // An upper triangle takes the positions of the lower one that mirrors it.
    const bool is_mirror = is_mirrored(form) && form.triangle == upper;
    const bool exchanged = (form.layout == row_major) != is_mirror;
    const bool is_conjugate = is_mirror && is_hermitian();
    const MatrixTerms terms{.off_diagonal = off_diagonal.terms,
                            .diagonal = diagonal.terms,
                            .first = static_cast<u64>(generator_.position()),
                            .row_step = static_cast<u64>(exchanged ? 1 : a_.columns()),
                            .column_step = static_cast<u64>(exchanged ? a_.columns() : 1),
                            .member_step = static_cast<u64>(a_.rows() * a_.columns()),
                            .method = diagonal.method,
                            .diagonal_rule = diagonal_rule,
                            .conjugates_off_diagonal = form.conjugated != is_conjugate ? 1 : 0,
                            .conjugates_diagonal = form.conjugated ? 1 : 0};
    for (const ops::Block& block : blocks_) {
      if (!block.is_empty()) fill(block, terms);
    }
    generator_.advance(positions.value);
  }

  void fill(const ops::Block& block, MatrixTerms terms) const {
    terms.first += block.row * terms.row_step + block.column * terms.column_step;
    if (block.row != block.column) {
      terms.diagonal = terms.off_diagonal;
      terms.diagonal_rule = DIAGONAL_AS_DRAWN;
      terms.conjugates_diagonal = terms.conjugates_off_diagonal;
    }
    const ops::StoredMatrix& stored = block.stored;
    Shape shape = stored.diagonal == DIAGONAL_UNIT ? stored.off_diagonal : stored.shape;
    shape.columns = smaller(shape.columns, shape.rows + larger(shape.above, 0));
    queue_.impl().run(MatrixFill{a_.elements().type(), shape, stored.address, operands_.members(),
                                 static_cast<int>(generator_.engine()),
                                 key_of(generator_, matrix_domain), terms});
  }

  std::string_view operation_;
  Generator& generator_;
  Queue& queue_;
  const Matrix& a_;
  ops::Operands operands_;
  std::array<ops::Block, 3> blocks_{};
};

}  // namespace

void Generator::raw(Queue& queue, const View& out) {
  require_target("raw", *this, queue, out);
  draw(*this, queue, out, ops::raw_drawing(out.type()));
}

void Generator::uniform(Queue& queue, const View& out, const Uniform& distribution) {
  require_target("uniform", *this, queue, out);
  draw(*this, queue, out, ops::uniform_drawing(out.type(), distribution));
}

void Generator::integers(Queue& queue, const View& out, const Integers& distribution) {
  require_target("integers", *this, queue, out);
  draw(*this, queue, out, ops::integers_drawing(out.type(), distribution));
}

void Generator::normal(Queue& queue, const View& out, const Normal& distribution) {
  require_target("normal", *this, queue, out);
  const Drawing drawing = ops::normal_drawing(out.type(), distribution);
  if (drawing.in_f64) ops::require_supported("normal", queue.device(), Type::f64);
  draw(*this, queue, out, drawing);
}

void Generator::bernoulli(Queue& queue, const View& out, double probability) {
  require_target("bernoulli", *this, queue, out);
  draw(*this, queue, out, ops::bernoulli_drawing(out.type(), probability));
}

void Generator::uniform(Queue& queue, const Matrix& a, const Uniform& distribution) {
  MatrixDraw{"uniform", *this, queue, a}.uniform(distribution);
}

void Generator::uniform(Queue& queue, const Shard& a, const Uniform& distribution) {
  MatrixDraw{"uniform", *this, queue, a}.uniform(distribution);
}

void Generator::positive_definite(Queue& queue, const Matrix& a, double spread) {
  MatrixDraw{"positive_definite", *this, queue, a}.positive_definite(spread);
}

void Generator::positive_definite(Queue& queue, const Shard& a, double spread) {
  MatrixDraw{"positive_definite", *this, queue, a}.positive_definite(spread);
}

void Generator::well_conditioned(Queue& queue, const Matrix& a, double spread) {
  MatrixDraw{"well_conditioned", *this, queue, a}.well_conditioned(spread);
}

void Generator::well_conditioned(Queue& queue, const Shard& a, double spread) {
  MatrixDraw{"well_conditioned", *this, queue, a}.well_conditioned(spread);
}

}  // namespace headrace
