#include "cpu/update.hpp"

#include "cpu/operands.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class T>
void update_member(const Update& update, Index member) {
  const UpdateTerms& terms = update.terms;
  const T given = terms.real_alpha != 0 ? T{value_of<RealOf<T>>(update.alpha, member)}
                                        : value_of<T>(update.alpha, member);
  if (given == T{}) return;
  const T alpha = conjugate_if(terms.conjugate_alpha != 0, given);
  const T* const x = pointer_to<T>(update.x.address, member);
  const T* const y = pointer_to<T>(update.y.address, member);
  for (Index j = 0; j < update.shape.columns; ++j) {
    T* const column = pointer_to<T>(update.a, member) + column_start(update.shape, j);
    const T first =
        multiply(alpha, conjugate_if(terms.conjugate_columns != 0, y[j * update.y.step]));
    const T second =
        terms.rank == 2 ? multiply(conjugate_if(terms.hermitian != 0, alpha),
                                   conjugate_if(terms.conjugate_columns != 0, x[j * update.x.step]))
                        : T{};
    for (Index i = first_row(update.shape, j); i < end_row(update.shape, j); ++i) {
      column[i] += multiply(conjugate_if(terms.conjugate_rows != 0, x[i * update.x.step]), first);
      if (terms.rank == 2)
        column[i] +=
            multiply(conjugate_if(terms.conjugate_rows != 0, y[i * update.y.step]), second);
    }
    if (terms.hermitian != 0) column[j] = std::real(column[j]);
  }
}

}  // namespace

void run_update(QueueImpl& /*queue*/, const Update& update) {
  with_type(update.type, [&]<class T>(T) {
    for (Index member = 0; member < update.members; ++member) update_member<T>(update, member);
  });
}

}  // namespace headrace::cpu
