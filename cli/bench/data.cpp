#include "bench/data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "headrace/array.hpp"
#include "headrace/expression.hpp"
#include "headrace/random.hpp"

namespace headrace::cli {
namespace {

constexpr Uniform hpl_range{-0.5, 0.5};
constexpr Index largest_rand_int = 10;

Generator generator_of(Operand operand, Index position = 0) {
  return Generator{0, {.stream = static_cast<std::uint64_t>(operand), .position = position}};
}

void draw(Queue& queue, const Problem& problem, Generator generator, const View& elements) {
  if (problem.initialization == Initialization::rand_int) {
    generator.integers(queue, elements, {1, largest_rand_int, Endpoint::included});
  } else {
    generator.uniform(queue, elements, hpl_range);
  }
}

void poison(Queue& queue, const View& storage) {
  full(queue, storage, is_complex(storage.type()) ? not_a_number : not_a_number.real());
}

/// For trig_float, replaces each number in a run by a sine or cosine of its position. NaN stays, so
/// that this need not know the layout.
void apply_trig_float(Queue& queue, const Problem& problem, Operand operand, const View& storage,
                      Run run) {
  if (problem.initialization != Initialization::trig_float) return;
  const Type type = real_type(storage.type());
  const Index parts = is_complex(storage.type()) ? 2 : 1;
  const View reals{storage.memory(), type, storage.byte_offset(), {storage.size() * parts}, {1}};
  // A device may lack f64, and f32 holds every angle below this prime.
  const std::string text =
      fmt::format("v = isnan(v) ? v : {}({}((first + index()) % 16777213))",
                  operand == Operand::a ? "sin" : "cos", name_of(compute_type(type)));
  thread_local std::map<std::string, Map> maps;
  maps.try_emplace(text, text)
      .first->second(queue, {{"v", reals.slice(run.first * parts, run.count * parts)},
                             {"first", run.first * parts}});
}

/// A triangle is filled as a triangular matrix, whatever the routine. That leaves an imaginary part
/// on a Hermitian diagonal, for the routine to ignore.
Matrix referenced_part(const Problem& problem, const MatrixData& data, const View& storage) {
  const View members = members_of(storage, data.layout);
  if (!data.poisoned && data.layout.storage == Storage::full) return full(members);
  Matrix stored = stored_matrix(problem, members);
  if (problem.routine->is_general()) return stored;
  return triangular(stored, data.unit_diagonal ? unit : non_unit);
}

}  // namespace

MatrixData matrix_data(const Problem& problem, Index calls, bool poisoned) {
  MatrixData data{.type = problem.type,
                  .layout = problem.a(),
                  .poisoned = poisoned,
                  .unit_diagonal = poisoned && problem.diagonal == unit};
  // Over all the calls, x then grows or shrinks by a factor of a few hundred at most.
  if (problem.routine->is_triangular()) data.drift = std::min(0.5, 4 / static_cast<double>(calls));
  // Both triangles, so that one fill serves either.
  if (!poisoned && data.layout.storage == Storage::full) {
    data.layout.below = problem.m;
    data.layout.above = problem.n;
  }
  return data;
}

View members_of(const View& storage, const MatrixLayout& a) {
  const auto view = [&](const Extents& shape, const Extents& strides) {
    return View{storage.memory(), storage.type(), storage.byte_offset(), shape, strides};
  };
  if (a.storage == Storage::packed) return view({a.members, a.member_size()}, {a.stride, 1});
  if (a.storage == Storage::band) return view({a.members, a.columns, a.lda}, {a.stride, a.lda, 1});
  return view({a.members, a.rows, a.columns}, {a.stride, 1, a.lda});
}

View members_of(const View& storage, const VectorLayout& layout) {
  const Index first = layout.length == 0 ? 0 : layout.position(0, 0);
  return {storage.memory(),
          storage.type(),
          storage.byte_offset() + first * size_of(storage.type()),
          {layout.members, layout.length},
          {layout.stride, layout.increment}};
}

Matrix stored_matrix(const Problem& problem, const View& elements) {
  const bool is_general = problem.routine->is_general();
  if (problem.routine->storage == Storage::packed) {
    return packed(elements, problem.n, problem.triangle);
  }
  if (problem.routine->storage == Storage::full) {
    return is_general ? full(elements) : full(elements, problem.triangle);
  }
  return is_general ? band(elements, problem.m, problem.n, problem.kl, problem.ku)
                    : band(elements, problem.n, problem.k, problem.triangle);
}

void fill_matrix(Queue& queue, const Problem& problem, const MatrixData& data,
                 const View& storage) {
  const Run all{0, storage.size()};
  if (data.is_plain()) return fill_run(queue, problem, storage, all);
  if (data.unit_diagonal || data.layout.members * data.layout.stored_elements() < all.count) {
    poison(queue, storage);
  }
  const Matrix a = referenced_part(problem, data, storage);
  Generator generator = generator_of(Operand::a);
  if (data.drift > 0) return generator.well_conditioned(queue, a, data.drift);
  const bool is_whole = problem.initialization == Initialization::rand_int;
  generator.uniform(queue, a, is_whole ? Uniform{1, largest_rand_int + 1, 0} : hpl_range);
  apply_trig_float(queue, problem, Operand::a, storage, all);
}

void fill_run(Queue& queue, const Problem& problem, const View& storage, Run run) {
  draw(queue, problem, generator_of(Operand::a, run.first), storage.slice(run.first, run.count));
  apply_trig_float(queue, problem, Operand::a, storage, run);
}

void fill_vector(Queue& queue, const Problem& problem, Operand operand, const View& storage) {
  const View elements = members_of(storage, operand == Operand::x ? problem.x() : problem.y());
  if (elements.size() < storage.size()) poison(queue, storage);
  draw(queue, problem, generator_of(operand), elements);
  apply_trig_float(queue, problem, operand, storage, {0, storage.size()});
  // rotmg's scales are squares, so its data is not negative.
  if (problem.routine->level1 == Level1::rotmg) Map{"v = abs(v)"}(queue, {{"v", storage}});
}

View device_numbers(Queue& queue, Type type, const std::vector<Number>& values) {
  std::vector<double> parts;
  for (const Number value : values) {
    parts.push_back(value.real());
    if (is_complex(type)) parts.push_back(value.imag());
  }
  const Memory memory = real_type(type) == Type::f64
                            ? Array<double>::from(queue, parts).memory()
                            : Array<float>::from(queue, {parts.begin(), parts.end()}).memory();
  return {memory, type, 0, {values.size()}, {1}};
}

}  // namespace headrace::cli
