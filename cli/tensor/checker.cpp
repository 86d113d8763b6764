#include "tensor/checker.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "headrace/array.hpp"

namespace headrace::cli {
namespace {

constexpr Index parts_checked = 3;

/// The shape that a call runs over. Outputs that differ along a free axis share no work.
struct Space {
  Shape shape;
  std::vector<bool> is_free;
  Index terms = 1;  ///< in one output, at most
};

struct Box {
  Shape first;
  Shape shape;
};

bool is_window(const Task& task) {
  return task.function == Family::pool || task.function == Family::conv;
}

Space window_space(const Task& task) {
  const Tensor& x = task.tensors[0];
  Space space{x.shape, {true, false, false, false}};
  if (task.function == Family::conv) {
    const Shape& weights = task.tensors[1].shape;
    space.terms = weights[1] * weights[2] * weights[3];
  } else {
    const HeightWidth window = task.pool.window;
    space.terms = task.flags.pool.starts_with("global") ? x.shape[2] * x.shape[3]
                                                        : window.height * window.width;
  }
  return space;
}

Space space_of(const Task& task) {
  if (is_window(task)) return window_space(task);
  const bool reduces = task.function == Family::reduce;
  std::size_t rank = 0;
  for (const Tensor& tensor : task.tensors) rank = std::max(rank, tensor.shape.size());
  Space space{Shape(rank, 1), std::vector(rank, !reduces || task.axes)};
  // A part has other indices than the whole. And only the text says whether an input that lacks
  // axes is inside the folds.
  bool has_parts = task.flags.expr.find("index") == std::string::npos;
  for (const Tensor& tensor : task.tensors) {
    const std::size_t missing = rank - tensor.shape.size();
    if (reduces && missing > 0) {
      has_parts &= tensor.is_written || tensor.size() == 1;
      continue;
    }
    for (std::size_t axis = missing; axis < rank; ++axis) {
      if (tensor.shape[axis - missing] != 1) space.shape[axis] = tensor.shape[axis - missing];
    }
  }
  for (const Index axis : task.axes.value_or(Shape{})) {
    space.is_free[axis < 0 ? axis + rank : axis] = false;
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (!space.is_free[axis]) space.terms *= space.shape[axis];
  }
  if (!has_parts) space.is_free.assign(rank, false);
  return space;
}

/// Boxes from the first corner to the last, each whole along the axes that are not free.
std::vector<Box> choose_boxes(const Space& space, Index outputs) {
  Box box{Shape(space.shape.size()), space.shape};
  Index room = std::min(outputs, std::max<Index>(4, (1 << 20) / std::max<Index>(space.terms, 1)));
  for (Index axis = std::ssize(box.shape) - 1; axis >= 0; --axis) {
    if (!space.is_free[axis]) continue;
    box.shape[axis] = std::min(box.shape[axis], room);
    room /= std::max<Index>(box.shape[axis], 1);
  }
  if (box.shape == space.shape) return {box};
  std::vector boxes(parts_checked, box);
  for (Index k = 0; k < parts_checked; ++k) {
    for (std::size_t axis = 0; axis < box.shape.size(); ++axis) {
      boxes[k].first[axis] = (space.shape[axis] - box.shape[axis]) * k / (parts_checked - 1);
    }
  }
  return boxes;
}

/// The elements of an array that a box needs or makes.
struct Part {
  Tensor dense;   ///< a copy of them, in the same order
  Shape strides;  ///< in the whole array
  Index first = 0;

  /// Where element k of the copy lies in the whole.
  Index position(Index k) const {
    Index place = first;
    for (auto axis = dense.order.rbegin(); axis != dense.order.rend(); ++axis) {
      place += k % dense.shape[*axis] * strides[*axis];
      k /= dense.shape[*axis];
    }
    return place;
  }

  /// The copy is made of runs of this many neighbours.
  Index run() const {
    Index length = 1;
    for (auto axis = dense.order.rbegin(); axis != dense.order.rend(); ++axis) {
      if (strides[*axis] == length) length *= dense.shape[*axis];
    }
    return length;
  }
};

Part part_of(const Task& task, const Tensor& tensor, const Space& space, const Box& box) {
  Part part{tensor, tensor.strides(), task.offset};
  if (is_window(task) && tensor.name != "x" && tensor.name != "y") return part;
  const bool lacks_folded =
      task.function == Family::reduce && tensor.shape.size() < space.shape.size();
  Index own = std::ssize(tensor.shape) - 1;
  for (Index axis = std::ssize(space.shape) - 1; axis >= 0 && own >= 0; --axis) {
    if (space.is_free[axis] && tensor.shape[own] != 1) {
      part.dense.shape[own] = box.shape[axis];
      part.first += box.first[axis] * part.strides[own];
    }
    if (space.is_free[axis] || !lacks_folded) --own;
  }
  return part;
}

void copy_from_pattern(const Part& part, const std::vector<std::byte>& pattern,
                       const View& target) {
  if (target.size() == 0) return;
  auto* const bytes = static_cast<std::byte*>(target.memory().handle);
  const Index size = size_of(target.type());
  const Index run = part.run() * size;
  const Index pieces = (run - 1) / pattern_bytes + 1;
  const Index all_pieces = target.size() * size / run * pieces;
#pragma omp parallel for if (part.dense.bytes() > 1 << 22)
  for (Index k = 0; k < all_pieces; ++k) {
    const Index start = k / pieces * run + k % pieces * pattern_bytes;
    const Index length = std::min(pattern_bytes, run - k % pieces * pattern_bytes);
    const Index phase = part.position(start / size) * size % pattern_bytes;
    const Index head = std::min(length, pattern_bytes - phase);
    std::memcpy(bytes + start, &pattern[phase], head);
    std::memcpy(bytes + start + head, pattern.data(), length - head);
  }
}

/// The largest difference, over the largest size in `want`. Integers must be equal.
double relative_error(Queue& host, const View& got, const View& want) {
  if (!is_floating(got.type())) {
    const Array<bool> differs{host, {}};
    Reduce{"differs = any(got != want)"}(host,
                                         {{"got", got}, {"want", want}, {"differs", differs}});
    return differs.download(host)[0] ? INFINITY : 0;
  }
  const Array<double> error{host, {}};
  Reduce{
      "worst = max(got == want || isnan(got) && isnan(want) ? 0 : f64(abs(got - want)));"
      "scale = max(isfinite(want) ? f64(abs(want)) : 0);"
      "error = worst == 0 ? 0 : isnan(worst) ? inf : worst / scale;"}(
      host, {{"got", got}, {"want", want}, {"error", error}});
  return error.download(host)[0];
}

/// For the types that are rounded after their arithmetic.
double last_place_of(Type type) {
  switch (type) {
    case Type::f16:
    case Type::tf32: return 0x1p-10;
    case Type::bf16: return 0x1p-7;
    case Type::e4m3: return 0x1p-3;
    case Type::e5m2: return 0x1p-2;
    default: return 0;
  }
}

double tolerance_of(const Task& task, Type output, Index terms) {
  const bool all_double = std::ranges::none_of(task.tensors, [](const Tensor& tensor) {
    return size_of(real_type(tensor.type)) < (is_floating(tensor.type) ? 8 : 4);
  });
  return last_place_of(output) +
         (all_double ? DBL_EPSILON : FLT_EPSILON) * (64 + std::sqrt(terms) / 4);
}

View element(const View& view, Index position) {
  return {view.memory(), view.type(), position * size_of(view.type()), {1}, {1}};
}

std::span<std::byte> host_bytes(const View& view, Index k) {
  const Index size = size_of(view.type());
  return {static_cast<std::byte*>(view.memory().handle) + k * size, static_cast<std::size_t>(size)};
}

}  // namespace

Deviation Checker::check(Queue& queue, const Task& task, const std::vector<View>& views) {
  const Space space = space_of(task);
  const Index per_box = samples_ / parts_checked + 2;
  const std::vector<Box> boxes = choose_boxes(space, is_window(task) ? 1 : per_box);
  std::vector<std::vector<std::byte>> patterns;
  patterns.reserve(views.size());
  for (const View& view : views) patterns.push_back(make_pattern(view.type(), patterns.size()));
  Deviation worst{0, tolerance_of(task, task.tensors.back().type, space.terms)};
  for (const Box& box : boxes) {
    std::vector<Part> parts;
    std::vector<View> copies;
    for (std::size_t k = 0; k < views.size(); ++k) {
      parts.push_back(part_of(task, task.tensors[k], space, box));
      copies.push_back(store_.provide(k, parts[k].dense, 0));
      copy_from_pattern(parts[k], patterns[k], copies[k]);
    }
    task.bind(copies)(host_);
    host_.wait();
    for (std::size_t k = 0; k < views.size(); ++k) {
      const Index size = copies[k].size();
      const Index count = std::min(size, per_box * parts_checked / std::ssize(boxes));
      if (!task.tensors[k].is_written || count == 0) continue;
      const View got = host_.allocate(views[k].type(), {count});
      const View want = host_.allocate(views[k].type(), {count});
      const double step =
          static_cast<double>(size - 1) / static_cast<double>(std::max<Index>(count - 1, 1));
      for (Index j = 0; j < count; ++j) {
        const Index place = std::llround(static_cast<double>(j) * step);
        queue.download(element(views[k], parts[k].position(place)), host_bytes(got, j));
        host_.download(element(copies[k], place), host_bytes(want, j));
      }
      const Deviation own{relative_error(host_, got, want),
                          tolerance_of(task, got.type(), space.terms)};
      if (own.error / own.tolerance > worst.error / worst.tolerance) worst = own;
    }
  }
  return worst;
}

}  // namespace headrace::cli
