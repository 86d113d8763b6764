#pragma once

// Small work does not wait for a compiler: one kernel interprets its program.

#include <map>
#include <optional>

#include "gpu/fused/assembler.hpp"
#include "problems/fused.hpp"

namespace headrace::gpu {

class GpuQueue;

class Interpreter {
 public:
  /// Reads HEADRACE_INTERPRET.
  explicit Interpreter(GpuQueue& queue);

  // Each gives false, and launches nothing, if the problem should have a compiled kernel.
  bool run(const detail::Mapping& mapping);
  bool run(const detail::Reduction& reduction);
  bool run(const detail::Scanning& scanning);
  bool run(const detail::RowProgram& program);

 private:
  enum class Scope : std::uint8_t { none, small, all };

  struct Known {
    std::optional<Assembly> assembly;
    Index steps_spent = 0;
  };

  struct Lines;

  static Scope scope_from_environment();
  Known& known(const ir::Program& program, bool is_scan);
  bool run(const detail::Bound& bound, const Lines& lines);

  GpuQueue& queue_;
  Scope scope_;
  // By fingerprint, and whether it is a scan.
  std::map<std::pair<std::array<std::uint64_t, 2>, bool>, Known> programs_;
};

}  // namespace headrace::gpu
