#include "tune/cells.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "blas/problem.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"
#include "headrace/cache_policy.hpp"

namespace headrace::cli::tune {
namespace {

using tuning::Cell;
using tuning::Family;
using tuning::Size;

std::vector<Family> families_of(const Routine& routine) {
  using enum Family;
  if (routine.is_level1()) return {routine.is_reduction() ? reduce : map};
  if (routine.is_update()) return {rank_update};
  if (routine.action == Action::solve) stop("--family: {} has nothing to tune", routine.name);
  if (routine.storage == Storage::band) return {band_product};
  if (routine.is_general()) return {dense_product, dense_product_t};
  if (routine.is_triangular()) return {triangle_product, triangle_product_t};
  return {mirrored_product};
}

/// Every value whose name is in a list between commas, or all of them for an empty list.
/// `otherwise` gives the values of any other name.
template <class Enum>
std::set<Enum> parse_list(std::string_view list, std::span<const std::string_view> names,
                          const auto& otherwise) {
  std::set<Enum> chosen;
  for (const std::string_view name :
       list.empty() ? std::vector(names.begin(), names.end()) : split(list, ',')) {
    if (const auto found = std::ranges::find(names, name); found != names.end()) {
      chosen.insert(static_cast<Enum>(found - names.begin()));
    } else {
      for (const Enum value : otherwise(name)) chosen.insert(value);
    }
  }
  return chosen;
}

bool has_type(std::string_view list, Type type) {
  bool is_listed = list.empty();
  for (const std::string_view name :
       is_listed ? std::vector<std::string_view>{} : split(list, ',')) {
    using enum Type;
    constexpr std::array tuned{f32, f64, c32, c64, f16, u8};
    const auto* own = std::ranges::find(tuned, name, [](Type one) { return name_of(one); });
    const std::optional<Type> named = own != tuned.end() ? *own : find_precision(name);
    if (!named) stop("-r: {:?} is not f32, f64, c32, c64, f16, u8, or a precision of bench", name);
    is_listed = is_listed || (*named == bf16 ? f16 : *named) == type;
  }
  return is_listed;
}

}  // namespace

std::vector<Cell> choose_cells(const TuneOptions& options, const DeviceInfo& device) {
  const auto families =
      parse_list<Family>(options.families, tuning::family_names, [](std::string_view name) {
        const std::optional<Function> function = find_function(name);
        if (!function) {
          stop("--family: {:?} is neither a BLAS routine nor one of {}", name,
               fmt::join(tuning::family_names, ", "));
        }
        return families_of(*function->routine);
      });
  const auto sizes = parse_list<Size>(options.sizes, tuning::size_names,
                                      [](std::string_view name) -> std::vector<Size> {
                                        stop("--size: {:?} is not small, medium or large", name);
                                      });
  std::multimap<std::pair<int, int>, Cell> by_turn;
  for (const Family family : families) {
    int place = 0;
    for (const Type type : types_of(family, device)) {
      ++place;
      if (!has_type(options.types, type)) continue;
      for (const Size size : sizes)
        by_turn.insert({{-static_cast<int>(size), place}, {family, type, size}});
    }
  }
  if (by_turn.empty()) stop("the flags leave nothing that can be tuned on {}", device.id);
  std::vector<Cell> cells;
  cells.reserve(by_turn.size());
  for (const auto& [turn, cell] : by_turn) cells.push_back(cell);
  return cells;
}

std::string describe(const Cell& cell) {
  return fmt::format("{} {} {}", name_of(cell.family), name_of(cell.type), name_of(cell.size));
}

std::string describe(const tuning::Settings& settings) {
  std::vector<std::string> parts;
  for (std::size_t k = 0; k < settings.values.size(); ++k) {
    if (settings.values[k] != 0)
      parts.push_back(fmt::format("{}={}", tuning::knob_names[k], settings.values[k]));
  }
  if (settings.cache != CachePolicy::standard)
    parts.push_back(fmt::format("cache={}", name_of(settings.cache)));
  return parts.empty() ? "built-in" : fmt::to_string(fmt::join(parts, " "));
}

}  // namespace headrace::cli::tune
