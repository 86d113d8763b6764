#include "blas/operands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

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
  full(queue, storage, Complex{NAN, is_complex(storage.type()) ? NAN : 0});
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

/// An operand's storage with a first axis for its members, even if it is not a batch.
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

/// The problem's storage, with no structure or transpose yet.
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

/// A triangle is filled as a triangular matrix, whatever the routine. That leaves an imaginary part
/// on a Hermitian diagonal, for the routine to ignore.
Matrix referenced_part(const Problem& problem, const MatrixData& data, const View& storage) {
  const View members = members_of(storage, data.layout);
  if (!data.poisoned && data.layout.storage == Storage::full) return full(members);
  Matrix stored = stored_matrix(problem, members);
  if (problem.routine->is_general()) return stored;
  return triangular(stored, data.unit_diagonal ? unit : non_unit);
}

/// A table on the device, with the address of each member.
Memory pointer_table(Queue& queue, const View& storage, Index members, Index stride) {
  static_assert(sizeof(void*) == size_of(Type::f64));
  const Index element = size_of(storage.type());
  auto* const first = static_cast<std::byte*>(storage.memory().handle) + storage.byte_offset();
  std::vector<std::byte*> pointers(members);
  for (Index k = 0; k < members; ++k) pointers[k] = first + k * stride * element;
  const View table = queue.allocate(Type::f64, {members});
  queue.upload(std::as_bytes(std::span{pointers}), table);
  Memory memory = table.memory();
  memory.bytes = stride * element;
  memory.indirect = true;
  return memory;
}

Extents without_first(const Extents& all) { return Extents{std::span{all.begin() + 1, all.end()}}; }

/// `members` as the problem's batching gives them to a routine.
View as_given(Queue& queue, const Problem& problem, const View& storage, const View& members) {
  if (problem.batching == Batching::strided) return members;
  if (problem.batching == Batching::none) {
    return {members.memory(), members.type(), members.byte_offset(), without_first(members.shape()),
            without_first(members.strides())};
  }
  Extents strides = members.strides();
  const Index stride = std::exchange(strides[0], 0);
  return {pointer_table(queue, storage, problem.batch_count, stride), members.type(),
          members.byte_offset() - storage.byte_offset(), members.shape(), strides};
}

Matrix matrix_of(const Problem& problem, const View& elements) {
  Matrix matrix = stored_matrix(problem, elements);
  if (problem.routine->structure == Structure::symmetric) return symmetric(matrix);
  if (problem.routine->is_hermitian()) return hermitian(matrix);
  if (problem.routine->is_triangular()) matrix = triangular(matrix, problem.diagonal);
  if (problem.transpose == Transpose::none) return matrix;
  return problem.transpose == Transpose::adjoint ? adjoint(matrix) : transposed(matrix);
}

}  // namespace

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

View device_numbers(Queue& queue, Type type, const std::vector<Complex>& values) {
  std::vector<double> parts;
  for (const Complex value : values) {
    parts.push_back(value.real());
    if (is_complex(type)) parts.push_back(value.imag());
  }
  const Memory memory = real_type(type) == Type::f64
                            ? Array<double>::from(queue, parts).memory()
                            : Array<float>::from(queue, {parts.begin(), parts.end()}).memory();
  return {memory, type, 0, {values.size()}, {1}};
}

DeviceOperand vector_operand(Queue& queue, const Problem& problem, Operand operand) {
  const VectorLayout layout = operand == Operand::x ? problem.x() : problem.y();
  const View storage = queue.allocate(problem.type, {problem.offset + layout.size()})
                           .slice(problem.offset, layout.size());
  fill_vector(queue, problem, operand, storage);
  return {storage, as_given(queue, problem, storage, members_of(storage, layout)), layout.increment,
          layout.stride};
}

View Level1Operands::number(Index k, bool real_part) const {
  const Type type = real_part ? real_type(problem.type) : problem.type;
  const Index element = size_of(problem.type);
  return {x.storage.memory(),
          type,
          x.storage.byte_offset() + k * element,
          {problem.batch_count},
          {x.stride * element / size_of(type)}};
}

bool MatrixStore::suits(const Problem& problem, const MatrixData& wanted) const {
  // An update takes a changed matrix, because it refills the part that it checks.
  if (!held_ || (updated_ && !problem.routine->is_update())) return false;
  if (problem.offset != offset_) return false;
  if (!wanted.is_plain()) return wanted == *held_;
  if (held_->poisoned || held_->type != wanted.type) return false;
  return held_->is_plain() ? held_->layout.size() >= wanted.layout.size()
                           : held_->layout == wanted.layout;
}

Level2Operands MatrixStore::provide(const Problem& problem, Index calls, bool poisoned) {
  const MatrixData wanted = matrix_data(problem, calls, poisoned);
  const Index size = wanted.layout.size();
  if (!buffer_ || buffer_->type() != problem.type || buffer_->size() < problem.offset + size) {
    held_.reset();
    buffer_.reset();  // first, so that the two need not fit together
    buffer_ = queue_.allocate(problem.type, {problem.offset + size});
  }
  const View storage = buffer_->slice(problem.offset, size);
  if (!held_ || !suits(problem, wanted)) {
    fill_matrix(queue_, problem, wanted, storage);
    copied_ = 0;
    held_ = wanted;
    offset_ = problem.offset;
    updated_ = false;
  }
  // A whole check of an update needs the room for a copy of its own.
  if (wanted.poisoned && problem.routine->is_update()) host_room_.reset();
  updated_ = updated_ || problem.routine->is_update();
  const MatrixLayout a = problem.a();
  const View elements = as_given(queue_, problem, storage, members_of(storage, a));
  return {problem,
          *held_,
          {storage, elements, a.lda, a.stride},
          vector_operand(queue_, problem, Operand::x),
          vector_operand(queue_, problem, Operand::y),
          matrix_of(problem, elements)};
}

HostElements MatrixStore::on_host(const View& storage) {
  if (queue_.device().info().backend == Backend::cpu) return elements_of(storage);
  const Index bytes = storage.size() * size_of(storage.type());
  if (!host_room_ || host_room_->bytes < bytes) {
    copied_ = 0;
    host_room_.reset();
    host_room_ = host_room(bytes);
  }
  if (copied_ >= storage.size()) {
    return elements_of({*host_room_, storage.type(), 0, {storage.size()}, {1}});
  }
  copied_ = storage.size();
  return download(queue_, storage, host_room_);
}

}  // namespace headrace::cli
