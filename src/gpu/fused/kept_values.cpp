#include "gpu/fused/kept_values.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <tuple>

#include "gpu/fused/walk.hpp"

namespace headrace::gpu {
namespace {

constexpr int max_kept_words = 30;

// Each of an element's takes a register for every element that the thread holds.
constexpr int max_kept_per_element = 2;
constexpr int least_cost_to_keep = 16;

std::span<const int> inputs_of(const ir::Instruction& instruction) {
  return std::span{instruction.inputs}.first(input_count(instruction.op));
}

KeptValues merged(const ir::Program& program) {
  KeptValues kept;
  std::map<std::tuple<ir::Op, Type, std::array<int, 3>, ir::Bits>, int> known;
  const auto add = [&](const ir::Routine& routine, std::vector<int>& results) {
    std::vector<int> places;
    for (ir::Instruction each : routine.code) {
      for (int k = 0; k < input_count(each.op); ++k) each.inputs[k] = places[each.inputs[k]];
      const auto [place, is_new] = known.try_emplace({each.op, each.type, each.inputs, each.value},
                                                     static_cast<int>(kept.code.size()));
      if (is_new) kept.code.push_back(each);
      places.push_back(place->second);
    }
    for (const int result : routine.results) results.push_back(places[result]);
  };
  add(program.term, kept.term_results);
  add(program.finish, kept.finish_results);
  return kept;
}

struct Usage {
  bool is_per_element = false;
  int passes = 0;       // that it needs the results of
  int cost = 0;         // of its costliest chain of instructions
  unsigned stages = 0;  // a bit for each pass that needs it, and the last for what follows those
  bool ends_sharing = false;  // some user cannot be kept with it
};

}  // namespace

KeptValues find_kept_values(const ir::Program& program) {
  KeptValues kept = merged(program);
  std::vector<Usage> usages(kept.code.size());
  for (std::size_t k = 0; k < usages.size(); ++k) {
    const ir::Instruction& instruction = kept.code[k];
    Usage& own = usages[k];
    own.is_per_element = instruction.op == ir::Op::operand;
    if (instruction.op == ir::Op::field) {
      const auto [number, span] = program.passes[instruction.value];
      own = {span != ir::Span::row, number + 1};
    }
    for (const int input : inputs_of(instruction)) {
      own.is_per_element = own.is_per_element || usages[input].is_per_element;
      own.passes = std::max(own.passes, usages[input].passes);
      own.cost = std::max(own.cost, usages[input].cost + cost_of(instruction.op));
    }
  }

  constexpr unsigned after_passes = 1U << 31;
  const auto note_use = [&](int k, unsigned stages, bool is_per_element) {
    Usage& used = usages[k];
    const bool differs =
        used.stages != 0 && std::countr_zero(used.stages) != std::countr_zero(stages);
    used.ends_sharing = used.ends_sharing || (used.is_per_element ? differs : is_per_element);
    used.stages |= stages;
  };
  for (std::size_t k = 0; k < kept.term_results.size(); ++k) {
    const auto [number, span] = program.passes[k];
    note_use(kept.term_results[k], span == ir::Span::column ? after_passes : 1U << number, true);
  }
  for (const int result : kept.finish_results) note_use(result, after_passes, true);
  for (auto k = std::ssize(usages) - 1; k >= 0; --k) {
    for (const int input : inputs_of(kept.code[k]))
      note_use(input, usages[k].stages, usages[k].is_per_element);
  }

  for (int k = 0, per_element = 0; k < std::ssize(usages) && kept.words < max_kept_words; ++k) {
    const Usage& own = usages[k];
    const Type type = kept.code[k].type;
    if (!own.ends_sharing || own.cost == 0 || is_complex(type)) continue;
    if (own.is_per_element &&
        (own.cost < least_cost_to_keep || ++per_element > max_kept_per_element))
      continue;
    const int passes = own.is_per_element ? std::countr_zero(own.stages) + 1 : own.passes;
    kept.values.push_back({k, kept.words, passes, own.is_per_element});
    kept.words += size_of(type) == 8 ? 2 : 1;
  }
  return kept;
}

}  // namespace headrace::gpu
