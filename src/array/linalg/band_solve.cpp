// Reduces both kinds of band solve to one problem.

#include "headrace/band_solve.hpp"

#include <algorithm>
#include <numeric>

#include "array/checks.hpp"
#include "array/linalg/matrices.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/operands.hpp"
#include "problems/backend.hpp"
#include "problems/band.hpp"

namespace headrace {

using namespace array;

namespace {

/// An operand with the axes of x. Distances are in elements.
struct BandPart {
  View view;
  Index across = 0;
  Index first_row = 0;  // that the view has an element for
};

struct BandCall {
  std::vector<BandPart> parts;  // in the problem's order, up to b
  Index below;
  Index above;
  int axis;
};

/// x's axes from the slowest: those of b, unless b is broadcast.
Extents axes_by_stride(const View& b) {
  std::vector<Index> axes(static_cast<std::size_t>(b.rank()));
  std::iota(axes.begin(), axes.end(), 0);
  const auto stride = [&](Index axis) { return std::abs(b.strides()[static_cast<int>(axis)]); };
  const auto repeats = [&](Index axis) {
    return stride(axis) == 0 && b.shape()[static_cast<int>(axis)] > 1;
  };
  if (std::ranges::none_of(axes, repeats)) std::ranges::stable_sort(axes, std::greater{}, stride);
  return Extents{axes};
}

/// New memory in which these axes run from the slowest.
View allocate_in_order(Device device, Type type, const Extents& shape, const Extents& axes) {
  Extents stored = shape;
  Extents places = axes;
  for (int k = 0; k < axes.rank(); ++k) {
    stored[k] = shape[static_cast<int>(axes[k])];
    places[static_cast<int>(axes[k])] = k;
  }
  return runtime::allocate(device, type, stored).permute(places);
}

/// The call's parts include x and the status. Axes of the batch are merged where strides allow.
detail::BandSolve band_problem(const BandCall& call, const Extents& axes) {
  using namespace detail;
  const View& x = call.parts[BAND_X].view;
  BandSolve problem{x.type(), {}, {}};
  BandSystems& systems = problem.systems;
  systems.n = x.shape()[call.axis];
  systems.below = std::min(call.below, systems.n - 1);
  systems.above = std::min(call.above, systems.n - 1);
  systems.sides = 1;
  systems.members = x.size() / systems.n;
  const auto stride = [&](std::size_t k, int axis) {
    return call.parts[k].view.strides()[axis] * size_of(call.parts[k].view.type());
  };
  for (std::size_t k = 0; k < BAND_OPERANDS; ++k) {
    const BandPart& part = call.parts[k];
    problem.memories[k] = ops::address_of(part.view);
    const Index step = stride(k, call.axis);
    systems.operands[k] = {
        part.view.byte_offset() - part.first_row * step, step, part.across * size_of(x.type()), {}};
  }
  for (int place = axes.rank() - 1; place >= 0; --place) {
    const auto axis = static_cast<int>(axes[place]);
    if (axis == call.axis || x.shape()[axis] == 1) continue;
    const Index last = systems.rank - 1;
    bool merges = last >= 0;
    for (std::size_t k = 0; k < BAND_OPERANDS && merges; ++k)
      merges = stride(k, axis) == systems.operands[k].strides[last] * systems.extents[last];
    if (merges) {
      systems.extents[last] *= x.shape()[axis];
      continue;
    }
    for (std::size_t k = 0; k < BAND_OPERANDS; ++k)
      systems.operands[k].strides[systems.rank] = stride(k, axis);
    systems.extents[systems.rank++] = x.shape()[axis];
  }
  return problem;
}

BandSolution run_band_call(BandCall call, Type type) {
  const View b = call.parts.back().view;
  const Extents axes = axes_by_stride(b);
  Extents one_row = b.shape();
  one_row[call.axis] = 1;
  call.parts.push_back({allocate_in_order(b.device(), b.type(), b.shape(), axes)});
  call.parts.push_back({allocate_in_order(b.device(), Type::boolean, one_row, axes)});
  if (b.size() > 0) {
    std::vector<runtime::Access> arrays;
    arrays.reserve(call.parts.size());
    for (const BandPart& part : call.parts)
      arrays.push_back({&part.view, arrays.size() >= detail::BAND_X});
    runtime::run(arrays, [&](Queue& queue) { queue.impl().run(band_problem(call, axes)); });
  }
  const Tensor x{std::move(call.parts[detail::BAND_X].view)};
  const Tensor status{std::move(call.parts[detail::BAND_STATUS].view)};
  return {narrowed(x, type), b.size() > 0
                                 ? status.at(0, call.axis)
                                 : full(one_row.without(call.axis), false, {.device = b.device()})};
}

Tensor unless_singular(std::string_view operation, const BandSolution& solution) {
  if (!any(solution.singular).item<bool>()) return solution.x;
  refuse_member(operation, "Singular matrix", solution.singular.shape(),
                argmax(solution.singular).item<Index>());
}

/// x's elements in memory, in the type of the arithmetic.
View elements_for(Type type, const Tensor& x) { return with_compute_type(x, type).look(); }

/// With `rank` axes, of which its only one is `axis`.
Tensor along_axis(const Tensor& vector, int axis, int rank) {
  Extents shape = vector.shape();
  while (shape.rank() < rank) shape = shape.with(shape.rank() <= axis ? 0 : shape.rank(), 1);
  return vector.reshape(shape);
}

/// The three parts of a band, with x's shape. `member_axis` is that of a batch of matrices.
std::vector<BandPart> parts_of_band(const Matrix& a, Type type, const Extents& shape, int axis,
                                    int member_axis) {
  using detail::Structure;
  const detail::MatrixForm& form = a.form();
  const bool by_columns = form.layout == column_major;
  const Tensor stored = with_compute_type(Tensor{a.elements()}, type);
  const int inner = stored.rank() - 1;
  const auto main_diagonal = [&](const Tensor& band) {
    return band.at(by_columns ? form.above : form.below, inner).slice(0, a.rows(), 1, inner - 1);
  };
  const auto spread = [&](const Tensor& diagonals) {
    const View view = diagonals.look();
    Extents strides = shape;
    for (int k = 0; k < shape.rank(); ++k)
      strides[k] = k == axis                          ? view.strides()[inner - 1]
                   : form.batched && k == member_axis ? view.strides()[0]
                                                      : 0;
    return View{view.memory(), view.type(), view.byte_offset(), shape, strides};
  };
  const bool is_hermitian = form.structure == Structure::hermitian && is_complex(type);
  const bool conjugates = form.conjugated && is_complex(type);
  const Tensor conjugate = is_hermitian || conjugates ? conj(stored) : stored;
  const auto off_diagonals = [&](Triangle side) {
    const bool is_mirror = side != form.triangle && (form.structure == Structure::symmetric ||
                                                     form.structure == Structure::hermitian);
    const Tensor& band = conjugates != (is_mirror && is_hermitian) ? conjugate : stored;
    // A step down a stored run is one element. One to the next run goes back an element too.
    const Index within = band.strides()[inner];
    const Index outwards = by_columns == is_mirror ? within : band.strides()[inner - 1] - within;
    return BandPart{spread(main_diagonal(band)), side == upper ? outwards : -outwards};
  };
  Tensor middle = main_diagonal(conjugates ? conjugate : stored);
  if (is_hermitian) middle = astype(real(middle), middle.type());
  if (form.diagonal == unit)
    middle = ones({}, {middle.type(), middle.device()}).broadcast_to(middle.shape());
  return {off_diagonals(lower), {spread(middle)}, off_diagonals(upper)};
}

}  // namespace

BandSolution try_solve_tridiagonal(const Tensor& below, const Tensor& diagonal, const Tensor& above,
                                   const Tensor& b, int axis) {
  constexpr std::string_view operation = "solve_tridiagonal";
  const Type type = floating_type(operation, std::array<Operand, 4>{below, diagonal, above, b});
  const int rank = std::max({below.rank(), diagonal.rank(), above.rank(), b.rank()});
  axis = axis_in(operation, axis, rank);
  std::vector<Tensor> given{below, diagonal, above, b};
  for (Tensor& x : given) {
    if (x.rank() == 1) x = along_axis(x, axis, rank);
    while (x.rank() < rank) x = expand_dims(x, {0});
  }
  const auto length = [&](std::size_t k) { return given[k].shape()[axis]; };
  const Index n = length(3) == 1 ? length(1) : length(3);
  Extents batch = given[0].shape().without(axis);
  for (std::size_t k = 0; k < given.size(); ++k) {
    if (length(k) != n && length(k) != 1 && (k % 2 == 1 || length(k) != n - 1)) {
      detail::reject(operation,
                     "along axis {}, lower, diagonal, upper and b have {}, {}, {} and {} elements, "
                     "but need n - 1 or n, n, n - 1 or n, and n",
                     axis, length(0), length(1), length(2), length(3));
    }
    batch = broadcast_shape(operation, batch, given[k].shape().without(axis));
  }
  BandCall call{{}, 1, 1, axis};
  for (std::size_t k = 0; k < given.size(); ++k) {
    const Index count = length(k) == 1 ? n : length(k);
    call.parts.push_back({elements_for(type, given[k]).broadcast_to(batch.with(axis, count)), 0,
                          k == 0 ? n - count : 0});
  }
  return run_band_call(std::move(call), type);
}

BandSolution try_solve_banded(const Matrix& a, const Tensor& b, std::optional<int> axis) {
  using detail::Structure;
  constexpr std::string_view operation = "solve_banded";
  const detail::MatrixForm& form = a.form();
  if (form.storage != detail::Storage::band)
    detail::reject(operation,
                   "a is not stored as a band: convert it to one, or use linalg's solve");
  if (form.structure == Structure::unstated)
    detail::reject(operation, "a is one triangle: make it symmetric, hermitian or triangular");
  if (a.rows() != a.columns())
    throw LinAlgError{
        fmt::format("{}: a is {} x {}, but must be square", operation, a.rows(), a.columns())};
  if (!axis && !form.batched && b.rank() > 1) {
    detail::reject(operation,
                   "b has shape {}: give an axis of 0 if its columns are the vectors, as in a @ x, "
                   "or of -1 if its rows are",
                   detail::to_string(b.shape()));
  }
  int along = axis_in(operation, axis.value_or(b.rank() > 1 ? 1 : 0), b.rank());
  const Tensor elements{a.elements()};
  const Type type = floating_type(operation, std::array<Operand, 2>{elements, b});
  Extents shape = b.shape();
  if (form.batched && b.rank() == 1) shape = shape.with(along++, 1);
  const int member_axis = along == 0 ? 1 : 0;
  if (form.batched && shape[member_axis] == 1) shape[member_axis] = elements.shape()[0];
  if (shape[along] != a.rows() || (form.batched && shape[member_axis] != elements.shape()[0])) {
    detail::reject(operation, "b has shape {}, but needs {} elements along axis {}{}",
                   detail::to_string(b.shape()), a.rows(), axis.value_or(along),
                   form.batched ? fmt::format(", and a batch of {}", elements.shape()[0]) : "");
  }
  const View sides = elements_for(type, b).broadcast_to(shape);
  BandCall call{{}, form.below, form.above, along};
  if (form.structure == Structure::symmetric || form.structure == Structure::hermitian)
    call.below = call.above = std::max(form.below, form.above);
  call.parts = sides.size() > 0 ? parts_of_band(a, type, shape, along, member_axis)
                                : std::vector<BandPart>(3, {sides});
  call.parts.push_back({sides});
  return run_band_call(std::move(call), type);
}

Tensor solve_tridiagonal(const Tensor& below, const Tensor& diagonal, const Tensor& above,
                         const Tensor& b, int axis) {
  return unless_singular("solve_tridiagonal",
                         try_solve_tridiagonal(below, diagonal, above, b, axis));
}

Tensor solve_banded(const Matrix& a, const Tensor& b, std::optional<int> axis) {
  return unless_singular("solve_banded", try_solve_banded(a, b, axis));
}

}  // namespace headrace
