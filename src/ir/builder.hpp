#pragma once

// Builds a Program. For y = sum(a * x), with a number a:
//
//     Builder builder;
//     const Number x = builder.load(Phase::term, Type::f32);
//     const Number a = converted(builder.number(Type::f64, 0), Type::f32);
//     builder.store(builder.folds().sum(a * x), Type::f32);
//     const Built built = builder.build();
//
// Nothing is promoted: the client converts the two sides of an operation to one type.

#include "ir/conversion.hpp"
#include "ir/folds.hpp"

namespace headrace::ir {

/// When an input is read: for each term of a fold, or for each result. A map has only the latter.
enum class Phase : std::uint8_t { term, finish };

struct Built {
  Program program;

  /// For each of the program's operands, the count of those that the builder got before it.
  std::vector<int> order;

  /// Computes what depends only on the call's numbers, which its `scalar` instructions read. Its
  /// results are the program's scalars, and then the values that build() was asked to watch.
  Routine host;
};

/// The client keeps within max_operands and max_fields, and checks the program's count of scalars.
class Builder {
 public:
  /// With `hoists`, the host computes what depends only on the call's numbers. Without it, each
  /// number's place is that of one of the program's scalars.
  explicit Builder(bool hoists = true) : graph_{hoists} {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  /// Adds an input. Its element comes in the type that arithmetic on it is done in.
  Number load(Phase phase, Type type);

  /// Adds an input with no memory, whose value is an i64: the offset that its strides give.
  Value index(Phase phase);

  /// Adds an input whose value is the address of its memory.
  Value address(Phase phase);

  /// Reads the element that is `offset`, an i64, after an address.
  Number load_at(Value address, Value offset, Type type);

  /// Adds an output, which gets the number as a cast would leave it.
  void store(Number number, Type type, Phase phase = Phase::finish);

  /// The call's number at `place`. A complex one also takes the next place.
  Number number(Type type, int place);

  Value constant(Type type, Bits bits) { return graph_.constant(type, bits); }

  Folds& folds() { return folds_; }
  int operand_count() const { return static_cast<int>(operands_.size()); }

  /// `watched` depend only on the call's numbers.
  Built build(std::span<const Value> watched = {});

 private:
  struct Declared {
    Operand operand;
    std::optional<Phase> phase;  // none for an output of `finish`
    bool is_term_output = false;
  };

  Value declare(Operand operand, std::optional<Phase> phase);

  Graph graph_;
  Folds folds_;
  std::vector<Declared> operands_;
  std::vector<Value> outputs_;
  std::vector<Value> term_outputs_;
};

/// Runs a Built's `host` on the call's numbers. `results` has room for all of its results.
void run_on_host(const Routine& host, std::span<const Bits> numbers, std::span<Bits> results);

}  // namespace headrace::ir
