#include "cpu/fused/field_folds.hpp"

#include <cmath>
#include <cstring>
#include <optional>

#include "ir/arithmetic.hpp"
#include "ir/folds.hpp"

namespace headrace::cpu::fused {
namespace {

using ir::Op;
using FoldKind = ColumnFold::Kind;

const ir::Instruction& result_of(const ir::Routine& routine, int field) {
  return routine.code[routine.results[field]];
}

const ir::Instruction& input_of(const ir::Routine& routine, const ir::Instruction& user, int k) {
  return routine.code[user.inputs[k]];
}

bool is_field(const ir::Instruction& instruction, std::size_t field) {
  return instruction.op == Op::field && instruction.value == field;
}

/// Min or max, if the field's states combine by that, from the value that loses to all others.
std::optional<Op> extreme_of(const ir::Program& program, int field) {
  const ir::Instruction& both = result_of(program.combine, field);
  const bool is_bool = both.type == Type::boolean;
  const bool is_min = both.op == (is_bool ? Op::bit_and : Op::min);
  if (!is_min && both.op != (is_bool ? Op::bit_or : Op::max)) return {};
  for (const std::size_t state : {field + program.fields.size(), static_cast<std::size_t>(field)}) {
    if (!is_field(input_of(program.combine, both, 0), state) &&
        !is_field(input_of(program.combine, both, 1), state))
      return {};
  }
  ir::Bits worst = 0;
  ir::with_arithmetic_type(both.type, [&]<class T>(T) {
    const T value = ir::convert<T>(is_min ? HUGE_VAL : is_bool ? 0 : -HUGE_VAL);
    std::memcpy(&worst, &value, sizeof value);
  });
  const ir::Instruction& identity = result_of(program.identity, field);
  if (identity.op != Op::constant || identity.value != worst) return {};
  return is_min ? Op::min : Op::max;
}

/// Whether this field and the next are sums of the two parts of one complex number.
bool adds_parts(const ir::Program& program, int field) {
  if (field + 2 > std::ssize(program.fields) || !program.is_sum(field + 1)) return false;
  const ir::Instruction& real = result_of(program.term, field);
  const ir::Instruction& imaginary = result_of(program.term, field + 1);
  return real.op == Op::real_part && imaginary.op == Op::imaginary_part &&
         real.inputs[0] == imaginary.inputs[0];
}

/// Moves a fold's source back past the last operations of its term, where its loop can do them.
void absorb(FieldFold& fold, const ir::Program& program, bool is_scan) {
  const std::vector<ir::Instruction>& code = program.term.code;
  ColumnFold& columns = fold.columns;
  const bool is_sum = columns.kind == FoldKind::sum;
  const ir::Instruction& last = code[fold.source];
  if (is_floating(last.type) && !is_scan && columns.kind != FoldKind::variance) {
    columns.takes_abs = last.op == Op::abs;
    if (is_sum && program.is_summand(fold.source) && last.inputs[0] == last.inputs[1])
      columns.kind = FoldKind::sum_of_squares;
    if (columns.takes_abs || columns.kind == FoldKind::sum_of_squares) fold.source = last.inputs[0];
  }
  const ir::Instruction& wide = code[fold.source];
  if (wide.op != Op::convert) return;
  const Type narrow = code[wide.inputs[0]].type;
  const bool reads_truths =
      columns.kind == FoldKind::extreme && wide.type == Type::boolean && narrow == Type::u8;
  if (is_floating(wide.type) ? compute_type(narrow) == wide.type
                             : reads_truths || (is_sum && !is_floating(narrow)))
    fold.source = wide.inputs[0];
}

}  // namespace

std::vector<FieldFold> field_folds(const ir::Program& program, bool is_scan, bool reads_states) {
  std::vector<FieldFold> folds;
  const bool reads_terms = !is_scan && !reads_states;
  for (int field = 0; field < std::ssize(program.fields);) {
    const Type type = program.fields[field];
    FieldFold fold{field, program.term.results[field], {FoldKind::sum, type}};
    int fields = 1;
    if (ir::variance_at(program, field) == 1) {
      if (!reads_terms) return {};
      fold.columns.kind = FoldKind::variance;
      fold.source = program.term.results[field + 1];
      fields = 4;
    } else if (program.sought_extreme && reads_terms) {
      fold.columns.kind = FoldKind::place_of_extreme;
      fold.columns.seeks_least = program.sought_extreme == Op::min;
      fields = 2;
    } else if (const std::optional<Op> extreme = extreme_of(program, field); extreme && !is_scan) {
      fold.columns.kind = FoldKind::extreme;
      fold.columns.seeks_least = extreme == Op::min;
    } else if (!program.is_sum(field) || (!is_floating(type) && size_of(type) < 8)) {
      return {};
    } else if (reads_terms && adds_parts(program, field)) {
      fold.source = program.term.code[fold.source].inputs[0];
      fields = 2;
    }
    if (!reads_states && !is_complex(program.term.code[fold.source].type))
      absorb(fold, program, is_scan);
    if (type != Type::boolean) fold.columns.stored = program.term.code[fold.source].type;
    find_loop(fold.columns);
    if (is_scan) fold.running = running_loop_for(fold.columns.stored);
    folds.push_back(fold);
    field += fields;
  }
  return folds;
}

}  // namespace headrace::cpu::fused
