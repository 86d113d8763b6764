#pragma once

#include "headrace/queue.hpp"
#include "ir/builder.hpp"
#include "problems/backend.hpp"

namespace headrace::testing {

/// For a device that runs nothing: x less its row's sum, folded again over `span`.
inline void ask_for_row_program(Queue& queue, ir::Span span, Index length) {
  ir::Builder builder;
  const ir::Number x = builder.load(ir::Phase::term, Type::bf16);
  builder.folds().set_pass({0, ir::Span::row});
  const ir::Number centred = x - builder.folds().sum(x);
  builder.folds().set_pass({1, span});
  builder.store(builder.folds().sum(centred), Type::bf16);
  const ir::Program program = builder.build().program;
  const detail::Axis rows{1000, {length, span == ir::Span::column ? 0 : length}};
  queue.impl().run(
      detail::RowProgram{{&program, {}, {}, {}}, {1, {rows}}, {1, {detail::Axis{length, {1, 1}}}}});
}

}  // namespace headrace::testing
