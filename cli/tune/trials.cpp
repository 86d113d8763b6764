#include "tune/trials.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "headrace/headrace.hpp"

namespace headrace::cli::tune {
namespace {

using tuning::Family;

constexpr Index guard_bytes = 4096;

/// In MiB, the largest first. Below `large` the best tile changes within a size class.
std::vector<double> trial_mib(tuning::Size size) {
  if (size == tuning::Size::small) return {5, 1.9, 0.7};
  if (size == tuning::Size::medium) return {101, 57, 32, 18, 10};
  return {700, 200};
}

View parts_of(const View& array) {
  const Type part = real_type(array.type());
  return {array.memory(), part, 0, {array.size() * size_of(array.type()) / size_of(part)}, {1}};
}

void draw(Queue& queue, const View& parts, std::uint64_t seed) {
  Generator{seed}.integers(queue, parts, {parts.type() == Type::u8 ? 0 : -3, 4});
}

/// Makes the trials of one cell. They share memory, so the largest should come first.
class Maker {
 public:
  Maker(Queue& queue, Type type) : queue_{queue}, type_{type} {}

  void add(Family family, Index elements) {
    using enum Family;
    switch (family) {
      case mirrored_product:
      case triangle_product:
      case triangle_product_t: return add_triangles(family, elements);
      case dense_product:
      case dense_product_t: return add_rectangles(family == dense_product_t, elements);
      case band_product: return add_bands(elements);
      case rank_update: return add_updates(elements);
      case map: return add_maps(elements);
      case transpose: return add_transposes(elements);
      case reduce:
      case scan: return add_folds(family == scan, elements);
      case constant_fill: return add_constant_fills(elements);
      case computed_fill: return add_computed_fills(elements);
    }
  }

  std::vector<Trial> trials;

 private:
  /// The side of a square, rounded to a multiple.
  static Index side_of(Index elements, Index multiple = 1) {
    return static_cast<Index>(std::sqrt(static_cast<double>(elements))) / multiple * multiple;
  }

  View array(char name, Type type, const Extents& shape) {
    Extents strides = shape;
    Index elements = 1;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      strides[axis] = elements;
      elements *= shape[axis];
    }
    const Index count = elements + guard_bytes / size_of(type);
    auto buffer = buffers_.find(name);
    if (buffer == buffers_.end() || buffer->second.bytes < count * size_of(type)) {
      const View whole = queue_.allocate(type, {count});
      draw(queue_, parts_of(whole), name);
      buffer = buffers_.insert_or_assign(name, whole.memory()).first;
    }
    return {buffer->second, type, 0, shape, strides};
  }

  View input(char name, const Extents& shape) { return array(name, type_, shape); }
  View output(const Extents& shape) { return array('y', type_, shape); }

  void add_trial(const View& out, std::function<void(Queue&)> run) {
    const Index words = (out.size() * size_of(out.type()) + guard_bytes) / 4;
    trials.push_back({std::move(run), {out.memory(), Type::u32, 0, {words}, {1}}, parts_of(out)});
  }

  void add_product(const Matrix& a) {
    const View x = input('x', {a.columns()});
    const View y = output({a.rows()});
    add_trial(y, [=](Queue& queue) { matvec(queue, 1, a, x, 0, y); });
  }

  void add_triangles(Family family, Index elements) {
    const Index n = side_of(2 * elements, 64);
    for (const Matrix& stored : {full(input('a', {n - 3, n - 3}).transposed(), upper),
                                 packed(input('a', {n * (n + 1) / 2}), n, lower)}) {
      add_product(family == Family::mirrored_product   ? hermitian(stored)
                  : family == Family::triangle_product ? triangular(stored)
                                                       : transposed(triangular(stored)));
    }
  }

  void add_rectangles(bool is_transposed, Index elements) {
    const Index n = side_of(elements, 64);
    for (const Extents& shape : {Extents{n, n}, Extents{n / 2 - 1, 2 * n - 1}}) {
      const Matrix a = full(input('a', shape).transposed());
      add_product(is_transposed ? transposed(a) : a);
    }
  }

  void add_bands(Index elements) {
    add_product(band(input('a', {elements / 3, 3}), elements / 3, elements / 3, 1, 1));
    add_product(hermitian(band(input('a', {elements / 17, 17}), elements / 17, 16, lower)));
    add_product(triangular(band(input('a', {elements / 79, 79}), elements / 79, 78, lower)));
    add_product(
        transposed(triangular(band(input('a', {elements / 6, 6}), elements / 6, 5, upper))));
  }

  void add_updates(Index elements) {
    const Index n = side_of(2 * elements) | 1;
    const View x = input('x', {n});
    const View triangle = output({n * (n + 1) / 2});
    add_trial(triangle, [=](Queue& queue) {
      rank_update(queue, 1, x, hermitian(packed(triangle, n, lower)));
    });
    const View z = input('x', {side_of(elements, 64)});
    const View square = output({z.size(), z.size()});
    add_trial(square,
              [=](Queue& queue) { rank_update(queue, 1, z, z, full(square.transposed())); });
  }

  void add_map(const char* text, const View& a, const View& b, const View& y) {
    add_trial(y,
              [=, map = Map{text}](Queue& queue) { map(queue, {{"a", a}, {"b", b}, {"y", y}}); });
  }

  void add_maps(Index elements) {
    add_map("y = a + b", input('a', {elements}), input('b', {elements}), output({elements}));
    const Index n = side_of(elements, 16);
    add_map("y = max(a*b + a, b)", input('a', {n, n}), input('b', {n}), output({n, n}));
  }

  void add_transposes(Index elements) {
    const Index n = side_of(elements, 64);
    add_map("y = a + b", input('a', {n, n}), input('b', {n, n}).transposed(), output({n, n}));
    const Index images = elements / 64 / 196;
    add_map("y = a + b", input('a', {images, 64, 196}).transposed(), input('b', {64}),
            output({images, 196, 64}));
  }

  void add_folds(bool scans, Index elements) {
    const Index n = side_of(elements, 16);
    for (const auto& [shape, axis] :
         {std::pair{Extents{1, elements}, 1}, {Extents{n, n}, 1}, {Extents{n, n}, 0}}) {
      const View x = input('a', shape);
      const View y = output(scans ? shape : Extents{shape[1 - axis]});
      if (scans) {
        add_trial(y, [x, y, along = axis, scan = Scan{"y = sum(x)"}](Queue& queue) {
          scan(queue, {{"x", x}, {"y", y}}, along);
        });
      } else {
        add_trial(y, [x, y, along = axis, reduce = Reduce{"y = sum(x)"}](Queue& queue) {
          reduce(queue, {{"x", x}, {"y", y}}, {along});
        });
      }
    }
  }

  void add_constant_fills(Index elements) {
    const View flat = output({elements});
    add_trial(flat, [=](Queue& queue) { full(queue, flat, 5); });
    const Index n = side_of(elements, 16);
    const View x = input('a', {n, n});
    const View y = output({n, n});
    add_trial(y, [=](Queue& queue) { tril(queue, x, y); });
  }

  void add_computed_fills(Index elements) {
    const View y = output({elements});
    add_trial(y, [=](Queue& queue) { Generator{0}.uniform(queue, y, {0, 128}); });
    add_trial(y, [=](Queue& queue) { Generator{0}.normal(queue, y, {100, 10}); });
  }

  Queue& queue_;
  Type type_;
  std::map<char, Memory> buffers_;
};

}  // namespace

std::vector<Trial> make_trials(Queue& queue, const tuning::Cell& cell) {
  const DeviceInfo& device = queue.device().info();
  // A triangle in full storage takes twice its size, and a trial has up to three arrays.
  const Index room = std::min(device.max_allocation_bytes * 2 / 5, device.memory_bytes / 8);
  Maker maker{queue, cell.type};
  for (const double mib : trial_mib(cell.size)) {
    const auto bytes = static_cast<Index>(mib * (1 << 20));
    if (bytes <= room) maker.add(cell.family, bytes / size_of(cell.type));
  }
  return std::move(maker.trials);
}

void reset(Queue& queue, const Trial& trial) {
  full(queue, trial.written, 0xA5A5A5A5);
  draw(queue, trial.parts, 0);
}

std::uint64_t checksum_of(Queue& queue, const Trial& trial) {
  static const Reduce hash{"h = sum((u64(w) + 1) * ((u64(index()) * k) | 1))"};
  const Array<std::uint64_t> sum{queue, {}};
  hash(queue, {{"w", trial.written}, {"k", std::uint64_t{0x9E3779B97F4A7C15}}, {"h", sum}});
  return sum.download(queue)[0];
}

}  // namespace headrace::cli::tune
