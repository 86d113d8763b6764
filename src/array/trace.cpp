#include "array/trace.hpp"

#include <xxhash.h>

#include <algorithm>

#include "array/postponing.hpp"

namespace headrace::array {
namespace {

std::span<const Input> inputs_of(const Node& node) {
  return std::span{node.inputs}.first(node.input_count);
}

}  // namespace

/// Whether this trace meets the node for the first time.
bool Trace::visit(Node* node) {
  if (node->trace == number_) return false;
  node->trace = number_;
  node->entry = -1;
  return true;
}

/// A lazy node stays pending, but what it reads does not, or its work would pile up unseen.
void Trace::want_sources_of(Node* lazy) {
  for (const Input& input : inputs_of(*lazy)) {
    Node* const source = input.node.get();
    if (!source || source->is_stored || source->kind == Kind::offset || !visit(source)) continue;
    source->laziness > 0 ? want_sources_of(source) : wanted_.push_back(source);
  }
}

int Trace::scalar_of(Scalar scalar) {
  const auto found = std::ranges::find(scalars, scalar);
  if (found != scalars.end()) return static_cast<int>(found - scalars.begin());
  scalars.push_back(scalar);
  return static_cast<int>(scalars.size()) - 1;
}

void Trace::link(int entry) {
  const Node& node = *entries[entry].node;
  for (int k = 0; k < node.input_count; ++k) {
    const Input& input = node.inputs[k];
    if (!input.node) {
      const Type type = compute_type(node.operand_type);
      for (int part = 0; !input.layout && part < (is_complex(type) ? 2 : 1); ++part)
        entries[entry].scalars[k][part] = scalar_of({real_type(type), input.number[part]});
      continue;
    }
    if (input.node->entry < 0) {
      input.node->entry = static_cast<int>(entries.size());
      entries.push_back({.node = input.node.get(), .is_in_memory = true});
    }
    entries[entry].inputs[k] = input.node->entry;
    Entry& source = entries[input.node->entry];
    source.is_live = ++source.uses < input.node.use_count();
  }
}

void Trace::read(std::span<const Root> roots, Scope its_scope) {
  scope = its_scope;
  ++number_;
  wanted_.clear();
  for (const auto& [device, node, is_wanted] : roots) {
    if (node->is_stored) continue;
    const bool stays =
        !is_wanted && (scope == Scope::lazy_nodes_too ? node->is_constant() : node->laziness > 0);
    stays ? want_sources_of(node.get()) : wanted_.push_back(node.get());
  }

  ++number_;
  found_.clear();
  for (Node* const node : wanted_) {
    if (visit(node)) found_.push_back(node);
  }
  for (std::size_t k = 0; k < found_.size(); ++k) {
    for (const Input& input : inputs_of(*found_[k])) {
      Node* const source = input.node.get();
      if (source && visit(source) && !source->is_stored) found_.push_back(source);
    }
  }
  // The nodes of two threads may have one number. std::stable_sort would allocate.
  for (int place = 0; Node* const node : found_) node->entry = place++;
  std::ranges::sort(found_, {},
                    [](const Node* node) { return std::pair{node->sequence, node->entry}; });

  entries.clear();
  scalars.clear();
  pending_count = static_cast<int>(found_.size());
  for (Node* const node : found_) {
    node->entry = static_cast<int>(entries.size());
    entries.push_back({.node = node});
  }
  for (int k = 0; k < pending_count; ++k) link(k);
  for (Node* const node : wanted_)
    entries[node->entry].must_store = entries[node->entry].is_live = true;
  bool reads_large = false;
  for (Entry& entry : std::span{entries}.first(pending_count)) {
    const Node& node = *entry.node;
    for (const Input& input : inputs_of(node))
      reads_large = reads_large || (input.node && input.layout->size >= min_postponed_size);
    const bool is_due =
        node.postponements > 0 || (scope != Scope::only_roots && node.laziness == 0);
    if (entry.is_live && is_due && !node.is_constant() && node.kind != Kind::offset)
      entry.must_store = true;
  }
  if ((scope == Scope::look || scope == Scope::cut) && reads_large) {
    for (const Root& root : roots) {
      if (root.is_wanted && !root.node->is_stored) entries[root.node->entry].is_wanted = true;
    }
    postpone(*this);
  }

  may_be_captured =
      scope == Scope::only_roots && std::ranges::any_of(entries, [](const Entry& entry) {
        return entry.node->is_foreign || entry.node->is_in_place;
      });

  words_.assign(1, static_cast<std::uint64_t>(scope) << 1 | std::uint64_t{may_be_captured});
  for (const Entry& entry : entries) {
    const Node& node = *entry.node;
    const auto bytes = [](auto... values) {
      std::uint64_t word = 0;
      ((word = word << 8 | static_cast<std::uint8_t>(values)), ...);
      return word;
    };
    const int flags = int{entry.is_in_memory} | int{entry.is_live} << 1 |
                      int{entry.must_store} << 2 | int{entry.may_wait} << 3;
    if (entry.is_in_memory) {
      words_.insert(words_.end(),
                    {bytes(flags, node.type), static_cast<std::uint64_t>(node.layout->size)});
      continue;
    }
    words_.push_back(bytes(node.kind, node.function, node.fold, node.operand_type, node.axes,
                           node.input_count << 1 | int{node.is_in_place || node.is_unset}, flags,
                           node.type));
    words_.push_back(node.layout->hash);
    for (int k = 0; k < node.input_count; ++k) {
      const auto [real, imaginary] = entry.scalars[k];
      words_.push_back(static_cast<std::uint64_t>(entry.inputs[k] + 1) << 40 | Index{real} << 20 |
                       imaginary);
      if (node.inputs[k].layout) words_.push_back(node.inputs[k].layout->hash);
    }
  }
}

std::array<std::uint64_t, 2> Trace::key() const {
  const XXH128_hash_t hash = XXH3_128bits(words_.data(), words_.size() * sizeof(std::uint64_t));
  return {hash.low64, hash.high64};
}

}  // namespace headrace::array
