#pragma once

#include <string_view>

#include "headrace/error.hpp"
#include "headrace/expression.hpp"
#include "headrace/scalar.hpp"

namespace headrace::ops {

/// Checks the arguments of one level 1 call, and makes them those of an expression that uses the
/// same names. Every array gets the axes [members, elements, parts].
class VectorBinding {
 public:
  /// `first` decides the type, and the length unless it is a single number. `output` decides the
  /// batch: it is one if it has more than `member_rank` axes.
  VectorBinding(std::string_view routine, Queue& queue, std::string_view first_name,
                const View& first, const View& output, int member_rank);

  /// Vectors that follow are seen as their real and imaginary parts.
  void split_complex() { parts_ = is_complex(type_) ? 2 : 1; }

  Argument input(std::string_view name, const View& vector) const;
  Argument output(std::string_view name, const View& vector) const;
  Argument scalar(std::string_view name, const Scalar& scalar, Type type) const;
  Argument result(std::string_view name, const View& result, Type type) const;

  /// The five elements of a modified rotation, as [members, 5, 1].
  View param(const View& param, bool written) const;

  void require_real() const;
  void require_supported(Type type) const;

  /// Errors name the routine.
  void run(const Map& map, const Arguments& arguments) const;
  void run(const Reduce& reduce, const Arguments& arguments) const;

  Index length() const { return length_; }

 private:
  View arranged(std::string_view name, const View& view, Type type, int member_rank, Index length,
                bool written, int parts) const;
  [[noreturn]] void rethrow_as_own(const Error& error) const;

  std::string_view routine_;
  Queue& queue_;
  std::string_view first_name_;
  Type type_;
  Index length_;
  Index members_;
  int parts_ = 1;
};

/// Whether a scalar is a real view, or a number with no imaginary part.
inline bool is_real(const Scalar& scalar) {
  const View* view = scalar.on_device();
  return view ? !is_complex(view->type()) : scalar.on_host()->imag() == 0;
}

}  // namespace headrace::ops
