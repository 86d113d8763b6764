// Records element-wise functions: promotes and broadcasts their operands, and makes the rewrites
// that change no bit, and those of constant powers.

#include <cmath>

#include "array/checks.hpp"
#include "array/pending.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/tensor_functions.hpp"
#include "ir/arithmetic.hpp"

namespace headrace {

using namespace array;

namespace {

Device device_of(std::string_view operation, std::span<const Operand> operands) {
  const Tensor* first = nullptr;
  for (const Operand& operand : operands) {
    if (!operand.tensor()) continue;
    if (!first) first = operand.tensor();
    require_same_device(operation, first->device(), operand.tensor()->device());
  }
  return first ? first->device() : runtime::current_device();
}

/// That of the first operand that has the whole shape, so that both run the same way through
/// memory.
SharedLayout result_layout(std::string_view operation, std::span<const Operand> operands) {
  const SharedLayout* best = nullptr;
  bool are_alike = true;
  for (const Operand& operand : operands) {
    if (!operand.tensor()) continue;
    const SharedLayout& layout = operand.tensor()->layout();
    are_alike = are_alike && (!best || *best == layout || (*best)->shape == layout->shape);
    if (!best || layout->distinct > (*best)->distinct) best = &layout;
  }
  if (!best) return contiguous_layout({});
  if (!are_alike) {
    Extents shape;
    for (const Operand& operand : operands) {
      if (operand.tensor()) shape = broadcast_shape(operation, shape, operand.tensor()->shape());
    }
    if (shape != (*best)->shape) return contiguous_layout(shape);
  }
  return (*best)->is_dense ? *best : dense_layout_like(**best);
}

std::string to_text(const Operand::Number& number) {
  const auto* const is_signed = std::get_if<std::int64_t>(&number);
  return is_signed ? std::to_string(*is_signed) : std::to_string(std::get<std::uint64_t>(number));
}

/// The CPU would fetch a strided operand, such as a matrix's column, again for each of its uses.
bool is_worth_packing(const Tensor& x, const Node& user) {
  constexpr Index least_uses = 32;
  const array::Layout& layout = *x.layout();
  return !layout.is_dense && user.layout->size >= 1 << 14 && layout.distinct == layout.size &&
         layout.size <= user.layout->size / least_uses && !x.is_contiguous() &&
         x.device().info().backend == Backend::cpu;
}

void add_operand(std::string_view operation, Node& node, const Operand& operand) {
  if (const Tensor* x = operand.tensor())
    return is_worth_packing(*x, node) ? add_input(node, copy(*x)) : add_input(node, *x);
  if (!operand.type() && overflows(operand.number(), node.operand_type)) {
    detail::reject(operation, "{} does not fit {}, the type that it meets: cast the array first",
                   to_text(operand.number()), name_of(node.operand_type));
  }
  node.inputs[node.input_count++].number = bits_of(operand.number(), node.operand_type);
}

std::optional<double> real_of(const Operand& operand) {
  if (operand.tensor()) return std::nullopt;
  return std::visit(
      []<class T>(T value) -> std::optional<double> {
        if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(value);
        return std::nullopt;
      },
      operand.number());
}

Tensor power_by_squaring(const Tensor& x, std::uint64_t exponent) {
  if (exponent == 1) return x;
  const Tensor root = square(power_by_squaring(x, exponent / 2));
  return exponent % 2 == 0 ? root : root * x;
}

/// Up to this, a real's whole powers are products, which are as accurate as pow. A narrow real
/// would round each of them.
int highest_product_power(Type real) { return real == compute_type(real) ? 4 : 2; }

/// x to a constant power, where that has a better way than pow.
std::optional<Tensor> constant_power(const Tensor& base, double exponent, Type type) {
  if (is_integer(type) && exponent < 0)
    detail::reject("pow", "an integer has no power of {}: cast it to a real first", exponent);
  const bool is_whole = exponent == std::trunc(exponent) && exponent >= 2 &&
                        exponent < (is_integer(type)   ? 0x1p53
                                    : is_complex(type) ? 100
                                                       : highest_product_power(type) + 1);
  if (is_whole) return power_by_squaring(in_type(base, type), static_cast<std::uint64_t>(exponent));
  if (exponent == 0) return full(base.shape(), 1, {type, base.device()});
  if (exponent == 1) return positive(in_type(base, type));
  if (exponent == 0.5) return sqrt(in_type(base, type));
  if (exponent == -1) return reciprocal(in_type(base, type));
  return std::nullopt;
}

/// The value of an f32 or an f64 that is a constant, and has not been stored.
std::optional<double> known_value(const Tensor& x) {
  const std::optional<Pending> pending = pending_as(Kind::map, x);
  if (!pending || pending->node->function != Elementwise::cast || pending->inputs[0].node)
    return std::nullopt;
  const ir::Bits bits = pending->inputs[0].number[0];
  return x.type() == Type::f32 ? ir::from_bits<float>(bits) : ir::from_bits<double>(bits);
}

/// An exponent with no axes, as SciPy's moments have, takes the products that a number would. If
/// its value is not known the kernel chooses, so the bits do not depend on what has been stored.
std::optional<Tensor> scalar_power(const Tensor& base, const Tensor& exponent, Type type) {
  if ((type != Type::f32 && type != Type::f64) || exponent.rank() > 0 || base.rank() == 0)
    return std::nullopt;
  const Tensor x = in_type(base, type);
  const Tensor power = in_type(exponent, type);
  const std::optional<double> known = known_value(power);
  Tensor result = pow(x, power.reshape({1}));
  for (int whole = 2; whole <= highest_product_power(type); ++whole) {
    if (known == whole) return power_by_squaring(x, whole);
    if (!known) result = where(power == whole, power_by_squaring(x, whole), result);
  }
  return result;
}

/// A comparison of integers that no one type holds. Where the signed one is negative, or a number
/// is out of range, it has the same result as one of two small numbers.
std::optional<Tensor> mixed_comparison(Elementwise function, const Operand& a, const Operand& b,
                                       Type common, Device device) {
  const auto as_if = [&](bool a_is_less) {
    const Operand first{std::int64_t{a_is_less ? 0 : 1}};
    const Operand second{std::int64_t{a_is_less ? 1 : 0}};
    const runtime::Scope scope{runtime::current_queue(device)};
    return elementwise(function, std::array{first, second});
  };
  for (const Operand* number : {&a, &b}) {
    const Tensor* const other = (number == &a ? b : a).tensor();
    if (number->type() || !other || !overflows(number->number(), common)) continue;
    return copy(as_if((real_of(*number) < 0) == (number == &a)).broadcast_to(other->shape()));
  }
  const auto is = [](const Operand& operand, bool (*test)(Type)) {
    return test(operand.type().value_or(Type::f32));
  };
  if (is_integer(common) || !is(a, is_integer) || !is(b, is_integer)) return std::nullopt;
  const bool a_is_signed = is(a, is_signed_integer);
  const Operand& with_sign = a_is_signed ? a : b;
  const Tensor whole =
      cast_into(device, with_sign, Type::i64, result_layout("astype", {&with_sign, 1}));
  const Tensor wrapped = in_type(whole, Type::u64);
  return where(whole < 0, as_if(a_is_signed),
               elementwise(function, a_is_signed ? std::array<Operand, 2>{wrapped, b}
                                                 : std::array<Operand, 2>{a, wrapped}));
}

std::optional<Tensor> rewritten(Elementwise function, std::span<const Operand> operands,
                                Type common, Type type, Device device) {
  if (operands.size() != 2) return std::nullopt;
  if (signature_of(function).gives == Gives::boolean)
    return mixed_comparison(function, operands[0], operands[1], common, device);
  if (function != Elementwise::pow && function != Elementwise::divide) return std::nullopt;
  const Tensor* const x = operands[0].tensor();
  const std::optional<double> number = real_of(operands[1]);
  if (x && operands[1].tensor() && function == Elementwise::pow)
    return scalar_power(*x, *operands[1].tensor(), type);
  if (!x || !number) return std::nullopt;
  if (function == Elementwise::pow) return constant_power(*x, *number, type);
  int exponent = 0;
  const bool has_exact_inverse = std::abs(std::frexp(*number, &exponent)) == 0.5 &&
                                 std::abs(exponent) < 14 && size_of(type) > 1;
  return has_exact_inverse ? std::optional{in_type(*x, type) * (1 / *number)} : std::nullopt;
}

void require_same_kind(std::string_view operation, const Tensor& target, Type type) {
  const bool loses_sign = is_signed_integer(type) && is_unsigned_integer(target.type());
  if (kind_of(type) <= kind_of(target.type()) && !loses_sign) return;
  detail::fail(Error::Kind::wrong_type,
               "{}: the result is {}, which does not go into an array of {}", operation,
               name_of(type), name_of(target.type()));
}

}  // namespace

Tensor array::cast_into(Device device, const Operand& value, Type type, SharedLayout layout) {
  const Type from =
      value.type().value_or(value.tensor() ? type : default_type(value.number(), device));
  require_computable("astype", type, device);
  if (value.tensor()) require_computable("astype", from, device);
  if (is_complex(from) && !is_complex(type) && type != Type::boolean)
    detail::fail(Error::Kind::wrong_type,
                 "astype: a complex number cannot become {}: use real or abs", name_of(type));
  std::shared_ptr<Node> node = make_node(Kind::map, type, std::move(layout));
  add_operand("astype", *node, value);
  return record(device, std::move(node));
}

Tensor array::cast_in_order(const Tensor& x, Type type) {
  return cast_into(x.device(), x, type, result_layout("astype", std::array<Operand, 1>{x}));
}

Tensor elementwise(Elementwise function, std::span<const Operand> operands) {
  const std::string_view operation = name_of(function);
  if (std::ssize(operands) != arity_of(function))
    detail::reject(operation, "it takes {} operands, but has {}", arity_of(function),
                   operands.size());
  Recording recording;
  const Device device = device_of(operation, operands);
  const bool chooses = function == Elementwise::where;
  const auto [takes, gives] = signature_of(function);
  const Type common = common_type(operands.subspan(chooses ? 1 : 0), device);
  if (is_4_bit(common) || (chooses && is_4_bit(operands[0].type().value_or(common))))
    require_computable(operation, Type::u4x2, device);
  const Type type = operand_type(operation, takes, common, device);
  if (std::optional<Tensor> result = rewritten(function, operands, common, type, device))
    return recording.finish(*std::move(result));

  std::shared_ptr<Node> node = make_node(Kind::map, type, result_layout(operation, operands));
  node->function = function;
  if (gives != Gives::same) node->type = gives == Gives::boolean ? Type::boolean : real_type(type);
  for (const Operand& operand : operands) {
    if (chooses && node->input_count == 0 && !operand.tensor()) {
      add_input(*node, cast_into(device, operand, Type::boolean, contiguous_layout({})));
    } else {
      add_operand(operation, *node, operand);
    }
  }
  return recording.finish(record(device, std::move(node)));
}

void store_result(std::string_view operation, const Tensor& target,
                  const std::function<Tensor()>& compute) {
  Recording recording;
  const Tensor value = compute();
  require_same_kind(operation, target, value.type());
  if (value.shape() != target.shape() &&
      broadcast_shape(operation, target.shape(), value.shape()) != target.shape()) {
    detail::reject(operation, "the result has shape {}, but goes into an array of shape {}",
                   detail::to_string(value.shape()), detail::to_string(target.shape()));
  }
  target.assign(value);
  recording.finish(target);
}

void elementwise_in_place(Elementwise function, const Tensor& target, const Operand& value) {
  const std::array<Operand, 2> operands{target, value};
  store_result(name_of(function), target, [&] { return elementwise(function, operands); });
}

Tensor clip(const Tensor& x, const std::optional<Operand>& low,
            const std::optional<Operand>& high) {
  // A bound beyond the type's range holds nothing back.
  const auto binds = [&](const std::optional<Operand>& bound, bool is_low) {
    return bound && (bound->type() || !overflows(bound->number(), x.type()) ||
                     (real_of(*bound) < 0) != is_low);
  };
  Recording recording;
  const bool has_low = binds(low, true);
  Tensor clipped = has_low ? maximum(x, *low) : x;  // NOLINT(bugprone-unchecked-optional-access)
  if (binds(high, false))
    return recording.finish(minimum(clipped, *high));  // NOLINT(bugprone-unchecked-optional-access)
  return recording.finish(has_low ? std::move(clipped) : copy(x));
}

Tensor astype(const Tensor& x, Type type) {
  if (is_4_bit(type) || is_4_bit(x.type()))
    return Tensor{runtime::copy_of(x.look(), type, x.device())};
  Recording recording;
  SharedLayout layout =
      x.layout()->is_dense && x.is_contiguous() ? x.layout() : contiguous_layout(x.shape());
  return recording.finish(cast_into(x.device(), x, type, std::move(layout)));
}

}  // namespace headrace
