#include "cpu/solve.hpp"

#include "cpu/operands.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class T>
void solve_member(const Solve& solve, Index member) {
  const Shape& shape = solve.shape;
  const bool by_rows = solve.terms.rows != SUM_NONE;
  const bool conjugate = (by_rows ? solve.terms.rows : solve.terms.columns) == SUM_CONJUGATE;
  const bool forward = (shape.above < 0) == by_rows;
  const auto x = [&](Index i) -> T& {
    return pointer_to<T>(solve.x.address, member)[i * solve.x.step];
  };
  for (Index k = 0; k < shape.columns; ++k) {
    const Index j = forward ? k : shape.columns - 1 - k;
    const T* const column = pointer_to<T>(solve.a, member) + column_start(shape, j);
    for (Index i = first_row(shape, j); !by_rows && i < end_row(shape, j); ++i) {
      x(j) -= multiply(conjugate_if(conjugate, column[i]), x(i));
    }
    if (solve.terms.diagonal != DIAGONAL_UNIT) x(j) /= conjugate_if(conjugate, column[j]);
    for (Index i = first_row(shape, j); by_rows && i < end_row(shape, j); ++i) {
      x(i) -= multiply(conjugate_if(conjugate, column[i]), x(j));
    }
  }
}

}  // namespace

void run_solve(QueueImpl& /*queue*/, const Solve& solve) {
  with_type(solve.type, [&]<class T>(T) {
    for (Index member = 0; member < solve.members; ++member) solve_member<T>(solve, member);
  });
}

}  // namespace headrace::cpu
