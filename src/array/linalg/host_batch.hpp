#pragma once

// Takes a batch of matrices to the host, through LAPACK one at a time, and back.

#include <functional>

#include "array/linalg/lapack.hpp"
#include "array/linalg/matrices.hpp"

namespace headrace::array {

/// Matrices on the host. A batch of vectors has one column in each, and of numbers one element.
template <class T>
class HostMatrices {
 public:
  HostMatrices(View elements, int batch_rank) : elements_{std::move(elements)}, axes_{batch_rank} {
    for (int k = 0; k < elements_.rank() - axes_; ++k) {
      size_[k] = elements_.shape()[axes_ + k];
      step_[k] = elements_.strides()[axes_ + k];
    }
  }

  const View& elements() const { return elements_; }

  /// The first element of a member.
  T* operator[](Index member) const {
    Index offset = 0;
    for (int axis = axes_ - 1; axis >= 0; --axis) {
      offset += member % elements_.shape()[axis] * elements_.strides()[axis];
      member /= elements_.shape()[axis];
    }
    auto* const memory = static_cast<std::byte*>(elements_.memory().handle);
    return reinterpret_cast<T*>(memory + elements_.byte_offset()) + offset;
  }

  /// Copies a member into the top left of `target`.
  void load(Index member, lapack::Dense<T>& target) const {
    for_each_element(member, [&](const T& element, Index i, Index j) { target(i, j) = element; });
  }

  /// Sets each element of a member to source(i, j).
  template <class Source>
  void store(Index member, const Source& source) const {
    for_each_element(member, [&](T& element, Index i, Index j) { element = source(i, j); });
  }

 private:
  /// By strips of rows, so that a transposition stays in cache.
  template <class Visit>
  void for_each_element(Index member, const Visit& visit) const {
    if (size_[0] == 0 || size_[1] == 0) return;
    constexpr Index strip = 16;
    T* const first = (*this)[member];
    for (Index top = 0; top < size_[0]; top += strip) {
      for (Index j = 0; j < size_[1]; ++j) {
        for (Index i = top; i < std::min(top + strip, size_[0]); ++i)
          visit(first[i * step_[0] + j * step_[1]], i, j);
      }
    }
  }

  View elements_;
  int axes_;
  Index size_[2] = {1, 1};
  Index step_[2] = {0, 0};
};

/// One call's batch.
class HostBatch {
 public:
  /// The arguments meet in `type`.
  HostBatch(std::string_view operation, const MatrixShape& shape, Type type, Device device)
      : operation_{operation}, shape_{shape}, type_{type}, device_{device} {}

  HostBatch(std::string_view operation, const MatrixShape& shape, const Tensor& x)
      : HostBatch{operation, shape, floating_type(operation, x), x.device()} {}

  Index rows() const { return shape_.rows; }
  Index columns() const { return shape_.columns; }

  /// Gives work(T{}) for the T that LAPACK computes in.
  template <class Work>
  auto with_host_type(const Work& work) const {
    return is_complex(type_) ? work(lapack::Complex{}) : work(0.0);
  }

  /// The matrices of x, broadcast to the batch.
  template <class T>
  HostMatrices<T> input(const Tensor& x) const {
    return {on_host(x, type_of<T>), shape_.batch.rank()};
  }

  template <class T>
  HostMatrices<T> output(const Extents& member_shape) const {
    return {runtime::allocate(Device::open("cpu"), type_of<T>, with_batch(member_shape)),
            shape_.batch.rank()};
  }

  /// An output on the arguments' device, with their precision.
  template <class T>
  Tensor result(const HostMatrices<T>& output) const {
    return on_device(output.elements());
  }

  /// Calls work(first, end) for runs of members, perhaps on several threads. If some throw, so does
  /// this, with the first of them.
  void for_each_run(const std::function<void(Index, Index)>& work) const;

  [[noreturn]] void refuse(Index member, std::string_view fault) const {
    refuse_member(operation_, fault, shape_.batch, member);
  }

 private:
  Extents with_batch(const Extents& member_shape) const;
  View on_host(const Tensor& x, Type type) const;
  Tensor on_device(const View& output) const;

  std::string_view operation_;
  MatrixShape shape_;
  Type type_;
  Device device_;
};

}  // namespace headrace::array
