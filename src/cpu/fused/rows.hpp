#pragma once

#include "cpu/fused/executor.hpp"
#include "problems/row_steps.hpp"

namespace headrace::cpu::fused {

class RowRunner {
 public:
  void run(const detail::RowSteps& program);

 private:
  struct Thread {
    Executor executor;
    Scratch temporaries;
  };

  std::vector<Thread> threads_;
};

}  // namespace headrace::cpu::fused
