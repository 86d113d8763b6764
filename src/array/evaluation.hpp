#pragma once

// Traces pending nodes, finds or makes their plan, and runs it.

#include <span>

#include "array/node.hpp"

namespace headrace::array {

struct Root {
  Device device;
  std::shared_ptr<Node> node;
  bool is_wanted;  // by name. Another is only live, and stays pending if it is lazy
};

/// Which nodes are stored, besides the wanted ones and those that the planner chooses.
enum class Scope : std::uint8_t {
  only_roots,      // a live node on the way only if it has been computed before
  look,            // as live_nodes, but for those that can be postponed
  cut,             // as live_nodes, but for cheap maps that take no less memory when stored
  live_nodes,      // every live node, but a lazy one only if it has been computed before
  lazy_nodes_too,  // every live node but the constants
};

/// If it throws, every node still has its value.
void evaluate_nodes(std::span<Root> roots, Scope scope);

}  // namespace headrace::array
