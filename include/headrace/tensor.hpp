#pragma once

// Arrays with NumPy's semantics, whose work is deferred and fused. docs/arrays.md has the rules.
//
//     Tensor x = asarray(values).reshape({rows, columns});
//     Tensor e = exp(x - max(x, {.axis = -1, .keepdims = true}));
//     auto p = (e / sum(e, {.axis = -1, .keepdims = true})).to_vector<float>();

#include <complex>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "headrace/array.hpp"
#include "headrace/error.hpp"
#include "headrace/runtime.hpp"

namespace headrace {

namespace array {
struct Layout;
struct Storage;
}  // namespace array

class Operand;
class Key;

/// A function of tensors was given an axis that its tensor lacks.
class HEADRACE_API AxisError : public Error {
 public:
  explicit AxisError(const std::string& message) : Error{Kind::invalid_argument, message} {}
};

/// Elements on a device, with a shape and strides. Copies of a Tensor, and the views that its
/// members give, share the elements. Threads may share it.
class HEADRACE_API Tensor {
 public:
  /// Shares the view's memory. While another view of it lives, calls on the tensor run at once.
  explicit Tensor(View view);

  /// `=` makes a variable share another tensor. So `x[key] = y` does not compile: use assign.
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  ~Tensor() = default;

  Type type() const;
  Device device() const;
  const Extents& shape() const;
  const Extents& strides() const;
  int rank() const { return shape().rank(); }
  Index size() const;
  bool is_read_only() const { return is_read_only_; }
  bool is_contiguous() const;

  /// Whether it has no axes and is a function's result. NumPy's would be an immutable scalar.
  bool is_scalar() const;

  // Views, as those of a View. A broadcast one is read-only.
  Tensor slice(Index start, Index count, Index step = 1, int axis = 0) const;
  Tensor at(Index index, int axis = 0) const;
  Tensor permute(const Extents& axes) const;
  Tensor transposed() const;
  Tensor broadcast_to(const Extents& shape) const;
  Tensor with_policy(CachePolicy policy) const;

  /// A view if strides can describe it. Otherwise reshape gives a copy, and try_reshape none.
  Tensor reshape(const Extents& shape) const;
  std::optional<Tensor> try_reshape(const Extents& shape) const;

  /// NumPy's indexing: a view, unless a key is a Tensor. An integer for each axis gives a read-only
  /// copy of that element.
  Tensor operator[](std::span<const Key> keys) const;
  Tensor operator[](std::initializer_list<Key> keys) const;
  Tensor operator[](const Key& key) const;

  /// Sets the elements to a value that broadcasts to them, converted as by a cast.
  void assign(const Operand& value) const;

  /// Sets those that the keys choose. Of repeated indices the last wins.
  void assign(std::span<const Key> keys, const Operand& value) const;
  void assign(std::initializer_list<Key> keys, const Operand& value) const;

  /// The elements in memory, for an immediate call or another library to read or write.
  View view() const;

  /// The same, only to be read, and only until the tensor is next written.
  View look() const;

  /// The elements on the host, last axis fastest, converted as by a cast.
  template <Element T>
  std::vector<T> to_vector() const {
    Queue host = runtime::current_queue(Device::open("cpu"));
    return Array<T>{runtime::copy_of(look(), type_of<T>, host.device())}.download(host);
  }

  /// The only element.
  template <Element T>
  T item() const {
    return only_element().to_vector<T>()[0];
  }

  // These are not part of the API.
  Tensor(std::shared_ptr<array::Storage> storage, std::shared_ptr<const array::Layout> layout,
         bool is_read_only = false)
      : storage_{std::move(storage)}, layout_{std::move(layout)}, is_read_only_{is_read_only} {}
  const std::shared_ptr<array::Storage>& storage() const { return storage_; }
  const std::shared_ptr<const array::Layout>& layout() const { return layout_; }

 private:
  Tensor only_element() const;

  std::shared_ptr<array::Storage> storage_;
  std::shared_ptr<const array::Layout> layout_;
  bool is_read_only_;
};

/// A parameter that is a Tensor, which it does not copy, or a number. A number is weak: it takes
/// the type of the tensors that it meets, unless it is given one.
class Operand {
 public:
  using Number = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;

  Operand(const Tensor& tensor) : tensor_{&tensor} {}
  Operand(const Number& number, std::optional<Type> type) : number_{number}, type_{type} {}

  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      number_ = number;
    } else if constexpr (std::is_floating_point_v<T>) {
      number_ = static_cast<double>(number);
    } else if constexpr (std::is_signed_v<T>) {
      number_ = std::int64_t{number};
    } else {
      number_ = std::uint64_t{number};
    }
  }

  template <class Real>
  Operand(std::complex<Real> number) : number_{std::complex<double>{number}} {}

  /// Null for a number.
  const Tensor* tensor() const { return tensor_; }
  const Number& number() const { return number_; }

  /// None for a weak number.
  std::optional<Type> type() const { return tensor_ ? tensor_->type() : type_; }

 private:
  const Tensor* tensor_ = nullptr;
  Number number_;
  std::optional<Type> type_;
};

/// Python's start:stop:step.
struct Slice {
  std::optional<Index> start = {};
  std::optional<Index> stop = {};
  Index step = 1;
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis;
inline constexpr Ellipsis ellipsis;

/// One entry of an index. A Tensor has integers, or is a mask of bools.
class Key : public std::variant<Index, Slice, NewAxis, Ellipsis, Tensor> {
 public:
  using variant::variant;
};

inline Tensor Tensor::operator[](std::initializer_list<Key> keys) const {
  return (*this)[std::span{keys}];
}

inline Tensor Tensor::operator[](const Key& key) const { return (*this)[std::span{&key, 1}]; }

inline void Tensor::assign(std::initializer_list<Key> keys, const Operand& value) const {
  assign(std::span{keys}, value);
}

/// Starts the pending work of these tensors, and this thread's other pending work.
HEADRACE_API void evaluate(std::span<const Tensor> tensors = {});

inline void evaluate(std::initializer_list<Tensor> tensors) { evaluate(std::span{tensors}); }

/// The kernels that evaluate() would run, what each holds, and the bytes that it moves.
HEADRACE_API std::string explain(std::span<const Tensor> tensors);

inline std::string explain(std::initializer_list<Tensor> tensors) {
  return explain(std::span{tensors});
}

/// While one lives, this thread's calls that only read other libraries' memory, or live views, are
/// deferred too. The caller promises that nothing else writes that memory until finish().
class HEADRACE_API Fused {
 public:
  Fused();
  Fused(const Fused&) = delete;
  Fused& operator=(const Fused&) = delete;

  /// Finishes, if that has not been done. Only finish() can report an error.
  ~Fused();

  /// Starts the deferred work.
  void finish();

  /// Whether this thread is inside one.
  static bool is_open();

 private:
  bool is_open_ = true;
};

/// Whether calls are deferred. It starts as HEADRACE_FUSION says, and holds for all threads.
HEADRACE_API bool is_fusion_on();
HEADRACE_API void set_fusion(bool is_on);

namespace detail {
/// For an interpreter, which must wait for other threads' evaluations without its lock before it
/// forks.
HEADRACE_API void delay_evaluation();
HEADRACE_API void allow_evaluation();
}  // namespace detail

}  // namespace headrace
