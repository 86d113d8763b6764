#include "support/expression_case.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace headrace::testing {
namespace {

using Real = long double;
using Wide = std::complex<Real>;

constexpr Index guard_bytes = 256;

/// Of a value that f16 holds.
std::uint64_t half_bits(float x) {
  const std::uint64_t sign = std::signbit(x) ? 0x8000 : 0;
  if (!std::isfinite(x)) return sign | (std::isnan(x) ? 0x7E00 : 0x7C00);
  const int exponent = std::max(std::ilogb(x), -14);
  return sign |
         (((exponent + 14) << 10) + static_cast<int>(std::ldexp(std::abs(x), 10 - exponent)));
}

Wide load(const std::byte* place, Type type) { return reference::element_at(type, place, 0); }

void store(std::byte* place, Type type, Wide value) {
  const Real x = value.real();
  if (is_complex(type)) {
    store(place, real_type(type), x);
    store(place + size_of(type) / 2, real_type(type), value.imag());
    return;
  }
  std::uint64_t bits = 0;
  switch (type) {
    case Type::f64: bits = std::bit_cast<std::uint64_t>(static_cast<double>(x)); break;
    case Type::f32: bits = std::bit_cast<std::uint32_t>(static_cast<float>(x)); break;
    case Type::bf16: bits = std::bit_cast<std::uint32_t>(static_cast<float>(x)) >> 16; break;
    case Type::f16: bits = half_bits(static_cast<float>(x)); break;
    default: bits = x < 0 ? static_cast<Index>(x) : static_cast<std::uint64_t>(x);
  }
  std::memcpy(place, &bits, std::min<Index>(size_of(type), sizeof bits));
}

/// The byte offset of each element of `view`, broadcast to `shape`.
std::vector<Index> places_of(const View& view, const Shape& shape) {
  std::vector<Index> places{view.byte_offset()};
  const int missing = static_cast<int>(shape.size()) - view.rank();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool repeats = axis < missing || view.shape()[axis - missing] == 1;
    const Index stride = repeats ? 0 : view.strides()[axis - missing] * size_of(view.type());
    std::vector<Index> longer;
    for (const Index place : places) {
      for (Index k = 0; k < shape[axis]; ++k) longer.push_back(place + k * stride);
    }
    places = std::move(longer);
  }
  return places;
}

std::vector<Index> places_of(const View& view) {
  return places_of(view, {view.shape().begin(), view.shape().end()});
}

View all_bytes(const View& view) {
  return {view.memory(), Type::u8, 0, {view.memory().bytes}, {1}};
}

bool is_near(Real got, Real want, Real slack) {
  return got == want || (std::isnan(got) && std::isnan(want)) || std::abs(got - want) <= slack;
}

bool agrees(Wide got, const Number& want) {
  return !std::isfinite(want.slack) || (is_near(got.real(), want.value.real(), want.slack) &&
                                        is_near(got.imag(), want.value.imag(), want.slack));
}

std::string to_text(Wide value) {
  return fmt::format("{:.20g}{:+.20g}i", value.real(), value.imag());
}

}  // namespace

Shape Dice::shape(Index most) {
  Shape extents(one_in(3) ? from(0, max_rank) : from(1, 3));
  Index room = most;
  for (Index& extent : extents) {
    const Index wish = one_in(2) ? from(1, 5) : one_in(2) ? from(1, room) : Index{4} << from(0, 8);
    extent = std::min(wish, room);
    room /= extent;
  }
  for (Index k = 1; k < std::ssize(extents); ++k) std::swap(extents[k], extents[from(0, k)]);
  if (!extents.empty() && one_in(20)) extents[from(0, std::ssize(extents) - 1)] = 0;
  return extents;
}

Placement Dice::output(const Shape& shape) {
  Placement placement{shape, Shape(shape.size()), Shape(shape.size(), 1)};
  Shape& order = placement.order;
  std::iota(order.begin(), order.end(), 0);
  if (one_in(3)) {
    for (Index k = 1; k < std::ssize(order); ++k) std::swap(order[k], order[from(0, k)]);
  }
  while (!shape.empty() && one_in(3)) {
    placement.steps[from(0, std::ssize(shape) - 1)] = among<Index>({-1, -1, 2, -2, 3});
  }
  if (one_in(3)) placement.shift = from(1, 17);
  return placement;
}

Placement Dice::input(Shape shape) {
  if (one_in(3)) {
    for (Index& extent : shape) extent = one_in(2) ? 1 : extent;
    if (one_in(3)) shape.erase(shape.begin(), shape.begin() + from(0, std::ssize(shape)));
  }
  Placement placement = output(shape);
  if (!shape.empty() && one_in(8)) placement.steps[from(0, std::ssize(shape) - 1)] = 0;
  return placement;
}

Type Dice::type(Device device) {
  const auto choice = static_cast<Type>(from(0, static_cast<Index>(Type::u64)));
  return one_in(4) || !device.supports(choice) ? Type::f32 : choice;
}

bool is_emulated(Device device) {
  const DeviceInfo& info = device.info();
  return info.backend == Backend::opencl && (!info.is_gpu || info.compute_capability[0] == 0);
}

ExpressionCase::ExpressionCase(const Queue& queue, Shape shape)
    : queue_{queue}, shape_{std::move(shape)} {}

std::string ExpressionCase::next_name() { return fmt::format("v{}", names_++); }

ExpressionCase::Operand& ExpressionCase::add(Type type, const Placement& placement) {
  const Shape& shape = placement.shape;
  Shape strides(shape.size());
  Index span = 1;
  Index first = placement.shift;
  for (Index k = std::ssize(shape) - 1; k >= 0; --k) {
    const Index axis = placement.order.empty() ? k : placement.order[k];
    const Index step = placement.steps.empty() ? 1 : placement.steps[axis];
    const Index extent = std::max<Index>(shape[axis], 1);
    strides[axis] = step * span;
    if (step < 0) first -= strides[axis] * (extent - 1);
    if (step != 0) span *= std::abs(step) * extent;
  }
  const Index bytes = 2 * guard_bytes + (placement.shift + span) * size_of(type);
  const View view{queue_.allocate(Type::u8, {bytes}).memory(), type,
                  guard_bytes + first * size_of(type), Extents{shape}, Extents{strides}};
  // In any type these bytes are a large number, which spoils a result that reads them.
  operands_.push_back({next_name(), view, std::vector(bytes, std::byte{0x7B})});
  return operands_.back();
}

Term ExpressionCase::input(Type type, const Placement& placement) {
  const auto whole = [&] {
    const std::uint64_t bits = dice_.bits();
    const int size = std::countr_zero(bits) + static_cast<int>(bits >> 62 & 1);
    return static_cast<Real>(bits >> 63 != 0 && !is_unsigned_integer(type) ? -size : size);
  };
  std::vector<Number> values(count_of(placement.shape));
  for (Number& number : values) {
    number.value = {type == Type::boolean ? whole() > 0 : whole(), is_complex(type) ? whole() : 0};
  }
  return input(type, placement, values);
}

Term ExpressionCase::input(Type type, const Placement& placement,
                           const std::vector<Number>& values) {
  Operand& operand = add(type, placement);
  auto next = values.begin();
  for (const Index place : places_of(operand.view)) {
    store(&operand.before[place], type, (next++)->value);
  }
  Term term{operand.name, compute_type(type), {}};
  term.values.reserve(count_of(shape_));
  for (const Index place : places_of(operand.view, shape_)) {
    term.values.push_back({load(&operand.before[place], type)});
  }
  return term;
}

Term ExpressionCase::scalar(std::int64_t value) {
  scalars_.emplace_back(next_name(), value);
  return {scalars_.back().first, Type::i64, {{static_cast<Real>(value)}}, true};
}

Term ExpressionCase::local(Term term) {
  const std::string name = next_name();
  text_ += fmt::format("{} = {};\n", name, term.text);
  term.text = name;
  return term;
}

void ExpressionCase::assign(Operand& operand, const Term& term) {
  text_ += fmt::format("{} = {};\n", operand.name, term.text);
  operand.expected = cast(operand.view.type(), term).values;
}

void ExpressionCase::output(Type type, const Placement& placement, const Term& term) {
  assign(add(type, placement), term);
}

void ExpressionCase::overwrite(const Term& input, const Term& term) {
  assign(*std::ranges::find(operands_, input.text, &Operand::name), term);
}

std::vector<Argument> ExpressionCase::upload() {
  std::vector<Argument> arguments;
  for (const Operand& operand : operands_) {
    queue_.upload(operand.before, all_bytes(operand.view));
    arguments.emplace_back(operand.name, operand.view);
  }
  for (const auto& [name, value] : scalars_) arguments.emplace_back(name, value);
  return arguments;
}

std::string ExpressionCase::fault_in(const Operand& operand) {
  const Type type = operand.view.type();
  std::vector<std::byte> after(operand.before.size());
  queue_.download(all_bytes(operand.view), after);
  const std::vector<Index> places = places_of(operand.view);
  for (Index k = 0; k < std::ssize(operand.expected); ++k) {
    const Wide got = load(&after[places[k]], type);
    if (!agrees(got, operand.expected[k])) {
      wrong_element_ = k;
      return fmt::format("element {} of {} is {}, not {}", k, operand.name, to_text(got),
                         to_text(operand.expected[k].value));
    }
    std::memcpy(&after[places[k]], &operand.before[places[k]], size_of(type));
  }
  if (after == operand.before) return "";
  return fmt::format("byte {} of the memory of {} has changed",
                     std::ranges::mismatch(after, operand.before).in1 - after.begin(),
                     operand.name);
}

std::string ExpressionCase::first_fault() {
  std::string fault;
  for (const Operand& operand : operands_) {
    if (fault.empty()) fault = fault_in(operand);
  }
  if (fault.empty()) return fault;
  for (const auto& [name, view, before, expected] : operands_) {
    fault += fmt::format("\n{}: {} {}, strides {}, from byte {}", name, name_of(view.type()),
                         view.shape(), view.strides(), view.byte_offset());
  }
  return fault + "\n" + text_.substr(0, 1000);
}

std::string ExpressionCase::map_fault() {
  Map{text_}(queue_, upload());
  return first_fault();
}

std::string ExpressionCase::reduce_fault(const Shape& axes) {
  Reduce{text_}(queue_, upload(), Extents{axes});
  const std::string fault = first_fault();
  return fault.empty() ? fault : fmt::format("along {}, {}", axes, fault);
}

std::string ExpressionCase::scan_fault(int axis, Prefix prefix) {
  Scan{text_}(queue_, upload(), axis, prefix);
  const std::string fault = first_fault();
  if (fault.empty()) return "";
  return fmt::format("{} along {}, {}", prefix == inclusive ? "inclusive" : "exclusive", axis,
                     fault);
}

}  // namespace headrace::testing
