#pragma once

// The Array API's functions of tensors, apart from the element-wise ones. A negative axis counts
// from the end.

#include <utility>

#include "headrace/constant.hpp"
#include "headrace/constructors.hpp"
#include "headrace/elementwise.hpp"

namespace headrace {

// Types. type.hpp has the predicates that `isdtype` stands for.

/// Whether `to` is the type that the two promote to.
inline bool can_cast(Type from, Type to) { return result_type(from, to) == to; }

/// Of a real type, or of one part of a complex one.
struct FloatInfo {
  Type type;
  int bits;
  double eps;
  double max;
  double min;
  double smallest_normal;
};

struct IntegerInfo {
  Type type;
  int bits;
  std::uint64_t max;
  std::int64_t min;
};

HEADRACE_API FloatInfo finfo(Type type);
HEADRACE_API IntegerInfo iinfo(Type type);

// Creation. With no device, a tensor is made on runtime::current_device().

struct Creation {
  std::optional<Type> type = {};  ///< by default that of the values, or the device's widest real
  std::optional<Device> device = {};
};

HEADRACE_API Tensor empty(const Extents& shape, const Creation& options = {});
HEADRACE_API Tensor full(const Extents& shape, const Operand& value, const Creation& options = {});
inline Tensor zeros(const Extents& shape, const Creation& options = {}) {
  return full(shape, 0.0, options);
}
inline Tensor ones(const Extents& shape, const Creation& options = {}) {
  return full(shape, 1.0, options);
}

/// The options, with x's type and device for those that they lack.
inline Creation like(const Tensor& x, const Creation& options = {}) {
  return {options.type.value_or(x.type()), options.device.value_or(x.device())};
}
inline Tensor empty_like(const Tensor& x, const Creation& options = {}) {
  return empty(x.shape(), like(x, options));
}
inline Tensor full_like(const Tensor& x, const Operand& value, const Creation& options = {}) {
  return full(x.shape(), value, like(x, options));
}
inline Tensor zeros_like(const Tensor& x, const Creation& options = {}) {
  return full_like(x, 0.0, options);
}
inline Tensor ones_like(const Tensor& x, const Creation& options = {}) {
  return full_like(x, 1.0, options);
}

HEADRACE_API Tensor arange(const Constant& start, const Constant& stop, const Constant& step = 1,
                           const Creation& options = {});

HEADRACE_API Tensor linspace(const Constant& start, const Constant& stop, Index count,
                             const Creation& options = {}, Endpoint endpoint = Endpoint::included);

/// 1 where column - row = k, and 0 elsewhere.
HEADRACE_API Tensor eye(Index rows, Index columns, Index k = 0, const Creation& options = {});

/// x, with 0 above diagonal k of its last two axes; or below it.
HEADRACE_API Tensor tril(const Tensor& x, Index k = 0);
HEADRACE_API Tensor triu(const Tensor& x, Index k = 0);

/// For each vector, a grid that repeats it along the axes of all the others.
HEADRACE_API std::vector<Tensor> meshgrid(std::span<const Tensor> vectors,
                                          Indexing indexing = Indexing::xy);

/// Views that broadcast to those grids.
HEADRACE_API std::vector<Tensor> sparse_meshgrid(std::span<const Tensor> vectors,
                                                 Indexing indexing = Indexing::xy);

/// A copy of host values, with one axis.
template <Element T>
Tensor asarray(const std::vector<T>& values, Device device = runtime::current_device()) {
  Queue host = runtime::current_queue(Device::open("cpu"));
  return Tensor{runtime::copy_of(Array<T>::from(host, values), type_of<T>, device)};
}

/// A copy, unless the tensor is there already.
HEADRACE_API Tensor to_device(const Tensor& x, Device device);

// Manipulation. These give views wherever NumPy does.

inline Tensor reshape(const Tensor& x, const Extents& shape) { return x.reshape(shape); }
inline Tensor permute_dims(const Tensor& x, const Extents& axes) { return x.permute(axes); }
inline Tensor matrix_transpose(const Tensor& x) { return x.transposed(); }
inline Tensor broadcast_to(const Tensor& x, const Extents& shape) { return x.broadcast_to(shape); }

HEADRACE_API Extents broadcast_shapes(std::span<const Extents> shapes);
HEADRACE_API std::vector<Tensor> broadcast_arrays(std::span<const Tensor> arrays);

/// With no axis, the arrays are flattened first.
HEADRACE_API Tensor concat(std::span<const Tensor> arrays, std::optional<int> axis = 0);
HEADRACE_API Tensor stack(std::span<const Tensor> arrays, int axis = 0);
inline Tensor concat(std::initializer_list<Tensor> arrays, std::optional<int> axis = 0) {
  return concat(std::span{arrays}, axis);
}
inline Tensor stack(std::initializer_list<Tensor> arrays, int axis = 0) {
  return stack(std::span{arrays}, axis);
}
HEADRACE_API std::vector<Tensor> unstack(const Tensor& x, int axis = 0);

/// The axes are places in the result.
HEADRACE_API Tensor expand_dims(const Tensor& x, const Extents& axes);
HEADRACE_API Tensor squeeze(const Tensor& x, const std::optional<Extents>& axes = {});
HEADRACE_API Tensor flip(const Tensor& x, const std::optional<Extents>& axes = {});
HEADRACE_API Tensor moveaxis(const Tensor& x, const Extents& sources, const Extents& destinations);

/// A read-only view, whose last axis runs along the diagonal.
HEADRACE_API Tensor diagonal(const Tensor& x, Index offset = 0, int first = -2, int second = -1);

/// One shift for each axis, or one for all. With no axes, the flattened array is rolled.
HEADRACE_API Tensor roll(const Tensor& x, const Extents& shifts,
                         const std::optional<Extents>& axes = {});
HEADRACE_API Tensor tile(const Tensor& x, const Extents& repetitions);
HEADRACE_API Tensor repeat(const Tensor& x, Index repeats, std::optional<int> axis = {});

/// One count for each element of the axis, or one for all. The host reads them.
HEADRACE_API Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis = {});

enum class Padding : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// `widths` has the counts before and after, for each axis.
HEADRACE_API Tensor pad(const Tensor& x, std::span<const std::pair<Index, Index>> widths,
                        Padding mode = Padding::constant, const Operand& value = 0);

// Indexing. An index out of range touches no memory. It is refused by the call if the indices are
// on the CPU, and otherwise by the host's next look at a value on their device.

/// With no axis, x is flattened first.
HEADRACE_API Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
HEADRACE_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// For each axis, the indices of the elements that are not 0.
HEADRACE_API std::vector<Tensor> nonzero(const Tensor& x);

// Statistics.

struct Along {
  std::optional<Extents> axis = {};  ///< as in 1, or Extents{0, 2}; by default all
  bool keepdims = false;
  std::optional<Type> type = {};  ///< for sum, prod and mean: what the elements are cast to first
  double correction = 0;          ///< for var and stddev
};

HEADRACE_API Tensor sum(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor prod(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor min(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor max(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor argmin(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor argmax(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor any(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor all(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor count_nonzero(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor mean(const Tensor& x, const Along& along = {});
HEADRACE_API Tensor var(const Tensor& x, const Along& along = {});

/// The Array API's `std`, whose name would hide the standard library.
HEADRACE_API Tensor stddev(const Tensor& x, const Along& along = {});

struct Cumulative {
  std::optional<int> axis = {};  ///< only a tensor of one axis needs none
  std::optional<Type> type = {};
  bool include_initial = false;
};

HEADRACE_API Tensor cumulative_sum(const Tensor& x, const Cumulative& options = {});
HEADRACE_API Tensor cumulative_prod(const Tensor& x, const Cumulative& options = {});

/// `before` and `after` are first joined to x. One with no axes stands for a whole slice.
HEADRACE_API Tensor diff(const Tensor& x, int order = 1, int axis = -1,
                         const std::optional<Tensor>& before = {},
                         const std::optional<Tensor>& after = {});

// Products. f16 and bf16 are multiplied and summed in f32.

HEADRACE_API Tensor matmul(const Tensor& a, const Tensor& b);

/// sum(conj(a) * b) along an axis.
HEADRACE_API Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);
HEADRACE_API Tensor tensordot(const Tensor& a, const Tensor& b, const Extents& axes_of_a,
                              const Extents& axes_of_b);

}  // namespace headrace
