#pragma once

// Python's arrays and numbers, as the operands of a function of tensors.

#include "import.hpp"

namespace headrace::python {

/// Whether an operator should take the object, and not leave it to the other side.
bool is_operand(nb::handle object);

/// Whether the object gives NumPy's functions a meaning of its own, as those of pandas do.
bool overrides_numpy(nb::handle object);

/// Up to three operands, with the tensors that had to be made for them.
class Operands {
 public:
  /// Arrays on the host, and sequences, go to the device of the others: with `first_stays`, to that
  /// of the first. An integer of over 64 bits is taken as a real if `compares`, or if it meets
  /// reals.
  explicit Operands(std::span<const nb::handle> objects, bool compares = false,
                    bool first_stays = false);

  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() = default;

  std::span<const Operand> all() const { return std::span{operands_}.first(count_); }
  const Operand& operator[](std::size_t k) const { return operands_[k]; }

  /// A number becomes a tensor on the device of the others.
  const Tensor& tensor(std::size_t k);

 private:
  std::size_t count_;
  std::optional<Device> device_;
  std::array<Operand, 3> operands_{false, false, false};
  std::array<std::optional<Tensor>, 3> made_;
};

/// An element is a read-only copy, so that no write to it is lost unseen. As in NumPy, an array
/// that is made of one can be written.
inline Tensor as_array(const Tensor& x) {
  return x.is_scalar() ? Tensor{x.storage(), x.layout()} : x;
}

/// A new Array.
nb::object to_python(Tensor tensor);

/// The result as an Array; or, if `out` is not None, `out` with the result in it.
nb::object result_in(std::string_view operation, nb::handle out,
                     const std::function<Tensor()>& compute);

}  // namespace headrace::python
