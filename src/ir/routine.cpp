#include "ir/routine.hpp"

namespace headrace::ir {

std::vector<bool> needed_for(const Routine& routine, std::span<const int> results) {
  std::vector<bool> is_needed(routine.code.size());
  for (const int result : results) is_needed[result] = true;
  for (std::size_t k = routine.code.size(); k-- > 0;) {
    for (int j = 0; is_needed[k] && j < input_count(routine.code[k].op); ++j)
      is_needed[routine.code[k].inputs[j]] = true;
  }
  return is_needed;
}

Routine part_for(const Routine& routine, std::span<const int> results) {
  const std::vector<bool> is_needed = needed_for(routine, results);
  Routine part;
  std::vector<int> places(is_needed.size());
  for (std::size_t k = 0; k < is_needed.size(); ++k) {
    if (is_needed[k]) places[k] = append(part, routine.code[k], places);
  }
  for (const int result : results) part.results.push_back(places[result]);
  return part;
}

int append(Routine& routine, Instruction instruction, std::span<const int> places) {
  for (int k = 0; k < input_count(instruction.op); ++k)
    instruction.inputs[k] = places[instruction.inputs[k]];
  routine.code.push_back(instruction);
  return static_cast<int>(routine.code.size()) - 1;
}

}  // namespace headrace::ir
