#include "cpu/fused/simd/dot_products.hpp"

#include <utility>

#include "cpu/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/simd/dot_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/fused/simd/widening-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::fused::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::prefetches_streams;
using cpu::HWY_NAMESPACE::Vectors;

template <class Real, class Stored, int Parts>
void add_products(const DotProduct& form, void* real, void* imaginary, const void* x_elements,
                  const void* y_elements, Index count) {
  constexpr hn::ScalableTag<Real> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index step = 4 * lanes;
  const auto* const x = static_cast<const Stored*>(x_elements);
  const auto* const y = static_cast<const Stored*>(y_elements);
  const Index end = count * Parts;
  // Each part of x times the same part of y, and times the other.
  std::array same{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  [[maybe_unused]] auto other = same;
  Index k = 0;
  for (; k + step <= end; k += step) {
    for (Index line = 0; prefetches_streams && line < step;
         line += line_bytes / Index{sizeof(Stored)}) {
      prefetch_ahead(x + k + line);
      prefetch_ahead(y + k + line);
    }
    for (Index v = 0; v < 4; ++v) {
      const auto a = load_as(d, x + k + v * lanes);
      const auto b = load_as(d, y + k + v * lanes);
      same[v] = hn::MulAdd(a, b, same[v]);
      if constexpr (Parts == 2) other[v] = hn::MulAdd(a, Vectors<Real>::swap(b), other[v]);
    }
  }
  const std::array<Real*, 2> totals{static_cast<Real*>(real), static_cast<Real*>(imaginary)};
  for (int field = 0; field < Parts; ++field) {
    const auto& sums = field == 0 ? same : other;
    const std::array<Real, 2> signs{static_cast<Real>(form.signs[0][field]),
                                    static_cast<Real>(form.signs[Parts - 1][Parts - 1 - field])};
    const auto all = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    Real total = Vectors<Real>::total(hn::Mul(all, Vectors<Real>::pairs(signs[0], signs[1])));
    for (Index last = k; last < end; ++last)
      total += signs[last % 2] * x[last] * y[last ^ Index{field}];
    *totals[field] += total;
  }
}

}  // namespace

decltype(DotProduct::add) choose_dot_loop(Type stored, Type sum) {
  if (stored == Type::f32 && sum == Type::f64) return add_products<double, float, 1>;
  if (real_type(stored) != sum) return nullptr;
  if (stored == Type::f32) return add_products<float, float, 1>;
  if (stored == Type::f64) return add_products<double, double, 1>;
  if (stored == Type::c32) return add_products<float, float, 2>;
  return stored == Type::c64 ? add_products<double, double, 2> : nullptr;
}

}  // namespace headrace::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu::fused {

HWY_EXPORT(choose_dot_loop);

namespace {

using ir::Op;

struct Factor {
  int operand;
  int part = 0;
  int sign = 1;
};

std::optional<Factor> factor_at(const ir::Routine& term, int place) {
  const ir::Instruction& instruction = term.code[place];
  if (instruction.op == Op::operand) return Factor{static_cast<int>(instruction.value)};
  const bool widens = instruction.op == Op::convert && instruction.type == Type::f64 &&
                      term.code[instruction.inputs[0]].op == Op::operand;
  if (!widens && instruction.op != Op::negate && instruction.op != Op::real_part &&
      instruction.op != Op::imaginary_part) {
    return {};
  }
  std::optional<Factor> factor = factor_at(term, instruction.inputs[0]);
  if (factor && instruction.op == Op::negate) factor->sign *= -1;
  if (factor && instruction.op == Op::imaginary_part) factor->part = 1;
  return factor;
}

/// Whether this is a product of operands 0 and 1 that belongs in `field`, and is new to `form`.
bool note_product(DotProduct& form, const ir::Routine& term, int place, int field, int sign) {
  if (term.code[place].op != Op::multiply) return false;
  auto x = factor_at(term, term.code[place].inputs[0]);
  auto y = factor_at(term, term.code[place].inputs[1]);
  if (!x || !y || x->operand == y->operand || (x->part ^ y->part) != field) return false;
  if (x->operand == 1) std::swap(x, y);
  return std::exchange(form.signs[x->part][y->part], sign * x->sign * y->sign) == 0;
}

}  // namespace

std::optional<DotProduct> find_dot_product(const ir::Program& program) {
  if (program.term_inputs != 2 || program.operands[0].type != program.operands[1].type) return {};
  const Type stored = program.operands[0].type;
  const int parts = is_complex(stored) ? 2 : 1;
  DotProduct form{HWY_DYNAMIC_DISPATCH(choose_dot_loop)(stored, program.fields[0]), {}};
  if (!form.add || std::ssize(program.fields) != parts) return {};
  const ir::Routine& term = program.term;
  if (parts == 1)
    return note_product(form, term, term.results[0], 0, 1) ? std::optional{form} : std::nullopt;
  for (int field = 0; field < parts; ++field) {
    const ir::Instruction& sum = term.code[term.results[field]];
    if ((sum.op != Op::add && sum.op != Op::subtract) ||
        !note_product(form, term, sum.inputs[0], field, 1) ||
        !note_product(form, term, sum.inputs[1], field, sum.op == Op::add ? 1 : -1)) {
      return {};
    }
  }
  return form;
}

}  // namespace headrace::cpu::fused
#endif
