// Conversions between element types, as maps. They are never destroyed, since exit handlers may
// call them.

#include <array>
#include <bit>
#include <optional>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/position.hpp"
#include "headrace/convert.hpp"
#include "headrace/expression.hpp"
#include "ops/operands.hpp"
#include "ops/sharing.hpp"

namespace headrace {

using namespace detail;

namespace {

constexpr std::string_view convert_name = "convert";

void run(const Map& map, Queue& queue, const Arguments& arguments) {
  constexpr std::string_view prefix = "Map: ";
  try {
    map(queue, arguments);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.starts_with(prefix)) throw;
    fail(error.kind(), "{}: {}", convert_name, message.substr(prefix.size()));
  }
}

View seen_as(const View& view, Type type) {
  return {view.memory(), type, view.byte_offset(), view.shape(), view.strides()};
}

/// Complex elements may lack the alignment of an integer, and a map only moves their parts.
View as_bits(const View& view) {
  constexpr std::array words{Type::u8, Type::u16, Type::u32, Type::u64};
  if (is_complex(view.type())) return view;
  return seen_as(view, words[std::countr_zero(static_cast<unsigned>(size_of(view.type())))]);
}

void convert_singly(Queue& queue, const View& source, const View& target) {
  static const Map& cast = *new Map{"target = source;"};
  if (source.shape() != target.shape()) {
    reject(convert_name, "source has shape {}, but target has shape {}", to_string(source.shape()),
           to_string(target.shape()));
  }
  // i4x2 and u4x2 wrap into each other, which changes no bit.
  if (source.type() == target.type() || is_4_bit(source.type())) {
    return run(cast, queue, {{"source", as_bits(source)}, {"target", as_bits(target)}});
  }
  run(cast, queue, {{"source", source}, {"target", target}});
}

void require_two_for_one(const View& source, const View& target) {
  const bool packs = is_4_bit(target.type());
  const View& pairs = packs ? target : source;
  Extents halved = (packs ? source : target).shape();
  const int last = halved.rank() - 1;
  const bool is_even = last >= 0 && halved[last] % 2 == 0;
  if (is_even) halved[last] /= 2;
  if (is_even && halved == pairs.shape()) return;
  reject(convert_name,
         "source has shape {} and target has shape {}, but an element of {} holds two numbers: {} "
         "needs a last axis twice as long as that of {}, and the same other axes",
         to_string(source.shape()), to_string(target.shape()), name_of(pairs.type()),
         packs ? "source" : "target", packs ? "target" : "source");
}

/// The first or the second element of each pair along the last axis.
View half_of(const View& view, Index which) {
  const int last = view.rank() - 1;
  return view.slice(which, view.shape()[last] / 2, 2, last);
}

/// Pairs of i8 or u8 as one u16 each, if they are adjacent and aligned. A map moves those in whole
/// vectors, and elements of stride 2 one at a time.
std::optional<View> joined_bytes(const View& view) {
  const int last = view.rank() - 1;
  if (!is_integer(view.type()) || size_of(view.type()) != 1 || view.strides()[last] != 1) return {};
  if (position_of(view.device().info(), view.memory().handle, view.byte_offset()) % 2 != 0) {
    return {};
  }
  Extents shape = view.shape();
  Extents strides = view.strides();
  shape[last] /= 2;
  for (int axis = 0; axis < last; ++axis) {
    if (shape[axis] > 1 && strides[axis] % 2 != 0) return {};
    strides[axis] /= 2;
  }
  return View{view.memory(), Type::u16, view.byte_offset(), shape, strides};
}

void pack(Queue& queue, const View& source, const View& target) {
  static const Map& of_bytes = *new Map{"target = source & 0x0F | source >> 4 & 0xF0;"};
  static const Map& of_integers = *new Map{"target = u8(first) & 15 | u8(second) << 4;"};
  static const Map& of_reals =
      *new Map{"target = clamp(i8(first), low, high) & 15 | clamp(i8(second), low, high) << 4;"};
  const Argument pairs{"target", as_bits(target)};
  if (const auto joined = joined_bytes(source)) {
    return run(of_bytes, queue, {{"source", *joined}, pairs});
  }
  const Argument first{"first", half_of(source, 0)};
  const Argument second{"second", half_of(source, 1)};
  if (!is_floating(source.type())) return run(of_integers, queue, {first, second, pairs});
  const int low = target.type() == Type::i4x2 ? -8 : 0;
  run(of_reals, queue, {first, second, pairs, {"low", low}, {"high", low + 15}});
}

void unpack(Queue& queue, const View& source, const View& target) {
  // A sign bit times 30 is the four bits above it.
  static const Map& to_bytes = *new Map{R"(
      spread = (u16(source) | u16(source) << 4) & 0x0F0F;
      target = spread | (spread & sign_bits) * 30;)"};
  static const Map& to_others = *new Map{"first = source << 4 >> 4; second = source >> 4;"};
  const bool is_signed = source.type() == Type::i4x2;
  if (const auto joined = joined_bytes(target)) {
    return run(
        to_bytes, queue,
        {{"source", as_bits(source)}, {"target", *joined}, {"sign_bits", is_signed ? 0x0808 : 0}});
  }
  run(to_others, queue,
      {{"source", seen_as(source, is_signed ? Type::i8 : Type::u8)},
       {"first", half_of(target, 0)},
       {"second", half_of(target, 1)}});
}

void require_usable(std::string_view name, const View& view, Device device, bool is_written) {
  ops::require_strided_array(convert_name, name, view, device, is_written);
  if (!device.supports(view.type())) {
    fail(Error::Kind::unsupported, "{}: {} has type {}, which {} ({}) does not support",
         convert_name, name, name_of(view.type()), device.info().id, device.info().name);
  }
}

}  // namespace

void convert(Queue& queue, const View& source, const View& target) {
  require_usable("source", source, queue.device(), false);
  require_usable("target", target, queue.device(), true);
  if (is_complex(source.type()) && !is_complex(target.type()) && target.type() != Type::boolean) {
    reject(convert_name,
           "source has type {}, but target has type {}, which is neither complex nor bool",
           name_of(source.type()), name_of(target.type()));
  }
  const bool packs = is_4_bit(target.type());
  if (is_4_bit(source.type()) == packs) return convert_singly(queue, source, target);
  require_two_for_one(source, target);
  if (ops::may_share(source, target)) {
    reject(convert_name, "target is written, but shares elements with source");
  }
  if (target.size() > 0) (packs ? pack : unpack)(queue, source, target);
}

}  // namespace headrace
