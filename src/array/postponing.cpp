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
  Index bytes = 0;       // of the large arrays that it reads
  Index kept_bytes = 0;  // of the large arrays that only pending nodes keep alive
};

}  // namespace

void postpone(Trace& trace) {
  constexpr Index most = Index{1} << 60;  // a node that is read twice is counted twice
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
      if (is_computed) cone.kept_bytes = std::min(cone.kept_bytes + cones[input].kept_bytes, most);
      if (is_computed && is_large && source.node->kind == Kind::map) {
        cone.work += cones[input].work;
        cone.bytes = std::min(cone.bytes + cones[input].bytes, most);
      } else if (is_large) {
        cone.bytes += node.inputs[j].layout->distinct * size_of(source.node->type);
        if (!source.is_live)
          cone.kept_bytes += source.node->layout->size * size_of(source.node->type);
      } else if (is_computed) {
        entry.may_wait = entry.may_wait || source.may_wait;
      }
    }
    const Index bytes = node.layout->size * size_of(node.type);
    const bool is_cheap = node.kind == Kind::map && node.layout->size >= min_postponed_size &&
                          cone.work <= max_repeated_work && cone.bytes <= bytes;
    const bool is_free = !entry.is_wanted && node.postponements < max_postponements;
    if (trace.scope == Scope::cut) {
      if (is_cheap && is_free && cone.kept_bytes <= bytes) entry.must_store = false;
      continue;
    }
    entry.may_wait = (entry.may_wait || cone.bytes > 0) && cone.kept_bytes == 0 && is_free &&
                     node.kind != Kind::update;
    if (entry.may_wait && entry.uses > 0 && is_cheap) entry.must_store = false;
  }
}

}  // namespace headrace::array
