// A generator's fills.

#include "headrace/random.hpp"

#include <algorithm>
#include <cmath>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "ops/fill/distributions.hpp"
#include "ops/fill/target.hpp"
#include "ops/operands.hpp"

namespace headrace {

using namespace detail;
using ops::Drawing;

namespace {

// A position counts elements, whatever their draws' width. So each width has a lane of counters of
// its own, or else fills of two types would use some bits twice.
constexpr u64 native_lane = 0;
constexpr u64 matrix_lane = 3;

RandomKey key_of(const Generator& generator, u64 lane) {
  return {generator.seed(), generator.stream(), lane * 0xD1B54A32D192ED03};
}

u64 lane_of(Engine engine, Type type, const Drawing& drawing) {
  const int element_bits = drawing.draw_bits * parts_of(type);
  const bool is_normal = drawing.method == METHOD_NORMAL || drawing.method == METHOD_ROUNDED_NORMAL;
  // Such an element also reads its neighbour's draw.
  if (is_normal && parts_of(type) == 1) return element_bits + 1;
  return element_bits == (engine == Engine::philox4x64_10 ? 64 : 32) ? native_lane : element_bits;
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
      key_of(generator, lane_of(generator.engine(), out.type(), drawing)), drawing.terms});
  generator.advance(out.size());
}

bool is_mirrored(const MatrixForm& form) {
  return form.structure == Structure::symmetric || form.structure == Structure::hermitian;
}

/// Checks a matrix, and then sets it.
class MatrixDraw {
 public:
  MatrixDraw(std::string_view operation, Generator& generator, Queue& queue, const Matrix& a)
      : generator_{generator},
        queue_{queue},
        a_{a},
        operands_{operation, queue, a.elements().type()},
        stored_{operands_.output("a", a)} {
    require_room(operation, generator, Checked{a.rows()} * a.columns() * operands_.members());
  }

  void run(const Drawing& off_diagonal, const Drawing& diagonal, int diagonal_rule) const {
    const Index elements = a_.rows() * a_.columns();
    if (elements == 0 || operands_.members() == 0) return;
    const MatrixForm& form = a_.form();
    // An upper triangle takes the positions of the lower one that mirrors it.
    const bool is_mirror = is_mirrored(form) && form.triangle == upper;
    const bool exchanged = stored_.transposed != is_mirror;
    const bool is_conjugate = is_mirror && form.structure == Structure::hermitian;
    Shape shape = stored_.diagonal == DIAGONAL_UNIT ? stored_.off_diagonal : stored_.shape;
    shape.columns = smaller(shape.columns, shape.rows + larger(shape.above, 0));
    const MatrixTerms terms{.off_diagonal = off_diagonal.terms,
                            .diagonal = diagonal.terms,
                            .first = static_cast<u64>(generator_.position()),
                            .row_step = static_cast<u64>(exchanged ? 1 : a_.columns()),
                            .column_step = static_cast<u64>(exchanged ? a_.columns() : 1),
                            .member_step = static_cast<u64>(elements),
                            .method = diagonal.method,
                            .diagonal_rule = diagonal_rule,
                            .conjugates_off_diagonal = stored_.conjugated != is_conjugate ? 1 : 0,
                            .conjugates_diagonal = stored_.conjugated ? 1 : 0};
    queue_.impl().run(MatrixFill{a_.elements().type(), shape, stored_.address, operands_.members(),
                                 static_cast<int>(generator_.engine()),
                                 key_of(generator_, matrix_lane), terms});
    generator_.advance(elements * operands_.members());
  }

 private:
  Generator& generator_;
  Queue& queue_;
  const Matrix& a_;
  ops::Operands operands_;
  ops::StoredMatrix stored_;
};

/// The diagonal's sizes are within spread / 2 of 1, and the rest of each row and column adds up to
/// at most spread / 2.
void draw_dominant(std::string_view operation, Generator& generator, Queue& queue, const Matrix& a,
                   double spread, int diagonal_rule) {
  const MatrixDraw draw{operation, generator, queue, a};
  if (!(spread >= 0x1p-40 && spread < 1))
    reject(operation, "spread = {} is not from 2^-40 to below 1", spread);
  const MatrixForm& form = a.form();
  const Type type = a.elements().type();
  const Index longest = std::max(form.rows, form.columns) - 1;
  const Index diagonals = std::min(form.below, longest) + std::min(form.above, longest);
  const Index terms = std::min(is_mirrored(form) ? 2 * diagonals : diagonals, longest);
  // 3 is more than 2 * sqrt(2), for complex elements.
  const double reach = spread / (3 * static_cast<double>(std::max<Index>(terms, 1)));
  draw.run(ops::uniform_drawing(type, {-reach, reach}, true),
           ops::uniform_drawing(type, {1 - spread / 2, 1 + spread / 2}, true), diagonal_rule);
}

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
  const Drawing drawing = ops::bernoulli_drawing(out.type(), probability);
  if (!is_complex(out.type()) || out.size() == 0) return draw(*this, queue, out, drawing);
  zeros(queue, out);
  draw(*this, queue, ops::part_view(out, 0), drawing);
}

void Generator::uniform(Queue& queue, const Matrix& a, const Uniform& distribution) {
  const MatrixDraw draw{"uniform", *this, queue, a};
  const Drawing drawing = ops::uniform_drawing(a.elements().type(), distribution, true);
  draw.run(drawing, drawing,
           a.form().structure == Structure::hermitian ? DIAGONAL_REAL_PART : DIAGONAL_AS_DRAWN);
}

void Generator::positive_definite(Queue& queue, const Matrix& a, double spread) {
  if (!is_mirrored(a.form()) ||
      (is_complex(a.elements().type()) && a.form().structure != Structure::hermitian)) {
    reject("positive_definite", "a must be hermitian(), or symmetric() and real");
  }
  draw_dominant("positive_definite", *this, queue, a, spread, DIAGONAL_REAL_PART);
}

void Generator::well_conditioned(Queue& queue, const Matrix& a, double spread) {
  const bool has_phase =
      is_complex(a.elements().type()) && a.form().structure != Structure::hermitian;
  draw_dominant("well_conditioned", *this, queue, a, spread,
                has_phase ? DIAGONAL_ANY_PHASE : DIAGONAL_ANY_SIGN);
}

}  // namespace headrace
