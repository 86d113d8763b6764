#include "array/postponing.hpp"

#include "array/estimates.hpp"

namespace headrace::array {
namespace {

/// Each look traces the postponed nodes again, so they must not pile up.
constexpr int max_postponements = 16;

/// Of one element, for a map that its readers may compute again and again.
constexpr double max_repeated_work = 16;

struct Cone {
  double work = 0;
  Index bytes = 0;  // of the large arrays that it reads
  bool keeps_memory = false;
};

}  // namespace

void postpone(Trace& trace) {
  std::vector<Cone> cones(trace.entries.size());
  for (int k = 0; k < trace.pending_count; ++k) {
    Entry& entry = trace.entries[k];
    const Node& node = *entry.node;
    Cone& cone = cones[k] = {work_of(node)};
    for (int j = 0; j < node.input_count; ++j) {
      const int input = entry.inputs[j];
      if (input < 0 || (j > 0 && input == entry.inputs[0])) continue;
      const Entry& source = trace.entries[input];
      const bool is_large = source.node->layout->size >= min_postponed_size;
      const bool is_computed = !source.is_in_memory && (!source.must_store || source.may_wait);
      if (is_computed) cone.keeps_memory = cone.keeps_memory || cones[input].keeps_memory;
      if (is_computed && is_large && source.node->kind == Kind::map) {
        cone.work += cones[input].work;
        cone.bytes += cones[input].bytes;
      } else if (is_large) {
        cone.bytes += node.inputs[j].layout->distinct * size_of(source.node->type);
        cone.keeps_memory = cone.keeps_memory || !source.is_live;
      } else if (is_computed) {
        entry.may_wait = entry.may_wait || source.may_wait;
      }
    }
    entry.may_wait = (entry.may_wait || cone.bytes > 0) && !cone.keeps_memory && !entry.is_wanted &&
                     node.kind != Kind::update && node.postponements < max_postponements;
    if (entry.may_wait && entry.uses > 0 && node.kind == Kind::map &&
        node.layout->size >= min_postponed_size && cone.work <= max_repeated_work &&
        cone.bytes <= node.layout->size * size_of(node.type))
      entry.must_store = false;
  }
}

}  // namespace headrace::array
