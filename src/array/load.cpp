#include "array/load.hpp"

#include <algorithm>
#include <tuple>

namespace headrace::array {
namespace {

/// Compiling takes time in proportion to this.
constexpr int max_nodes_in_kernel = 1200;

/// The most values that a fold's state can need.
int fields_of(const Node& fold) {
  const int parts = is_complex(fold.operand_type) ? 2 : 1;
  return carries_one_value(fold) ? parts : fold.fold >= Fold::var ? 2 + 2 * parts : 1 + parts;
}

}  // namespace

void Load::add(const Entry& entry, const InlinedReads& inlined) {
  const Node& node = *entry.node;
  for (const Read& read : inlined.reads) {
    if (std::ranges::count(reads, read) == 0) reads.push_back(read);
  }
  nodes += std::max(static_cast<int>(inlined.reads.size()) - 2, 1);
  const bool has_state = (node.kind == Kind::fold || node.kind == Kind::scan) && !entry.is_mapped &&
                         (!entry.may_unroll || inlined.reads.size() == 1);
  const int parts = entry.unrolled ? static_cast<int>(inlined.reads.size()) : 1;
  if (has_state) fields += parts * fields_of(node);
  other_operands += (node.kind == Kind::prologue ? node.input_count : parts) - 1;
  if (node.kind == Kind::roll || node.kind == Kind::gather || (has_state && seeks_place(node)))
    ++other_operands;
  if (node.kind == Kind::gather || (has_state && node.fold >= Fold::var)) ++other_scalars;
  for (int j = 0; j < node.input_count; ++j) {
    if (node.inputs[j].layout) continue;
    for (const int scalar :
         std::span{entry.scalars[j]}.first(is_complex(node.operand_type) ? 2 : 1)) {
      if (std::ranges::count(scalars, scalar) == 0) scalars.push_back(scalar);
    }
  }
}

bool Load::fits(const Trace& trace, const Costs& costs) const {
  // Results that wait for a late reader could fill the memory, as a loop's directions do for the
  // sum of its steps.
  std::vector<int> awaited;
  Index bytes = 0;
  for (const Read& read : reads) {
    const Entry& source = trace.entries[read.entry];
    const Index own = source.node->layout->size * size_of(source.node->type);
    if (source.is_in_memory || source.must_store || source.node->laziness > 0 ||
        source.node->kind == Kind::offset || own < costs.memory / 64 ||
        std::ranges::count(awaited, read.entry) > 0)
      continue;
    awaited.push_back(read.entry);
    bytes += own;
  }
  if (awaited.size() > 3 && bytes > costs.memory / 4) return false;

  std::vector<Read> different;
  for (const Read& read : reads) {
    const Read anywhere{read.entry, read.at};
    if (std::ranges::count(different, anywhere) == 0) different.push_back(anywhere);
  }
  Index operands = std::ssize(different) + other_operands;
  Index all_scalars = std::ssize(scalars) + other_scalars;
  if (operands > ir::max_operands && costs.is_gpu) {
    const SharedReads shared = share_reads(trace, different);
    operands += 2 * shared.sets - shared.reads;
    all_scalars += shared.sets + std::ssize(shared.anchors);
  }
  return operands <= ir::max_operands && all_scalars <= ir::max_scalars &&
         nodes <= max_nodes_in_kernel && fields <= ir::max_fields;
}

bool differ_only_in_offset(const Read& a, const Read& b) {
  return a.entry == b.entry && a.at.strides == b.at.strides && a.box == b.box;
}

SharedReads share_reads(const Trace& trace, std::vector<Read> reads) {
  std::ranges::sort(reads, {}, [](const Read& read) {
    return std::tie(read.entry, read.at.strides, read.at.offset);
  });
  SharedReads shared;
  for (auto first = reads.begin(), end = first; first != reads.end(); first = end) {
    while (end != reads.end() && differ_only_in_offset(*first, *end)) ++end;
    if (end - first <= 2 || trace.entries[first->entry].node->kind == Kind::offset) continue;
    ++shared.sets;
    shared.reads += static_cast<int>(end - first);
    for (auto read = first; read != end; ++read) {
      if (read == first || read->at.offset - (read - 1)->at.offset > max_compiled_distance)
        shared.anchors.push_back(*read);
    }
  }
  return shared;
}

}  // namespace headrace::array
