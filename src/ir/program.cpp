#include "ir/program.hpp"

#include <algorithm>
#include <span>

namespace headrace::ir {
namespace {

int count_uses(const Routine& routine, int k) {
  auto uses = std::ranges::count(routine.results, k);
  for (const Instruction& user : routine.code) {
    uses += std::count(user.inputs.begin(), user.inputs.begin() + input_count(user.op), k);
  }
  return static_cast<int>(uses);
}

}  // namespace

bool Program::is_sum(std::size_t field) const {
  const Instruction& sum = combine.code[combine.results[field]];
  const auto adds = [&](std::size_t wanted) {
    return std::ranges::any_of(std::span{sum.inputs}.first(2), [&](int k) {
      return combine.code[k].op == Op::field && combine.code[k].value == wanted;
    });
  };
  return sum.op == Op::add && adds(field) && adds(fields.size() + field);
}

bool Program::uses_fp64() const {
  const auto is_wide = [](const auto& typed) { return real_type(typed.type) == Type::f64; };
  return std::ranges::any_of(operands, is_wide) ||
         std::ranges::any_of(
             std::array{&term, &identity, &combine, &finish},
             [&](const Routine* routine) { return std::ranges::any_of(routine->code, is_wide); });
}

bool Program::only_adds() const {
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!is_sum(field)) return false;
  }
  return true;
}

bool Program::is_summand(int k) const {
  const auto field =
      static_cast<std::size_t>(std::ranges::find(term.results, k) - term.results.begin());
  return term.code[k].op == Op::multiply && is_floating(term.code[k].type) &&
         field < fields.size() && is_sum(field) && count_uses(term, k) == 1;
}

}  // namespace headrace::ir
