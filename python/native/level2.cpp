#include "call.hpp"
#include "import.hpp"

namespace headrace::python {
namespace {

using Columns = std::pair<Index, Index>;  // the first, and how many

Triangle triangle_of(bool is_lower) { return is_lower ? lower : upper; }
Layout layout_of(bool by_rows) { return by_rows ? row_major : column_major; }
ColumnRange range_of(Columns columns) { return {columns.first, columns.second}; }

std::vector<Columns> pairs_of(const std::vector<ColumnRange>& ranges) {
  std::vector<Columns> pairs(ranges.size());
  std::ranges::transform(ranges, pairs.begin(),
                         [](ColumnRange r) { return Columns{r.first, r.count}; });
  return pairs;
}

/// `members` is the size of a batch of matrices.
template <class Stored>
View product(const Stored& a, AnyArray input, nb::handle alpha, std::optional<Index> members) {
  const View x = input.view();
  if (!members && x.rank() == 2) members = x.shape()[0];
  const bool is_wide = x.type() == compute_type(a.elements().type());
  View y = runtime::allocate(a.elements().device(), is_wide ? x.type() : a.elements().type(),
                             members ? Extents{*members, a.rows()} : Extents{a.rows()});
  HEADRACE_RUN(matvec, to_scalar(alpha), a, x, Scalar{0}, written(y));
  return y;
}

template <class Stored>
nb::class_<Stored> bind_stored(nb::module_& module, const char* name) {
  nb::class_<Stored> type{module, name};
  type.def_prop_ro("rows", &Stored::rows)
      .def_prop_ro("columns", &Stored::columns)
      .def_prop_ro("elements", [](const Stored& a) { return a.elements(); })
      .def("symmetric", [](const Stored& a) { return symmetric(a); })
      .def("hermitian", [](const Stored& a) { return hermitian(a); })
      .def("triangular",
           [](const Stored& a, bool is_unit) { return triangular(a, is_unit ? unit : non_unit); })
      .def("transposed", [](const Stored& a) { return transposed(a); })
      .def("conjugated", [](const Stored& a) { return conjugated(a); })
      .def("product", product<Stored>, "x"_a, "alpha"_a, "members"_a.none())
      .def(
          "matvec", [](const Stored& a, nb::handle alpha, AnyArray x, nb::handle beta, AnyArray y) {
            HEADRACE_RUN(matvec, to_scalar(alpha), a, x.view(), to_scalar(beta), written(y.view()));
          });
  return type;
}

void update(const Matrix& a, nb::handle alpha, AnyArray x, std::optional<AnyArray> y,
            bool conjugates) {
  if (!y) return HEADRACE_RUN(rank_update, to_scalar(alpha), x.view(), written(a));
  run(
      [&](Queue& queue, const Matrix& matrix, const Scalar& factor, const View& left,
          const View& right) {
        conjugates ? rank_update(queue, factor, left, conjugated(right), matrix)
                   : rank_update(queue, factor, left, right, matrix);
      },
      written(a), to_scalar(alpha), x.view(), y->view());
}

}  // namespace

void bind_level2(nb::module_& module) {
  bind_stored<Shard>(module, "Shard");
  bind_stored<Matrix>(module, "Matrix")
      .def("multiply_in_place",
           [](const Matrix& a, AnyArray x) { HEADRACE_RUN(matvec, a, written(x.view())); })
      .def("solve", [](const Matrix& a, AnyArray x) { run(solve, a, written(x.view())); })
      .def("rank_update", update, "alpha"_a, "x"_a, "y"_a.none(), "conjugates"_a)
      .def("convert", [](const Matrix& source,
                         const Matrix& target) { HEADRACE_RUN(convert, source, written(target)); })
      .def("columns_of",
           [](const Matrix& a, Columns columns) { return columns_of(a, range_of(columns)); });

  module.def(
      "dense",
      [](AnyArray elements, std::optional<bool> is_lower) {
        return is_lower ? full(elements.view(), triangle_of(*is_lower)) : full(elements.view());
      },
      "elements"_a, "lower"_a.none());
  module.def("packed", [](AnyArray elements, Index n, bool is_lower, bool by_rows) {
    return packed(elements.view(), n, triangle_of(is_lower), layout_of(by_rows));
  });
  module.def("band", [](AnyArray elements, Index n, Index k, bool is_lower, bool by_rows) {
    return band(elements.view(), n, k, triangle_of(is_lower), layout_of(by_rows));
  });
  module.def("general_band", [](AnyArray elements, Index rows, Index columns, Index below,
                                Index above, bool by_rows) {
    return band(elements.view(), rows, columns, below, above, layout_of(by_rows));
  });
  module.def("packed_shard", [](AnyArray elements, Index n, bool is_lower, Columns columns) {
    return packed_shard(elements.view(), n, triangle_of(is_lower), range_of(columns));
  });
  module.def("band_shard", [](AnyArray elements, Index n, Index k, bool is_lower, Columns columns) {
    return band_shard(elements.view(), n, k, triangle_of(is_lower), range_of(columns));
  });
  module.def("general_band_shard", [](AnyArray elements, Index rows, Index columns, Index below,
                                      Index above, Columns range) {
    return band_shard(elements.view(), rows, columns, below, above, range_of(range));
  });
  module.def("packed_size", [](Index n, bool is_lower, Columns columns) {
    return packed_size(n, triangle_of(is_lower), range_of(columns));
  });
  module.def("split_packed", [](Index n, bool is_lower, Index parts) {
    return pairs_of(split_packed(n, triangle_of(is_lower), parts));
  });
  module.def("split_band",
             [](Index columns, Index parts) { return pairs_of(split_band(columns, parts)); });
}

}  // namespace headrace::python
