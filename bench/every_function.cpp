// The C++ side of every_function.py: `bench_functions DEVICE N` reads Python's calls, one to a
// line. For each that C++ has too, it prints the call, its microseconds, and samples of its
// results.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <headrace/headrace.hpp>
#include <iostream>
#include <map>

using namespace headrace;

namespace {

using Results = std::vector<Tensor>;
using Calls = std::map<std::string, std::function<Results()>>;

Results first_two(const auto& parts) {
  const auto& [first, second] = parts;
  return {first, second};
}

void print_samples(const Tensor& result) {
  const Tensor chosen = result.reshape({-1})[Slice{.step = result.size() / 251 + 1}];
  std::printf("\t%lld", static_cast<long long>(result.size()));
  for (const auto z : to_device(chosen, Device::open("cpu")).to_vector<std::complex<double>>())
    std::printf("\t%.17g", z.real() + z.imag());
}

void report(Queue& queue, const std::string& call, const std::function<Results()>& run) {
  Results results;
  const auto seconds_of = [&](int calls) {
    results.clear();
    queue.wait();
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < calls; ++k) {
      results = run();
      evaluate();
    }
    queue.wait();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / calls;
  };
  double best = seconds_of(1);
  std::printf("%s", call.c_str());
  for (const Tensor& result : results) print_samples(result);
  double left = 0.05;
  for (int batch = 0; batch < 4 && left > 0; ++batch) {
    const auto calls = static_cast<int>(std::ceil(1e-3 / best));
    const double seconds = seconds_of(calls);
    best = std::min(best, seconds);
    left -= seconds * calls;
  }
  std::printf("\t%g\n", best * 1e6);
}

/// The element-wise functions of these operands, which Python writes as `arguments`.
void add_elementwise(Calls& calls, const std::string& arguments,
                     const std::vector<Operand>& operands) {
  for (int number = 0; number < static_cast<int>(Elementwise::where); ++number) {
    const auto function = static_cast<Elementwise>(number);
    const std::string call = std::string{name_of(function)} + arguments;
    calls[call] =
        calls["special." + call] = [=] { return Results{elementwise(function, operands)}; };
  }
}

// NOLINTNEXTLINE(readability-function-size): a table
void time_calls(Queue& q, Index n) {
  const Index half = n / 2;
  const auto side = static_cast<Index>(std::sqrt(n));
  const Index width = n % 512 == 0 ? 512 : 8;
  const Index edge = n % 65536 == 0 ? 256 : 10;
  const Creation f32{Type::f32};
  Generator rng{1};
  const auto made = [&](Type type, const Extents& shape, const std::function<void(View)>& fill) {
    View out = runtime::allocate(q.device(), type, shape);
    fill(out);
    return Tensor{std::move(out)};
  };
  const auto reals = [&](const Uniform& range) {
    return made(Type::f32, {n}, [&](const View& out) { rng.uniform(q, out, range); });
  };
  const auto normals = [&](Type type, Index count) {
    return made(type, {count}, [&](const View& out) { rng.normal(q, out); });
  };
  const auto bools = [&](double share) {
    return made(Type::boolean, {n}, [&](const View& out) { rng.bernoulli(q, out, share); });
  };
  const auto integers = [&](Type type, Index count, Index low, Index high) {
    return made(type, {count}, [&](const View& out) { rng.integers(q, out, {low, high}); });
  };
  // NOLINTBEGIN(readability-isolate-declaration)
  const Tensor x = reals({0.1, 0.9}), y = reals({0.1, 0.9}), b = bools(0.5), c = bools(0.5),
               i = integers(Type::i32, n, 1, 1000), j = integers(Type::i32, n, 1, 16),
               z = normals(Type::c32, half), k = integers(Type::i64, half, 0, n),
               keys = integers(Type::i64, half, 0, n / 32),
               ids = integers(Type::i64, n / width, 0, half / width), u = x + 1,
               gaps = where(j == 1, NAN, x), t = astype(b, Type::f32) * 2 - 1, no = x < 0,
               yes = x > 0, halves = astype(x, Type::f16), octets = astype(x * 256, Type::u8),
               m = x.slice(0, side * side).reshape({side, side}), v = y.slice(0, side),
               ascending = sort(y.slice(0, n / 64)), order = argsort(m), f = x.reshape({4, -1}),
               thin = y.slice(0, side * 8).reshape({side, 8}),
               triples = x.slice(0, n / 3 * 3).reshape({-1, 3}),
               table = y.slice(0, half / width * width).reshape({-1, width}),
               rows = x.reshape({-1, width}), images = x.reshape({1, -1, edge, edge}),
               pooled = y.slice(0, n / 4).reshape({1, -1, edge / 2, edge / 2}),
               filters = y.slice(0, n / edge / edge * 4).reshape({-1, 1, 2, 2}),
               dominant = m / side + eye(side, side, 0, f32),
               small = y.slice(0, 64 * std::max<Index>(15, n >> 16)).reshape({-1, 8, 8}),
               p = (small + small.transposed()) / 8 + eye(8, 8, 0, f32) * 2,
               bands = y.slice(0, 5 * std::max<Index>(200, n >> 10)).reshape({-1, 5}) +
                       eye(1, 5, 2, f32) * 4,
               w = copy(x), square_w = w.slice(0, side * side).reshape({side, side}),
               rows_w = w.reshape({-1, width}), low_w = w.slice(0, half),
               high_w = w.slice(half, half);
  // NOLINTEND(readability-isolate-declaration)
  const Index length = bands.shape()[0];
  const Index channels = images.shape()[1];
  const Map affine{"r = x * y + 1;"};
  const Reduce products{"r = sum(x * y);"};
  const Scan running{"r = sum(x);"};
  const std::array<std::pair<Index, Index>, 2> border{{{1, 1}, {1, 1}}};
  const auto part = [&](Index place) { return w.slice(place, 1).view(); };

  Calls calls;
  for (const auto& [name, operand] :
       {std::pair{"(x)", &x}, {"(u)", &u}, {"(z)", &z}, {"(i)", &i}, {"(b)", &b}})
    add_elementwise(calls, name, {*operand});
  add_elementwise(calls, "(x, y)", {x, y});
  add_elementwise(calls, "(i, j)", {i, j});
  add_elementwise(calls, "(b, c)", {b, c});

// A call that gives tensors; one that writes w; and an immediate one that sets a new array, `out`.
#define GIVES(call, ...) calls[call] = [&] { return Results{__VA_ARGS__}; }
#define WRITES(call, ...) GIVES(call "; w", ((__VA_ARGS__), w))
#define SETS(call, type, shape, ...) \
  GIVES(call, made(Type::type, shape, [&](const View& out) { __VA_ARGS__; }))
#define OF(function, x) GIVES(#function "(" #x ")", function(x))
#define OF_TWO(function, x, y) GIVES(#function "(" #x ", " #y ")", function(x, y))
#define LINALG(function, x) GIVES("linalg." #function "(" #x ")", linalg::function(x))
  // clang-format off
  GIVES("where(b, x, y)", where(b, x, y));
  GIVES("clip(x, 0.3, 0.6)", clip(x, 0.3, 0.6));
  GIVES("astype(x, float16)", astype(x, Type::f16));
  OF(copy, x); OF(sum, x); OF(min, x); OF(max, x); OF(argmin, x); OF(argmax, x); OF(mean, x);
  OF(count_nonzero, x); OF(var, x); OF(prod, t); OF(any, no); OF(all, yes); OF(diff, x);
  OF(cumulative_sum, t); OF(cumulative_prod, t);
  GIVES("std(x)", stddev(x));
  GIVES("sum(m, 0)", sum(m, {.axis = 0}));
  GIVES("sum(m, 1)", sum(m, {.axis = 1}));
  GIVES("argmax(m, 1)", argmax(m, {.axis = 1}));

  OF(nansum, gaps); OF(nanmean, gaps); OF(nanvar, gaps); OF(nanstd, gaps); OF(nanprod, t);
  OF(nanmin, gaps); OF(nanmax, gaps); OF(nanargmin, gaps); OF(nanargmax, gaps); OF(nan_to_num, gaps);
  OF(sinc, x); OF(cov, f); OF(corrcoef, f); OF(trapezoid, x);
  GIVES("nanmedian(m, 1)", nanmedian(m, {.axis = 1}));
  GIVES("nanquantile(gaps[: 2**24], 0.25)", nanquantile(gaps[Slice{.stop = 1 << 24}], 0.25));
  GIVES("average(x, weights=y)", average(x, y).mean);
  GIVES("gradient(x)", gradient(x, 0));
  GIVES("interp(x, ascending, ascending)", interp(x, ascending, ascending));
  GIVES("kron(m[: side // 2], f[:1, :2])", kron(m.slice(0, side / 2), f.slice(0, 1).slice(0, 2, 1, 1)));
  GIVES("x.view(int32).copy()", copy(bits_as(x, Type::i32)));
  GIVES("add.reduceat(x, arange(0, n, 8))", reduceat(Elementwise::add, x, arange(0, n, 8)));

  GIVES("zeros(n, dtype=float32)", zeros({n}, f32));
  GIVES("ones(n, dtype=float32)", ones({n}, f32));
  GIVES("empty(n, dtype=float32)", empty({n}, f32));
  GIVES("full((n,), 2.5, dtype=float32)", full({n}, 2.5, f32));
  OF(zeros_like, x); OF(ones_like, x); OF(empty_like, x); OF_TWO(full_like, x, 2.5);
  GIVES("arange(n, dtype=int32)", arange(0, n, 1, {Type::i32}));
  GIVES("linspace(0, 1, n, dtype=float32)", linspace(0, 1, n, f32));
  GIVES("eye(side, dtype=float32)", eye(side, side, 0, f32));
  OF(tril, m); OF(triu, m);
  GIVES("diag(v)", made(Type::f32, {side, side}, [&](const View& out) { diag(q, v.look(), out); }));
  GIVES("meshgrid(v, v)", meshgrid(Results{v, v}));

  GIVES("reshape(x, (4, -1))", reshape(x, {4, -1}));
  GIVES("x[1:-1]", x[Slice{1, -1}]);
  GIVES("permute_dims(m, (1, 0))", permute_dims(m, {1, 0}));
  OF(matrix_transpose, m); OF(squeeze, m); OF(diagonal, m); OF(unstack, f);
  GIVES("moveaxis(m, 0, 1)", moveaxis(m, {0}, {1}));
  GIVES("expand_dims(x, 0)", expand_dims(x, {0}));
  GIVES("broadcast_to(v, (side, side))", broadcast_to(v, {side, side}));
  GIVES("broadcast_arrays(m, v)", broadcast_arrays(Results{m, v}));
  GIVES("meshgrid(v, v, sparse=True, copy=False)", sparse_meshgrid(Results{v, v}));
  GIVES("flip(x).copy()", copy(flip(x)));
  GIVES("concat((x, y))", concat({x, y}));
  GIVES("stack((x, y))", stack({x, y}));
  GIVES("pad(m, 1)", pad(m, border));
  GIVES("pad(m, 1, \"reflect\")", pad(m, border, Padding::reflect));
  OF_TWO(repeat, x, 2);
  GIVES("roll(x, 3)", roll(x, {3}));
  GIVES("tile(x, (2,))", tile(x, {2}));

  OF_TWO(take, x, k); OF_TWO(compress, b, x); OF_TWO(extract, b, x);
  OF(nonzero, b); OF(flatnonzero, b); OF(bincount, i);
  GIVES("take(table, ids, 0)", take(table, ids, 0));
  GIVES("take_along_axis(m, order, 1)", take_along_axis(m, order, 1));
  GIVES("x[b]", x[b]);
  GIVES("choose(j & 1, (x, y))", choose(j & 1, Results{x, y}));
  WRITES("w += x", elementwise_in_place(Elementwise::add, w, x));
  WRITES("w.fill(2)", w.assign(2));
  WRITES("w[b] = 2", w.assign({b}, 2));
  WRITES("put(w, k, 2)", put(w, k, 2));
  WRITES("put_along_axis(square_w, order, m, 1)", put_along_axis(square_w, order, m, 1));
  WRITES("add.at(w, keys, t[:half])", elementwise_at(Elementwise::add, w, {keys}, t.slice(0, half)));
  WRITES("add.at(rows_w, ids, rows)", elementwise_at(Elementwise::add, rows_w, {ids}, rows));
  GIVES("histogram(x, 64, (0, 1))[0]", histogram(x, 64, {.range = {{0, 1}}}).counts);

  OF(sort, x); OF(sort, m); OF(argsort, x); OF(argsort, halves); OF(argsort, octets);
  OF_TWO(searchsorted, ascending, x); OF_TWO(digitize, x, ascending);
  OF_TWO(union1d, i, j); OF_TWO(intersect1d, i, j); OF_TWO(setdiff1d, i, j);
  GIVES("lexsort((i, j))", lexsort(Results{i, j}));
  GIVES("sort(m), argsort(m)", first_two(sort_with_indices(m)));
  GIVES("top_k(m, 10)", first_two(top_k(m, 10)));
  GIVES("partition(x, half)", partition(x, {half}));
  GIVES("argpartition(x, half)", argpartition(x, {half}));
  GIVES("median(x[1:])", median(x[Slice{1}]));
  GIVES("quantile(m, 0.25, 1)", quantile(m, 0.25, {.axis = 1}));
  GIVES("unique(i)", unique(i).values);
  GIVES("isin(i, j[:16])", isin(i, j.slice(0, 16)));

  OF_TWO(vecdot, m, m); OF_TWO(matmul, m, v); OF_TWO(matmul, m, thin);
  GIVES("tensordot(m, thin, 1)", tensordot(m, thin, {1}, {0}));
  GIVES("einsum(\"ij,ij->j\", m, m)", einsum("ij,ij->j", {m, m}));
  GIVES("linalg.outer(v, v)", linalg::outer(v, v));
  GIVES("linalg.cross(triples, triples[:1] + 1)", linalg::cross(triples, triples.slice(0, 1) + 1));
  GIVES("linalg.matrix_norm(m, ord=1)", matrix_norm(m, linalg::MatrixNorm::largest_column_sum));
  GIVES("linalg.multi_dot((v, m, thin))", linalg::multi_dot(Results{v, m, thin}));
  LINALG(trace, m); LINALG(vector_norm, t); LINALG(cholesky, p); LINALG(cond, p); LINALG(det, p);
  LINALG(eigvals, p); LINALG(eigvalsh, p); LINALG(inv, p); LINALG(matrix_rank, p); LINALG(pinv, p);
  LINALG(svdvals, p);
  GIVES("linalg.slogdet(p)", first_two(linalg::slogdet(p)));
  GIVES("linalg.qr(p)", first_two(linalg::qr(p)));
  GIVES("linalg.qr(p, \"r\")", linalg::qr_r(p));
  GIVES("linalg.eig(p)[0]", linalg::eig(p).eigenvalues);
  GIVES("linalg.eigh(p)", first_two(linalg::eigh(p)));
  GIVES("linalg.svd(p)[1]", linalg::svd(p).s);
  GIVES("linalg.matrix_power(p, 3)", linalg::matrix_power(p, 3));
  GIVES("linalg.solve(p, p + 1)", linalg::solve(p, p + 1));
  GIVES("linalg.lstsq(thin, m[:, :2])[0]", linalg::lstsq(thin, m.slice(0, 2, 1, 1)).x);
  GIVES("solve_tridiagonal(f[0], f[1] + 2, f[2], f[3])", solve_tridiagonal(f[0], f[1] + 2, f[2], f[3]));
  GIVES("try_solve_tridiagonal(f[0], f[1] + 2, f[2], f[3])[0]", try_solve_tridiagonal(f[0], f[1] + 2, f[2], f[3]).x);
  GIVES("solve_banded(general_band(bands, length, length, 2, 2), x[:length])",
        solve_banded(band(bands.look(), length, length, 2, 2), x.slice(0, length)));
  GIVES("try_solve_banded(symmetric(band(bands[:, :3], length, 2)), x[:length])[0]",
        try_solve_banded(symmetric(band(bands.slice(0, 3, 1, 1).look(), length, 2, upper)), x.slice(0, length)).x);

  WRITES("axpy(2, x, w)", axpy(q, 2, x.look(), w.view()));
  WRITES("scal(-1, w)", scal(q, -1, w.view()));
  WRITES("copy(y, w)", copy(q, y.look(), w.view()));
  WRITES("convert(i, w)", convert(q, i.look(), w.view()));
  WRITES("swap(w[:half], w[half:])", swap(q, low_w.view(), high_w.view()));
  WRITES("rot(w[:half], w[half:], 0.6, 0.8)", rot(q, low_w.view(), high_w.view(), 0.6, 0.8));
  WRITES("rotm(w[:half], w[half:], (-1, 0.6, -0.8, 0.8, 0.6))", rotm(q, low_w.view(), high_w.view(), std::array{-1.0, 0.6, -0.8, 0.8, 0.6}));
  WRITES("rotg(w[0:1], w[1:2], w[2:3], w[3:4])", rotg(q, part(0), part(1), part(2), part(3)));
  WRITES("rotmg(w[0:1], w[1:2], w[2:3], 0.5, w[3:8])", rotmg(q, part(0), part(1), part(2), 0.5, w.slice(3, 5).view()));
  WRITES("rank_update(dense(square_w), v, v)", rank_update(q, 1, v.look(), v.look(), full(square_w.view())));
  SETS("dot(t, x)", f32, {}, dot(q, t.look(), x.look(), out));
  SETS("dotc(t, x)", f32, {}, dotc(q, t.look(), x.look(), out));
  SETS("dsdot(t, x)", f64, {}, dsdot(q, t.look(), x.look(), out));
  SETS("sdsdot(0, t, x)", f32, {}, sdsdot(q, 0, t.look(), x.look(), out));
  SETS("nrm2(t)", f32, {}, nrm2(q, t.look(), out));
  SETS("asum(x)", f32, {}, asum(q, x.look(), out));
  SETS("iamax(x)", i64, {}, iamax(q, x.look(), out));
  SETS("iamin(x)", i64, {}, iamin(q, x.look(), out));
  SETS("matvec(dense(m), v)", f32, {side}, matvec(q, 1, full(m.look()), v.look(), 0, out));
  SETS("solve(triangular(dense(dominant, lower=True)), v)", f32, {side},
       copy(q, v.look(), out), solve(q, triangular(full(dominant.look(), lower)), out));
  SETS("Map(\"r = x * y + 1;\")(x=x, y=y)", f32, {n}, affine(q, {{"x", x.look()}, {"y", y.look()}, {"r", out}}));
  SETS("Reduce(\"r = sum(x * y);\")(x=x, y=y)", f32, {}, products(q, {{"x", x.look()}, {"y", y.look()}, {"r", out}}));
  SETS("Scan(\"r = sum(x);\")(x=t)", f32, {n}, running(q, {{"x", t.look()}, {"r", out}}, 0));

  const ConvolutionOptions depthwise{.stride = 2, .groups = channels};
#define DEPTHWISE ", stride=2, groups=len(filters))"
  GIVES("max_pool(images, 2)", max_pool(images, {}));
  GIVES("average_pool(images, 2)", average_pool(images, {}));
  GIVES("max_pool_with_indices(images, 2)", first_two(max_pool_with_indices(images, {})));
  GIVES("max_pool_gradient(pooled, images, 2)", max_pool_gradient(pooled, images, {}));
  GIVES("average_pool_gradient(pooled, images.shape, 2)", average_pool_gradient(pooled, images.shape(), {}));
  SETS("global_max_pool(images)", f32, (Extents{1, channels}), global_max_pool(q, images.look(), out));
  SETS("global_average_pool(images)", f32, (Extents{1, channels}), global_average_pool(q, images.look(), out));
  GIVES("convolve(images, filters" DEPTHWISE, convolve(images, filters, {}, depthwise));
  GIVES("convolve_transposed(pooled, filters" DEPTHWISE, convolve_transposed(pooled, filters, {}, depthwise));
  GIVES("convolve_input_gradient(pooled, filters, images.shape" DEPTHWISE, convolve_input_gradient(pooled, filters, images.shape(), depthwise));
  GIVES("convolve_weight_gradient(pooled, images, filters.shape" DEPTHWISE, convolve_weight_gradient(pooled, images, filters.shape(), depthwise));
  GIVES("convolve_gradients(pooled, images, filters" DEPTHWISE, first_two(convolve_gradients(pooled, images, filters, depthwise)));

  GIVES("rng.random(n, float32)", reals({}));
  GIVES("rng.standard_normal(n, float32)", normals(Type::f32, n));
  GIVES("rng.integers(0, 1000, half)", integers(Type::i64, half, 0, 1000));
  GIVES("rng.bernoulli(n, probability=0.9)", bools(0.9));
  SETS("rng.raw(n)", u32, {n}, rng.raw(q, out));
  WRITES("rng.positive_definite(symmetric(dense(square_w, lower=True)))", rng.positive_definite(q, symmetric(full(square_w.view(), lower))));
  WRITES("rng.well_conditioned(symmetric(dense(square_w, lower=True)))", rng.well_conditioned(q, symmetric(full(square_w.view(), lower))));
  // clang-format on

  for (std::string call; std::getline(std::cin, call);) {
    if (!calls.contains(call)) continue;
    rng = Generator{2};
    if (call.ends_with("; w")) w.assign(x);
    evaluate();
    report(q, call, calls[call]);
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw std::invalid_argument{"usage: bench_functions DEVICE N < CALLS"};
  Queue queue{Device::open(words[1])};
  const runtime::Scope scope{queue};
  time_calls(queue, std::stoll(words[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
