// A plan in words, for explain().

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "array/plan.hpp"
#include "core/extents.hpp"

namespace headrace::array {
namespace {

std::string_view name_of(const Node& node) {
  constexpr std::array folds{"sum", "prod", "min",  "max", "argmin", "argmax",
                             "any", "all",  "mean", "var", "std"};
  switch (node.kind) {
    case Kind::map: return node.is_constant() ? "full" : headrace::name_of(node.function);
    case Kind::fold: return folds[static_cast<std::size_t>(node.fold)];
    case Kind::scan: return node.fold == Fold::sum ? "cumulative_sum" : "cumulative_prod";
    case Kind::roll: return "roll";
    case Kind::gather: return "gather";
    case Kind::update: return "assign";
    default: return "select";
  }
}

/// As in "exp, 2 multiply".
std::string contents_of(const Trace& trace, const Kernel& kernel) {
  std::vector<std::pair<std::string_view, int>> counts;
  for (const int entry : kernel.nodes) {
    if (trace.entries[entry].node->kind == Kind::prologue) continue;
    const std::string_view name = name_of(*trace.entries[entry].node);
    const auto known = std::ranges::find(counts, name, &std::pair<std::string_view, int>::first);
    ++(known == counts.end() ? counts.emplace_back(name, 0) : *known).second;
  }
  std::string text;
  for (const auto& [name, count] : counts)
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ",
                        count > 1 ? fmt::format("{} ", count) : "", name);
  return text;
}

/// Each element that the launches reach counts once, as a cache would have it.
Index bytes_of(const Trace& trace, const Kernel& kernel, bool is_written) {
  std::map<int, Index> elements;
  for (const Launch& launch : kernel.launches) {
    for (int k = 0; const Slot& slot : launch.slots) {
      if (launch.program.is_written(k++) != is_written || slot.entry < 0) continue;
      elements[slot.entry] +=
          slot.is_whole ? count_points(kernel.points)
                        : count_points(launch.points, ~still_axes(launch.points, slot.at));
    }
  }
  Index bytes = 0;
  for (const auto& [entry, count] : elements) {
    const Node& node = *trace.entries[entry].node;
    bytes += std::min(count, node.layout->size) * size_of(node.type);
  }
  return bytes;
}

}  // namespace

std::string describe(const Trace& trace, const Plan& plan) {
  std::string lines;
  Index total = 0;
  int number = 0;
  for (const std::unique_ptr<Kernel>& kernel : plan.kernels) {
    if (kernel->launches.empty()) continue;
    Index read = bytes_of(trace, *kernel, false);
    Index written = bytes_of(trace, *kernel, true);
    const Node& first = *trace.entries[kernel->nodes.back()].node;
    const Index whole = first.layout->size * size_of(first.type);
    const bool copies = kernel->base >= 0 && kernel->outputs[0].donor < 0;
    read += copies ? whole : 0;
    written += copies || kernel->kind == Kind::compact ? whole : 0;
    const char* const form = kernel->row_axes != 0            ? "row program"
                             : kernel->kind == Kind::fold     ? "fold"
                             : kernel->kind == Kind::scan     ? "scan"
                             : kernel->kind == Kind::compact  ? "selection"
                             : kernel->kind == Kind::prologue ? "prologue"
                                                              : "map";
    lines +=
        fmt::format("  {}. {} over {}{}{} reads {} and writes {} bytes: {}\n", ++number, form,
                    detail::to_string(kernel->points),
                    kernel->launches.size() > 1 && !kernel->steps
                        ? fmt::format(" in {} launches", kernel->launches.size())
                        : "",
                    copies ? ", after a copy," : "", read, written, contents_of(trace, *kernel));
    total += read + written;
  }
  return fmt::format("{} kernel{}, {} bytes\n{}", number, number == 1 ? "" : "s", total, lines);
}

}  // namespace headrace::array
