#pragma once

// BLAS levels 1 and 2 by their definitions, one output at a time. `member` counts through a batch.

#include <memory>

#include "reference/blas_layout.hpp"
#include "reference/numbers.hpp"

namespace headrace::reference {

using Complex = std::complex<double>;

/// Contiguous elements in the host's memory.
struct HostElements {
  const std::byte* bytes = nullptr;
  Type type = Type::f32;
  std::shared_ptr<void> owner = {};

  Complex operator[](Index position) const {
    switch (type) {
      case Type::f32: return reinterpret_cast<const float*>(bytes)[position];
      case Type::f64: return reinterpret_cast<const double*>(bytes)[position];
      case Type::c32: return reinterpret_cast<const std::complex<float>*>(bytes)[position];
      case Type::c64: return reinterpret_cast<const Complex*>(bytes)[position];
      default: return Complex{element_at(type, bytes, position)};
    }
  }
};

struct Vectors {
  HostElements elements;
  VectorLayout layout;

  Complex at(Index member, Index i) const { return elements[layout.position(member, i)]; }
};

/// op(A), over its storage.
struct Matrices {
  HostElements elements;
  MatrixLayout layout;
  Structure structure = Structure::general;
  bool is_transposed = false;
  bool is_conjugated = false;
  bool has_unit_diagonal = false;
};

Sum row_times(const Matrices& a, Index member, Index row, const Vectors& x);

/// A += alpha x y', where ' conjugates or only transposes. Rank 2 adds the mirror image of that.
struct Update {
  Complex alpha;
  Structure structure;
  bool conjugates;
  bool has_rank_2;
};

Sum updated(const Update& update, Complex old, const Vectors& x, const Vectors& y, Index member,
            Index i, Index j);

Sum dot_of(const Vectors& x, const Vectors& y, Index member, bool conjugates_x);
Sum nrm2_of(const Vectors& x, Index member);
Sum asum_of(const Vectors& x, Index member);

/// iamax with a sign of 1, and iamin with -1: the first place from 0, or -1 if there is none.
Index place_of_extreme(const Vectors& x, Index member, double sign);

// The routines that make a rotation are judged by what it must do. The vectors hold their arguments
// in order, before and after the call.
double rotg_error(const Vectors& before, const Vectors& after, Index member);
double rotmg_error(const Vectors& before, const Vectors& after, Index member);

/// The distance from what is expected, as a share of its scale. Infinite if either is NaN.
double error_of(Type type, Complex result, const Sum& expected);

/// For storage that must keep its value, which is NaN unless it is given: 0 or infinite.
double change_of(Complex result, Complex old = NAN);

}  // namespace headrace::reference
