// One element of A += a * f(x) g(y)' + b * f(y) g(x)'; see update_terms.h.
//
// Constants: RANK.

FUNCTION Value load_alpha(UpdateArguments p, GLOBAL char* memory, Index member) {
  if (memory && p.terms.real_alpha) {
    return from_real(*(GLOBAL const Real*)member_at(memory, p.alpha.place, member));
  }
  return conjugate_if(p.terms.conjugate_alpha, load_scalar(memory, p.alpha, member));
}

// The factor of a column in the first term, from y, or in the second, from x.
FUNCTION Value column_factor(UpdateArguments p, Value alpha, bool second, Value element) {
  return multiply(conjugate_if(second && p.terms.hermitian, alpha),
                  conjugate_if(p.terms.conjugate_columns, element));
}

FUNCTION Value updated(UpdateArguments p, Value old, Value x_i, Value first, Value y_i,
                       Value second, bool on_diagonal) {
  Value sum = multiply_add(conjugate_if(p.terms.conjugate_rows, x_i), first, old);
  if (RANK == 2) sum = multiply_add(conjugate_if(p.terms.conjugate_rows, y_i), second, sum);
  return on_diagonal && p.terms.hermitian ? from_real(real_of(sum)) : sum;
}
