#pragma once

#include "headrace/queue.hpp"
#include "ir/builder.hpp"
#include "problems/backend.hpp"

namespace headrace::testing {

/// Problems as a Tensor gives them, for a device that runs nothing: `op`, `count` times over.
class Interpretable {
 public:
  explicit Interpretable(ir::Op op, int count = 1) : op_{op}, count_{count} {}

  void map(Queue& queue, Index points, CachePolicy policy = CachePolicy::standard) const {
    const ir::Program program = built(ir::Phase::finish);
    queue.impl().run(detail::Mapping{bound_of(program, policy), line(points, 1)});
  }

  void sum(Queue& queue, Index terms) const {
    const ir::Program program = built(ir::Phase::term);
    queue.impl().run(detail::Reduction{bound_of(program), line(1, 0), line(terms, 0)});
  }

 private:
  static detail::Space line(Index extent, Index output_stride) {
    return {1, {detail::Axis{extent, {1, output_stride}}}};
  }

  static detail::Bound bound_of(const ir::Program& program,
                                CachePolicy policy = CachePolicy::standard) {
    return {&program, {}, {policy}, {}, true};
  }

  ir::Program built(ir::Phase phase) const {
    ir::Builder builder;
    ir::Value value = builder.load(phase, Type::f32).re;
    for (int k = 0; k < count_; ++k) value = operation(op_, value);
    builder.store(phase == ir::Phase::term ? builder.folds().sum(value) : value, Type::f32);
    return builder.build().program;
  }

  ir::Op op_;
  int count_;
};

}  // namespace headrace::testing
