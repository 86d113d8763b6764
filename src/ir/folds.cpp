#include "ir/folds.hpp"

#include "ir/composite.hpp"

namespace headrace::ir {
namespace {

/// A conversion holds an infinity to an integer's range.
Value identity_of_extreme(Op op, Value term) {
  if (term.type() == Type::boolean) return term.like(op == Op::min ? 1 : 0);
  return term.like(op == Op::min ? HUGE_VAL : -HUGE_VAL);
}

Number in_64_bits_if_integer(Number term) {
  const Type type = term.re.type();
  return is_floating(type) ? term
                           : converted(term.re, is_unsigned_integer(type) ? Type::u64 : Type::i64);
}

Value inner_product(Number a, Number b) { return a.im ? a.re * b.re + a.im * b.im : a.re * b.re; }

Value per_freedom(Value squares, Value count, Value correction) {
  const Value freedom = count - correction;
  // NVIDIA's division takes its slow path for a dividend of 0.
  const Value is_zero = equal(squares, squares.like(0));
  const Value quotient = select(is_zero, squares, select(is_zero, count, squares) / freedom);
  return select(less(count.like(0), operation(Op::min, freedom, count)), quotient, count.like(NAN));
}

/// 2^(biased - bias), for a biased exponent of a normal number, as an integer of the real's size.
Value power_of_two(Value biased, Type real) {
  return reinterpreted(
      operation(Op::shift_left, biased, biased.like(format_of(real).fraction_bits)), real);
}

/// significand * 2^exponent
struct Decomposed {
  Number significand;
  Value exponent;  // an i64
};

/// Exact. The significand's larger part is under 4, and at least 1 unless x is subnormal. Zeros,
/// infinities and NaN are their own significands.
Decomposed decomposed(Number x) {
  const auto [fraction_bits, bias, word] = format_of(x.re.type());
  const Value bits = reinterpreted(larger_part(x), word);
  const Value biased = operation(
      Op::min, operation(Op::shift_right, bits, bits.like(fraction_bits)), bits.like(2 * bias - 1));
  const Value exponent = converted(biased, Type::i64);
  return {x * power_of_two(bits.like(2 * bias) - biased, x.re.type()),
          exponent - exponent.like(bias)};
}

/// The power of two is applied as two factors, so that it reaches the subnormals and infinity.
Number composed(Decomposed x) {
  const Type real = x.significand.re.type();
  const RealFormat format = format_of(real);
  const Value e = x.exponent;
  const Value held = operation(Op::max, operation(Op::min, e, e.like(2 * format.bias)),
                               e.like(2 - 2 * format.bias));
  const Value both = converted(held + e.like(2 * format.bias), format.word);
  const Value first = operation(Op::shift_right, both, both.like(1));
  return x.significand * power_of_two(first, real) * power_of_two(both - first, real);
}

/// A complex 1, which a fold starts from, would turn the other part of an infinity into NaN.
Number product_of(Number a, Number b) {
  if (!a.im) return a * b;
  const Number one{a.re.like(1)};
  return select(differ(a, one), select(differ(b, one), a * b, a), b);
}

/// The results of a routine that has no operands, as values of `graph`.
std::vector<Value> replayed(const Routine& routine, Graph& graph) {
  std::vector<Value> values;
  for (const auto& [op, type, inputs, value] : routine.code) {
    const auto input = [&, &from = inputs](int k) { return values[from[k]]; };
    const int count = input_count(op);
    values.push_back(count == 0   ? graph.emit(op, type, {}, value)
                     : count == 1 ? graph.emit(op, type, {input(0)}, value)
                     : count == 2 ? graph.emit(op, type, {input(0), input(1)})
                                  : graph.emit(op, type, {input(0), input(1), input(2)}));
  }
  std::vector<Value> results;
  results.reserve(routine.results.size());
  for (const int result : routine.results) results.push_back(values[result]);
  return results;
}

}  // namespace

Value beats(Op op, Value a, Value b) {
  if (!is_floating(a.type())) return op == Op::min ? less(a, b) : less(b, a);
  return is_false(op == Op::min ? less_equal(b, a) : less_equal(a, b)) & equal(b, b);
}

Folds::States Folds::add_fields(Number term, Number identity) {
  const auto add_field = [&](Value part, Value start) {
    const Bits number = 2 * fields_.size();
    fields_.push_back({part, start, {}, pass_});
    return std::pair{part.graph->emit(Op::field, part.type(), {}, number),
                     part.graph->emit(Op::field, part.type(), {}, number + 1)};
  };
  States states;
  std::tie(states.earlier.re, states.later.re) = add_field(term.re, identity.re);
  if (term.im || identity.im)
    std::tie(states.earlier.im, states.later.im) =
        add_field(term.imaginary(), identity.imaginary());
  return states;
}

void Folds::set_combined(const States& states, Number combined) {
  const std::size_t first = (*combined.re.graph)[states.earlier.re].value / 2;
  fields_[first].combined = combined.re;
  if (states.earlier.im) fields_[first + 1].combined = combined.imaginary();
}

Number Folds::custom(Number term, Number identity,
                     const std::function<Number(const States&)>& combine) {
  const States states = add_fields(term, identity);
  set_combined(states, combine(states));
  return states.earlier;
}

Number Folds::sum(Number term) {
  term = in_64_bits_if_integer(term);
  return custom(term, term.re.like(0), [](const States& s) { return s.earlier + s.later; });
}

Number Folds::running_sum(Number term) {
  if (!is_floating(term.re.type())) return sum(term);
  const Value zero = term.re.like(-0.0);
  return custom(term, {zero, term.im ? zero : Value{}},
                [](const States& s) { return s.earlier + s.later; });
}

// A tree multiplies terms that are far apart, whose product may overflow though the whole does not.
// So the exponents of reals are summed apart, and only the result can leave the type's range.
Number Folds::product(Number term) {
  term = in_64_bits_if_integer(term);
  const Value one = term.re.like(1);
  if (!is_floating(one.type()))
    return custom(term, one, [](const States& s) { return s.earlier * s.later; });
  const Decomposed factor = decomposed(term);
  const States significands = add_fields(factor.significand, one);
  const States exponents = add_fields(factor.exponent, factor.exponent.like(0));
  const Decomposed both = decomposed(product_of(significands.earlier, significands.later));
  set_combined(significands, both.significand);
  set_combined(exponents, exponents.earlier + exponents.later + both.exponent);
  return composed({significands.earlier, exponents.earlier.re});
}

Value Folds::extreme(Op op, Value term) {
  const auto combine = [&](const States& s) { return ir::extreme(op, s.earlier.re, s.later.re); };
  return custom(term, identity_of_extreme(op, term), combine).re;
}

Value Folds::place_of_extreme(Op op, Value term, Value place) {
  sought_ = op;
  const Value nowhere = identity_of_extreme(Op::min, place);
  const States values = add_fields(term, identity_of_extreme(op, term));
  const States places = add_fields(place, nowhere);
  const Value a = values.earlier.re;
  const Value b = values.later.re;
  const Value takes_later =
      beats(op, b, a) | (is_false(beats(op, a, b)) & less(places.later.re, places.earlier.re));
  set_combined(values, select(takes_later, b, a));
  set_combined(places, select(takes_later, places.later.re, places.earlier.re));
  return select(equal(places.earlier.re, nowhere), place.like(-1), places.earlier.re);
}

// Chan's update of a count, a mean, and a sum of squared distances from that mean. The mean is held
// as the first term plus an offset: far from 0, one number would round by as much as the terms
// vary.
Value Folds::variance(Number term, Value correction) {
  const Value zero = term.re.like(0);
  const Value one = term.re.like(1);
  const States counts = add_fields(one, zero);
  const States firsts = add_fields(term, zero);
  const States offsets = add_fields({zero, term.im ? zero : Value{}}, zero);
  // The distance of an infinity from itself is NaN.
  const Number nothing = term - term;
  const States squares = add_fields(term.im ? nothing.re + nothing.im : nothing.re, zero);

  const Value count = counts.earlier.re + counts.later.re;
  const Number first = select(equal(counts.earlier.re, zero), firsts.later, firsts.earlier);
  const Number distance = (firsts.later - first) + (offsets.later - offsets.earlier);
  const Number shift = distance * (counts.later.re / operation(Op::max, count, one));
  set_combined(counts, count);
  set_combined(firsts, first);
  set_combined(offsets, offsets.earlier + shift);
  set_combined(squares,
               squares.earlier + squares.later + inner_product(shift * counts.earlier, distance));
  return per_freedom(squares.earlier.re, counts.earlier.re, correction);
}

Value Folds::variance_in_two_passes(Number term, Value count, Value correction, int first_pass) {
  set_pass({first_pass, Span::row});
  const Number distance = term - sum(term) / count;
  set_pass({first_pass + 1, Span::row});
  return per_freedom(sum(inner_product(distance, distance)).re, count, correction);
}

// No other fold chooses a field by whether another one is 0.
int variance_at(const Program& program, std::size_t field) {
  const std::vector<Instruction>& code = program.combine.code;
  const auto is_first_term = [&](std::size_t k) {
    if (k >= program.fields.size() || code[program.combine.results[k]].op != Op::select)
      return false;
    const Instruction& test = code[code[program.combine.results[k]].inputs[0]];
    return test.op == Op::equal && code[test.inputs[0]].op == Op::field &&
           code[test.inputs[0]].value == field;
  };
  return !is_first_term(field + 1) ? 0 : is_first_term(field + 2) ? 2 : 1;
}

// A variance's run sums the distances from its first term, and their squares. That term is one of
// n, so the squares are at most n times those from the mean, which bounds the cancellation.
Runs runs_of(const Program& program) {
  Graph graph{false};
  const std::size_t count = program.fields.size();
  std::vector<Value> run;
  std::vector<Value> term;
  for (std::size_t k = 0; k < count; ++k) {
    run.push_back(graph.emit(Op::field, program.fields[k], {}, k));
    term.push_back(graph.emit(Op::field, program.fields[k], {}, count + k));
  }
  std::vector<Value> extended = replayed(program.combine, graph);
  std::vector<Value> closed = run;
  if (program.sought_extreme) {
    const Value wins = beats(*program.sought_extreme, term[0], run[0]);
    extended = {select(wins, term[0], run[0]), select(wins, term[1], run[1])};
  }
  for (std::size_t k = 0; k < count; ++k) {
    const auto parts = static_cast<std::size_t>(variance_at(program, k));
    if (parts == 0) continue;
    const std::size_t squares = k + 2 * parts + 1;
    extended[squares] = run[squares];
    for (std::size_t first = k + 1; first <= k + parts; ++first) {
      const std::size_t offset = first + parts;
      const Value distance = term[first] - run[first];
      extended[first] = run[first];
      extended[offset] = run[offset] + distance;
      extended[squares] = fma(distance, distance, extended[squares]);
      closed[offset] = run[offset] * (run[k].like(1) / run[k]);
      closed[squares] = fma(-closed[offset], run[offset], closed[squares]);
    }
  }
  const auto whole = [](Value, Instruction&) {};
  return {graph.routine(extended, whole), graph.routine(closed, whole)};
}

}  // namespace headrace::ir
