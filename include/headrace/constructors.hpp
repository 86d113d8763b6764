#pragma once

// Arrays of a given pattern, as in the Array API. docs/constructors.md has the details.
//
// All but `empty` have two forms. One returns a new array: `row_major` is C's order, and
// `column_major` is Fortran's. The other sets the elements of `out`, which may have any strides.

#include <cstdint>
#include <vector>

#include "headrace/constant.hpp"
#include "headrace/export.hpp"
#include "headrace/matrix.hpp"
#include "headrace/queue.hpp"
#include "headrace/view.hpp"

namespace headrace {

/// The elements are not initialised.
HEADRACE_API View empty(Queue& queue, Type type, const Extents& shape, Layout order = row_major);

HEADRACE_API View zeros(Queue& queue, Type type, const Extents& shape, Layout order = row_major);
HEADRACE_API void zeros(Queue& queue, const View& out);

HEADRACE_API View ones(Queue& queue, Type type, const Extents& shape, Layout order = row_major);
HEADRACE_API void ones(Queue& queue, const View& out);

/// A real is rounded to the type. A value that the type cannot hold is refused.
HEADRACE_API View full(Queue& queue, Type type, const Extents& shape, const Constant& value,
                       Layout order = row_major);
HEADRACE_API void full(Queue& queue, const View& out, const Constant& value);

/// start + i * step, for i below ceil((stop - start) / step). `out` has that many elements, in any
/// shape, and takes them last axis fastest.
HEADRACE_API View arange(Queue& queue, Type type, const Constant& start, const Constant& stop,
                         const Constant& step = 1);
HEADRACE_API void arange(Queue& queue, const View& out, const Constant& start, const Constant& stop,
                         const Constant& step = 1);

/// How many values that arange has.
HEADRACE_API Index arange_size(Type type, const Constant& start, const Constant& stop,
                               const Constant& step = 1);

/// Whether a range has its upper end.
enum class Endpoint : std::uint8_t { included, excluded };

/// Evenly spaced values, with exact ends. An integer type takes their floors.
HEADRACE_API View linspace(Queue& queue, Type type, const Constant& start, const Constant& stop,
                           Index count, Endpoint endpoint = Endpoint::included);
HEADRACE_API void linspace(Queue& queue, const View& out, const Constant& start,
                           const Constant& stop, Endpoint endpoint = Endpoint::included);

// In the next three, diagonal k is where column - row = k. Rows and columns are the last two axes,
// and any before them are a batch.

/// 1 on diagonal k, and 0 elsewhere.
HEADRACE_API View eye(Queue& queue, Type type, Index rows, Index columns, Index k = 0,
                      Layout order = row_major);
HEADRACE_API void eye(Queue& queue, const View& out, Index k = 0);

/// x, with 0 above diagonal k. `out` may be x.
HEADRACE_API View tril(Queue& queue, const View& x, Index k = 0);
HEADRACE_API void tril(Queue& queue, const View& x, const View& out, Index k = 0);

/// x, with 0 below diagonal k. `out` may be x.
HEADRACE_API View triu(Queue& queue, const View& x, Index k = 0);
HEADRACE_API void triu(Queue& queue, const View& x, const View& out, Index k = 0);

/// Of a vector: the square matrix that has it as diagonal k. Of a matrix: a copy of diagonal k.
HEADRACE_API View diag(Queue& queue, const View& x, Index k = 0);
HEADRACE_API void diag(Queue& queue, const View& x, const View& out, Index k = 0);

/// With `ij`, vector n runs along axis n. With `xy`, the first two exchange their axes.
enum class Indexing : std::uint8_t { xy, ij };

/// For each vector, a grid that repeats it along all the other vectors' axes.
HEADRACE_API std::vector<View> meshgrid(Queue& queue, const std::vector<View>& vectors,
                                        Indexing indexing = Indexing::xy);
HEADRACE_API void meshgrid(Queue& queue, const std::vector<View>& vectors,
                           const std::vector<View>& out, Indexing indexing = Indexing::xy);

}  // namespace headrace
