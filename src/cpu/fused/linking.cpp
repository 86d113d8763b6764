#include "cpu/fused/linking.hpp"

#include <algorithm>
#include <optional>

namespace headrace::cpu::fused {
namespace {

using ir::Op;
using Kind = Link::Kind;

Format format_of(Type type) {
  if (type == Type::f16) return Format::f16;
  return type == Type::bf16 ? Format::bf16 : Format::plain;
}

Place place_of(int slot, Type type) {
  const auto size = static_cast<std::uint8_t>(slot < value_slots ? size_of(type) : 0);
  return {slot, size, false, format_of(type)};
}

/// The type of the chains that a step could be in. Integers of either sign share one.
Type chain_type(const Step& step) {
  const Type result = step.operation.result;
  if (is_floating(result)) return real_type(compute_type(result));
  if (size_of(result) <= 2) return size_of(result) == 1 ? Type::u8 : Type::u16;
  return size_of(result) == 4 ? Type::u32 : Type::u64;
}

bool can_swap_inputs(Op op) {
  return input_count(op) == 2 && op != Op::divide && op != Op::remainder && op != Op::shift_left &&
         op != Op::shift_right;
}

/// The link for a step, with v as its source, in a chain that has the slot `held` in registers.
std::optional<Link> link_for(const Step& step, int held) {
  const auto [op, result, input, fusion] = step.operation;
  const Place target = place_of(step.result, result);
  Place v = place_of(step.inputs[0], input);
  Place a = place_of(step.inputs[1], input);
  if (op == Op::real_part) return Link{Kind::real_of_a, {}, v, {}, target};
  if (op == Op::imaginary_part) return Link{Kind::imaginary_of_a, {}, v, {}, target};
  if (op == Op::convert && input == Type::f32 && result == Type::f64) {
    return Link{Kind::widened_a, {}, v, {}, target};
  }
  if (op == Op::convert && input != result && compute_type(input) == compute_type(result)) {
    return Link{Kind::keep, v, {}, {}, target};
  }
  const bool is_integral =
      is_integer(input) && is_integer(result) && size_of(input) == size_of(result);
  if (!is_integral && input != Type::f32 && input != Type::f64) return {};

  const bool is_swapped = (can_swap_inputs(op) || op == Op::fma) && v.slot != held &&
                          (a.slot == held || a.size > v.size);
  if (is_swapped) std::swap(v, a);
  if (fusion != Fusion::none) {
    const Place b = place_of(step.inputs[2], input);
    const auto signed_as = [signs = static_cast<int>(fusion) - 1](Kind first) {
      return static_cast<Kind>(static_cast<int>(first) + signs);
    };
    if (b.slot == held) return Link{signed_as(Kind::ab_plus_v), b, v, a, target};
    if (v.slot == a.slot) return Link{signed_as(Kind::vv_plus_b), v, {}, b, target};
    return Link{signed_as(Kind::va_plus_b), v, a, b, target};
  }
  const auto unary = [&](Kind kind) { return Link{kind, v, {}, {}, target}; };
  const auto binary = [&](Kind kind) {
    return Link{kind, v, a, {}, target, is_signed_integer(input)};
  };
  switch (op) {
    case Op::convert:
      return input == result || is_integral ? std::optional{unary(Kind::keep)} : std::nullopt;
    case Op::negate: return unary(Kind::negate);
    case Op::abs: return unary(Kind::abs);
    case Op::sqrt: return unary(Kind::sqrt);
    case Op::add: return binary(Kind::v_plus_a);
    case Op::subtract: return binary(is_swapped ? Kind::a_minus_v : Kind::v_minus_a);
    case Op::multiply: return v.slot == a.slot ? unary(Kind::vv) : binary(Kind::va);
    case Op::divide: return binary(Kind::v_over_a);
    case Op::remainder: return is_integral ? std::optional{binary(Kind::v_modulo_a)} : std::nullopt;
    case Op::shift_left: return binary(Kind::shift_left);
    case Op::shift_right: return binary(Kind::shift_right);
    case Op::bit_not: return unary(Kind::bit_not);
    case Op::bit_and: return binary(Kind::bit_and);
    case Op::bit_or: return binary(Kind::bit_or);
    case Op::bit_xor: return binary(Kind::bit_xor);
    case Op::min: return binary(Kind::min);
    case Op::max: return binary(Kind::max);
    case Op::make_complex:
      return Link{is_swapped ? Kind::join_to_real : Kind::join_to_imaginary, v, a, target, {}};
    default: return {};
  }
}

/// Whether one of `links` reads a slot before another writes it.
bool reads(std::span<const Link> links, int slot) {
  for (const Link& link : links) {
    if (link.source.slot == slot || link.a.slot == slot || link.b.slot == slot) return true;
    if (link.target.slot == slot) break;
  }
  return false;
}

/// Drops each link that only widens halves for the next, if that can widen them as its `a`.
void merge_widenings(std::vector<Link>& links) {
  for (std::size_t k = 1; k < links.size(); ++k) {
    const Link& earlier = links[k - 1];
    Link& later = links[k];
    const int slot = earlier.target.slot;
    if (earlier.kind != Kind::keep || earlier.source.format == Format::plain ||
        earlier.target.format != Format::plain || slot < value_slots) {
      continue;
    }
    if (later.kind < Kind::v_plus_a || later.kind > Kind::max || later.a.slot != slot ||
        later.source.slot < 0 || later.source.slot == slot ||
        reads(std::span{links}.subspan(k + 1), slot)) {
      continue;
    }
    later.a = earlier.source;
    links.erase(links.begin() + static_cast<Index>(--k));
  }
}

/// Merges a link that only loads or only stores into its neighbour, as each link costs some
/// branches.
void merge_moves(std::vector<Link>& links) {
  for (std::size_t k = 1; k < links.size();) {
    const Link earlier = links[k - 1];
    const Link later = links[k];
    if (earlier.target.slot >= 0 || later.source.slot >= 0 ||
        (earlier.kind != Kind::keep && later.kind != Kind::keep)) {
      ++k;
      continue;
    }
    const Link& worker = earlier.kind == Kind::keep ? later : earlier;
    links[k - 1] = {worker.kind, earlier.source, worker.a,
                    worker.b,    later.target,   worker.is_signed};
    links.erase(links.begin() + static_cast<Index>(k));
  }
}

bool reads_only_halves(std::span<const Link> links) {
  bool reads_halves = false;
  for (const Link& link : links) {
    for (const Place& place : {link.source, link.a, link.b}) {
      if (place.slot < 0 || place.slot >= field_slots) continue;
      if (place.format == Format::plain) return false;
      reads_halves = true;
    }
  }
  return reads_halves;
}

}  // namespace

Chain link_steps(std::span<const Step> steps, std::span<const Uniform> uniforms) {
  if (steps.empty()) return {};
  const Type type = chain_type(steps[0]);
  Chain chain = is_floating(type) ? empty_real_chain(type) : empty_integer_chain(size_of(type));
  int held = -1;
  for (const Step& step : steps) {
    std::optional<Link> link = link_for(step, held);
    if (!link || chain_type(step) != type) return {};
    const bool has_f16 = step.operation.input == Type::f16 || step.operation.result == Type::f16;
    if (has_f16 && !chain.converts_f16) return {};
    if (step.operation.fusion == Fusion::fma && !chain.has_fma) return {};
    if (link->source.slot == held) link->source = {};
    // The registers do not have the rounded value.
    held = link->target.format == Format::plain ? link->target.slot : -1;
    for (Place* place : {&link->a, &link->b}) {
      place->is_uniform = std::ranges::any_of(
          uniforms, [&](const Uniform& uniform) { return uniform.step.result == place->slot; });
    }
    const Op op = step.operation.op;
    const bool needs_uniform = is_integer(type) && input_count(op) == 2 && !can_swap_inputs(op);
    if (needs_uniform && !link->a.is_uniform) return {};
    if (!chain.links.empty() && chain.links.back().kind == Kind::real_of_a &&
        link->kind == Kind::imaginary_of_a && chain.links.back().a.slot == link->a.slot) {
      link->kind = Kind::split_a;
      link->b = chain.links.back().target;
      chain.links.pop_back();
    }
    chain.links.push_back(*link);
  }
  for (auto link = chain.links.begin(); link != chain.links.end(); ++link) {
    const int slot = link->target.slot;
    if (slot >= value_slots && !reads({link + 1, chain.links.end()}, slot)) link->target = {};
  }
  merge_moves(chain.links);
  merge_widenings(chain.links);
  chain.reads_only_halves = reads_only_halves(chain.links);
  return chain;
}

}  // namespace headrace::cpu::fused
