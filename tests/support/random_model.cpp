#include "support/random_model.hpp"

#include <fmt/core.h>

#include "support/stored_numbers.hpp"

namespace headrace::testing {

std::string first_departure(Generator generator, Queue& queue, Type type, Index count,
                            const Distribution& distribution) {
  const Generator before = generator;
  const View out = queue.allocate(type, {count});
  fill(generator, queue, out, distribution);
  const std::vector<long double> parts = parts_of(queue, out);
  for (Index k = 0; k < std::ssize(parts); ++k) {
    const reference::Bounds bounds = random_part(before, type, distribution, k);
    if (!bounds.hold(parts[k])) {
      return fmt::format("{}, {}, alternative {} of Distribution: part {} is {}, not from {} to {}",
                         generator.save(), name_of(type), distribution.index(), k, parts[k],
                         bounds.least, bounds.most);
    }
  }
  return "";
}

}  // namespace headrace::testing
