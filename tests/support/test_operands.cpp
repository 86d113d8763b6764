#include "support/test_operands.hpp"

#include <cstdint>
#include <span>

namespace headrace::testing {
namespace {

/// With `below` and `above` set to the diagonals that are stored.
MatrixSpec with_bounds(MatrixSpec spec) {
  if (spec.storage != Storage::band) spec.below = spec.above = std::max(spec.rows, spec.columns);
  if (spec.structure != Structure::general) (spec.triangle == upper ? spec.below : spec.above) = 0;
  return spec;
}

Index runs_of(const MatrixSpec& spec) {
  return spec.layout == column_major ? spec.columns : spec.rows;
}

Index run_length(const MatrixSpec& spec) {
  if (spec.storage == Storage::band) return spec.below + spec.above + 1;
  return spec.layout == column_major ? spec.rows : spec.columns;
}

Index size_of_matrix(const MatrixSpec& spec) {
  if (spec.storage == Storage::packed) return spec.rows * (spec.rows + 1) / 2;
  return runs_of(spec) * (run_length(spec) + spec.padding);
}

}  // namespace

TestOperand::TestOperand(Queue& queue, const Setting& setting, Index member_size)
    : queue_{&queue},
      setting_{setting},
      member_stride_{member_size + setting.shift},
      buffer_{queue, setting.type, members() * member_stride_, setting.shift} {}

Index TestOperand::start_of(Index member) const {
  return (setting_.by_pointers ? members() - 1 - member % members() : member % members()) *
         member_stride_;
}

View TestOperand::upload(Index first, std::vector<Index> shape, std::vector<Index> strides) {
  const View all = buffer_.upload();
  const Index element = size_of(setting_.type);
  Memory memory = all.memory();
  Index offset = all.byte_offset() + first * element;
  if (setting_.members > 0) {
    shape.insert(shape.begin(), members());
    strides.insert(strides.begin(), setting_.by_pointers ? 0 : member_stride_);
  }
  if (setting_.members > 0 && setting_.by_pointers) {
    std::vector<std::intptr_t> pointers(members());
    for (Index m = 0; m < members(); ++m) {
      pointers[m] = reinterpret_cast<std::intptr_t>(memory.handle) + all.byte_offset() +
                    start_of(m) * element;
    }
    const View table = queue_->allocate(Type::f64, {members()});
    queue_->upload(std::as_bytes(std::span{pointers}), table);
    memory = table.memory();
    memory.bytes = member_stride_ * element;
    memory.indirect = true;
    offset = first * element;
  }
  return {memory, setting_.type, offset, Extents{shape}, Extents{strides}};
}

TestVector::TestVector(Queue& queue, const Setting& setting, Index length, Index increment,
                       std::mt19937_64& random, bool readable)
    : TestOperand{queue, setting, length * std::abs(increment)},
      length_{length},
      increment_{increment},
      values_(members() * length) {
  for (Index k = 0; readable && k < std::ssize(values_); ++k) {
    set(k / length, k % length, random_element(random, setting.type));
  }
}

void TestVector::set(Index member, Index i, Wide value) {
  values_[member * length_ + i] = value;
  buffer_.set(start_of(member) + position(i), value);
}

void TestVector::expect(Index member, Index i, Expected expected) {
  buffer_.expect(start_of(member) + position(i), expected);
}

void TestVector::download() {
  const std::vector<Wide> found = buffer_.elements();
  for (Index k = 0; k < std::ssize(values_); ++k) {
    set(k / length_, k % length_, found[start_of(k / length_) + position(k % length_)]);
  }
}

View TestVector::view() { return upload(length_ > 0 ? position(0) : 0, {length_}, {increment_}); }

TestMatrix::TestMatrix(Queue& queue, const Setting& setting, const MatrixSpec& spec,
                       std::mt19937_64& random, bool readable, long double scale)
    : TestOperand{queue, setting, size_of_matrix(with_bounds(spec))},
      spec_{with_bounds(spec)},
      values_(members() * member_stride_) {
  for (Index member = 0; readable && member < members(); ++member) {
    for_each(true, [&](Index i, Index j) {
      const Index k =
          start_of(member) + (spec.transposed ? position(j, i) : position(i, j)).value_or(-1);
      Wide value = random_element(random, setting.type);
      // Far from 0, so that it can be divided by.
      if (i == j && spec.structure == Structure::triangular && std::abs(value) < 0.5) value = -1;
      const bool is_real = i == j && spec.structure == Structure::hermitian;
      values_[k] = is_real ? value.real() : value * (i == j ? 1 : scale);
      is_real ? buffer_.set_real_part(k, value.real()) : buffer_.set(k, values_[k]);
    });
  }
}

std::optional<Index> TestMatrix::position(Index i, Index j) const {
  if (i - j > spec_.below || j - i > spec_.above || (i == j && spec_.diagonal == unit)) return {};
  const bool by_columns = spec_.layout == column_major;
  const Index run = by_columns ? j : i;
  const Index along = by_columns ? i : j;
  const Index leading = run_length(spec_) + spec_.padding;
  if (spec_.storage == Storage::full) return run * leading + along;
  if (spec_.storage == Storage::band) {
    return run * leading + (by_columns ? spec_.above : spec_.below) + along - run;
  }
  if ((spec_.triangle == upper) == by_columns) return run * (run + 1) / 2 + along;
  return run * spec_.rows - run * (run - 1) / 2 + along - run;
}

Wide TestMatrix::at(Index member, Index i, Index j) const {
  if (spec_.transposed) std::swap(i, j);
  const bool mirrors =
      spec_.structure == Structure::symmetric || spec_.structure == Structure::hermitian;
  Wide value = i == j ? 1 : 0;
  if (const auto k = position(i, j)) {
    value = values_[start_of(member) + *k];
  } else if (const auto mirror = position(j, i); mirror && mirrors) {
    value = values_[start_of(member) + *mirror];
    if (spec_.structure == Structure::hermitian) value = std::conj(value);
  }
  return spec_.conjugated ? std::conj(value) : value;
}

void TestMatrix::for_each(bool stored_only, const std::function<void(Index, Index)>& visit) const {
  const Index reach = std::max(spec_.below, spec_.above);
  for (Index j = 0; j < spec_.columns; ++j) {
    for (Index i = std::max<Index>(j - reach, 0); i < std::min(spec_.rows, j + reach + 1); ++i) {
      if (stored_only && !position(i, j)) continue;
      spec_.transposed ? visit(j, i) : visit(i, j);
    }
  }
}

void TestMatrix::expect(Index member, Index i, Index j, Expected expected) {
  if (spec_.conjugated) expected.value = std::conj(expected.value);
  buffer_.expect(
      start_of(member) + (spec_.transposed ? position(j, i) : position(i, j)).value_or(-1),
      expected);
}

Matrix TestMatrix::matrix() {
  const MatrixSpec& s = spec_;
  const bool is_general = s.structure == Structure::general;
  Matrix a = [&] {
    if (s.storage == Storage::packed) {
      return packed(upload(0, {size_of_matrix(s)}, {1}), s.rows, s.triangle, s.layout);
    }
    const View runs = upload(0, {runs_of(s), run_length(s)}, {run_length(s) + s.padding, 1});
    if (s.storage == Storage::band) {
      return is_general ? band(runs, s.rows, s.columns, s.below, s.above, s.layout)
                        : band(runs, s.rows, s.below + s.above, s.triangle, s.layout);
    }
    const View elements = s.layout == row_major ? runs : runs.transposed();
    return is_general ? full(elements) : full(elements, s.triangle);
  }();
  if (s.structure == Structure::symmetric) a = symmetric(a);
  if (s.structure == Structure::hermitian) a = hermitian(a);
  if (s.structure == Structure::triangular) a = triangular(a, s.diagonal);
  if (s.transposed) return s.conjugated ? adjoint(a) : transposed(a);
  return s.conjugated ? conjugated(a) : a;
}

TestScalar::TestScalar(Queue& queue, const Setting& setting, std::complex<double> value,
                       bool on_device)
    : value_{value}, on_device_{on_device}, values_{queue, setting, 1, 1, unused_, false} {
  // Every third member has a factor of 0.
  for (Index m = 0; m < values_.members(); ++m)
    values_.set(m, 0, value * static_cast<double>((m + 1) % 3));
}

Scalar TestScalar::scalar() {
  if (!on_device_) return value_;
  const View view = values_.view();
  return View{
      view.memory(), view.type(), view.byte_offset(), {view.shape()[0]}, {view.strides()[0]}};
}

}  // namespace headrace::testing
