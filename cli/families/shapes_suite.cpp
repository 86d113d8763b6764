// The shapes suite: seeded calls of every family, with types, sizes and layouts that nobody chose.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "blas/family.hpp"
#include "common/failure.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "families/arrays.hpp"

namespace headrace::cli {
namespace {

/// A case of any family, with fields that all the suite's rows share.
class DrawnCase final : public Case {
 public:
  DrawnCase(std::shared_ptr<Case> drawn, Type type, std::uint32_t seed)
      : drawn_{std::move(drawn)}, type_{type}, seed_{seed} {}

  Index bytes() const override { return drawn_->bytes(); }
  Traffic traffic() const override { return drawn_->traffic(); }
  std::vector<Allocation> allocations() const override { return drawn_->allocations(); }
  Workload prepare(Context& context) const override { return drawn_->prepare(context); }

  std::string obstacle(Device device) const override {
    if (device.supports(type_)) return "";
    return fmt::format("{} does not support {}", device.info().id, name_of(type_));
  }

  Json problem_fields(Device device) const override {
    return {{"function", drawn_->problem_fields(device)["function"]},
            {"type", name_of(type_)},
            {"device", device.info().id},
            {"seed", seed_}};
  }

  std::vector<Column> problem_columns() const override {
    return {{"line", -8, line}, {"work", -88, name}};
  }

 private:
  std::shared_ptr<Case> drawn_;
  Type type_;
  std::uint32_t seed_;
};

/// Draws one row. It uses only what the C++ standard fixes, so a seed means the same everywhere.
/// No two draws are arguments of one call, whose order is not fixed.
class Drawer {
 public:
  Drawer(std::uint32_t seed, std::uint32_t row, Index bytes) : bytes_{bytes} {
    std::seed_seq sequence{seed, row};
    engine_.seed(sequence);
    offset_ = below(4) == 0 ? 1 + below(7) : 0;
  }

  Type type = Type::f32;

  std::shared_ptr<Case> map() {
    const NamedArray a = any_array("a", {f32, f32, f64, f16, bf16, i32, u8, c32});
    NamedArray b = renamed(a, "b");
    for (Index& extent : b.shape) extent = below(2) == 0 ? 1 : extent;
    if (below(4) == 0) shuffle(b.order);
    const char* const text =
        one_of({"y=a+b", "y=a*b+a", is_integer(type) ? "y=a^b" : "y=exp(a)*b"});
    return of_arrays("map", text, {.inputs = {a.text(), b.text()}}, renamed(a, "y"));
  }

  std::shared_ptr<Case> permute() {
    const NamedArray x = any_array("x", {f32, f32, f64, bf16, i32, u8, c32});
    NamedArray y = renamed(x, "y");
    while (y.order == x.order) shuffle(y.order);
    return of_arrays("map", "y=x", {.inputs = {x.text()}}, y);
  }

  std::shared_ptr<Case> fold() {
    const NamedArray x = any_array("x", {f32, f32, f64, bf16, i32, u8});
    const std::string fold =
        one_of({"sum", "sum", "max", "argmax", is_integer(type) ? "min" : "var"});
    Shape axes = x.order;
    shuffle(axes);
    axes.resize(fold == "argmax" ? 1 : 1 + below(std::ssize(axes) - 1));
    std::ranges::sort(axes);
    NamedArray y = renamed(x, "y");
    for (const Index axis : axes) y.shape[axis] = 1;
    if (fold == "argmax" || (fold == "sum" && is_integer(type))) y.type = i64;
    return of_arrays("reduce", "y=" + fold + "(x)",
                     {.inputs = {x.text()}, .axes = fmt::to_string(fmt::join(axes, ","))}, y);
  }

  std::shared_ptr<Case> scan() {
    const NamedArray x = any_array("x", {f32, f32, f64, bf16, i32});
    return of_arrays("scan", one_of({"y=sum(x)", "y=sum(x)", "y=max(x)"}), along_axis(x, x.bytes()),
                     renamed(x, "y"));
  }

  std::shared_ptr<Case> row_program() {
    const NamedArray x = any_array("x", {f32, f32, f64, bf16});
    const char* const function = one_of({"softmax", "layer_norm"});
    return of_arrays(function, "", along_axis(x, longest_line), renamed(x, "y"));
  }

  std::shared_ptr<Case> sort() {
    const NamedArray x = any_array("x", {f32, f32, f64, bf16, i32, u8});
    const bool gives_places = below(3) == 0;
    return of_arrays(gives_places ? "argsort" : "sort", "", along_axis(x, longest_line),
                     {"y", gives_places ? i64 : type, x.shape});
  }

  /// Two of the three sides are short, so that memory bounds it.
  std::shared_ptr<Case> product() {
    type = one_of({f32, f32, f64, bf16, c32});
    const Index members = any_members();
    Shape sides{1, spread(2, 65), spread(2, 17)};
    sides[0] = std::max<Index>(elements() / members / sides[1], 1);
    shuffle(sides);
    const auto matrices = [&](const char* name, Index rows, Index columns, bool is_transposed) {
      return NamedArray{
          name, type, {members, rows, columns}, is_transposed ? Shape{0, 2, 1} : Shape{0, 1, 2}};
    };
    return of_arrays("matmul", "",
                     {.inputs = {matrices("a", sides[0], sides[1], below(4) == 0).text(),
                                 matrices("b", sides[1], sides[2], below(4) == 0).text()}},
                     matrices("y", sides[0], sides[2], false));
  }

  std::shared_ptr<Case> fill() {
    type = one_of({f32, f32, f64, f16, bf16, i32, u8, c32});
    const std::string_view function =
        one_of({"uniform", "full", "eye", "tril", "triu", "bernoulli", "integers other",
                is_integer(type) ? "raw" : "normal", is_integer(type) ? "full" : "linspace"});
    const Index size = elements() - below(64);
    return fill_case(function, type, size, offset_, below(8));
  }

  std::shared_ptr<Case> pool() {
    type = one_of({f32, f32, f16, bf16});
    Shape shape{1, spread(3, 513), spread(7, 225), spread(7, 225)};
    shape[1] = std::clamp<Index>(elements() / (shape[2] * shape[3]), 1, shape[1]);
    shape[0] = std::max<Index>(elements() / reference::count_of(shape), 1);
    const NamedArray x{"x", type, shape, below(2) == 0 ? Shape{0, 1, 2, 3} : Shape{0, 2, 3, 1}};
    const Index window = one_of({2, 2, 3, 3, 3, 4, 5});
    const ArrayFlags flags{.inputs = {x.text()},
                           .pool = one_of({"max", "max", "average", "average", "global_average"}),
                           .window = std::to_string(window),
                           .stride = std::to_string(1 + below(window)),
                           .padding = std::to_string(below(window / 2 + 1))};
    const std::string text = flags.pool.starts_with("global")
                                 ? ""
                                 : fmt::format("window={} stride={} padding={}", flags.window,
                                               flags.stride, flags.padding);
    return named(window_case("pool", flags, offset_), {flags.pool, x.text(), text});
  }

  std::shared_ptr<Case> level2() {
    type = one_of({f32, f64, c32, c64});
    std::string routine = one_of({"gemv", "gemv", "gbmv", "ger", "trmv", "tpmv", "tbmv", "symv",
                                  "spmv", "sbmv", "syr", "spr", "syr2", "spr2"});
    const bool is_band = routine[1] == 'b';
    if (is_complex(type) && routine[0] == 's') routine[0] = 'h';
    if (routine.starts_with("hy")) routine[1] = 'e';
    if (is_complex(type) && routine == "ger") routine = "gerc";
    const Index members = any_members();
    const Index size = std::max<Index>(elements() / members, 40);
    const auto root = static_cast<Index>(std::sqrt(2 * static_cast<double>(size)));
    const Index k = spread(1, std::min<Index>(600, root / 3));
    const bool is_rectangle = routine.starts_with("ge");
    const Index rows = is_rectangle ? spread(2, size / 2)
                       : is_band    ? (routine[0] == 'g' ? 2 * k : k) + 1
                                    : root;
    BenchOptions flags;
    flags.functions = routine + (members > 1 ? "_strided_batched" : "");
    flags.offset = offset_;
    BlasFlags& blas = flags.blas;
    blas.precisions = precision_name(type);
    blas.n = std::to_string(is_rectangle || is_band ? size / rows : root);
    blas.m = is_rectangle ? std::to_string(rows) : blas.n;
    blas.k = blas.kl = blas.ku = std::to_string(k);
    blas.uplo = one_of({"U", "L"});
    blas.transposes = one_of({"N", "T"});
    blas.batch_count = members;
    blas.lda = rows + (rows > 30 ? one_of({0, 0, 1, 3}) : 0);
    const std::shared_ptr<Case> drawn = blas_cases(flags, expand_problems(flags))[0];
    return named(drawn, {drawn->name, routine[1] == 'p' ? "" : fmt::format("lda={}", *blas.lda)});
  }

  Index offset() const { return offset_; }

 private:
  using enum Type;

  /// The reference sorts or normalises such a line in a fraction of a second.
  static constexpr Index longest_line = 1 << 19;

  Index elements() const { return bytes_ / size_of(type); }
  Index below(Index count) {
    return static_cast<Index>(engine_() % static_cast<std::uint64_t>(count));
  }
  Index any_members() {
    return below(5) < 2 ? spread(8, std::min<Index>(100'000, elements() / 64)) : 1;
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// From `low` to below `high`, evenly in its logarithm.
  Index spread(Index low, Index high) {
    const double ratio = static_cast<double>(high) / static_cast<double>(low);
    const double share = static_cast<double>(below(1 << 20)) / (1 << 20);
    return std::max(low, static_cast<Index>(static_cast<double>(low) * std::pow(ratio, share)));
  }

  void shuffle(Shape& list) {
    for (Index k = std::ssize(list) - 1; k > 0; --k) std::swap(list[k], list[below(k + 1)]);
  }

  /// Of 2 to 5 axes, one of which takes up the rest of the size. A quarter are permuted.
  NamedArray any_array(const char* name, std::initializer_list<Type> types) {
    type = one_of(types);
    NamedArray array{name, type, {elements()}};
    for (Index left = 1 + below(4); left > 0; --left) {
      array.shape.push_back(spread(2, std::min<Index>(4100, array.shape[0] >> left)));
      array.shape[0] /= array.shape.back();
    }
    shuffle(array.shape);
    array.order.resize(array.shape.size());
    std::iota(array.order.begin(), array.order.end(), 0);
    if (below(4) == 0) shuffle(array.order);
    return array;
  }

  static NamedArray renamed(NamedArray array, const char* name) {
    array.name = name;
    return array;
  }

  ArrayFlags along_axis(const NamedArray& x, Index longest) {
    Index axis = below(std::ssize(x.shape));
    while (x.shape[axis] > longest) axis = below(std::ssize(x.shape));
    return {.inputs = {x.text()}, .axes = std::to_string(axis)};
  }

  static std::shared_ptr<Case> named(std::shared_ptr<Case> drawn,
                                     const std::vector<std::string>& words) {
    drawn->name = joined(words, " ");
    return drawn;
  }

  /// With no expression it is a function of Tensors.
  std::shared_ptr<Case> of_arrays(const char* function, const std::string& expression,
                                  ArrayFlags flags, const NamedArray& output) const {
    flags.expr = expression;
    flags.outputs = {output.text()};
    return named(
        (expression.empty() ? tensor_call_case : expression_case)(function, flags, offset_),
        {expression.empty() ? function : expression, joined(flags.inputs, " "),
         expression == "y=x" ? output.text() : "", flags.axes.empty() ? "" : "axes=" + flags.axes});
  }

  std::mt19937_64 engine_;
  Index bytes_;
  Index offset_;
};

using Draw = std::shared_ptr<Case> (Drawer::*)();
constexpr std::array<std::pair<std::string_view, Draw>, 10> drawn_lines{
    {{"map", &Drawer::map},
     {"permute", &Drawer::permute},
     {"fold", &Drawer::fold},
     {"scan", &Drawer::scan},
     {"row", &Drawer::row_program},
     {"sort", &Drawer::sort},
     {"product", &Drawer::product},
     {"fill", &Drawer::fill},
     {"pool", &Drawer::pool},
     {"level2", &Drawer::level2}}};

Cases choose_shapes(const BenchOptions& options, Device /*device*/) {
  if (!(options.functions + options.blas.precisions + options.blas.n).empty() || options.peer) {
    stop(
        "-f, -r, -n and --peer are not for the shapes suite; use --lines, --match and --array_mib");
  }
  const auto bytes = static_cast<Index>((options.array_mib > 0 ? options.array_mib : 256) * 0x1p20);
  Cases cases;
  for (std::uint32_t row = 0; row < options.count; ++row) {
    const auto& [line, draw] = drawn_lines[row % drawn_lines.size()];
    Drawer drawer{options.seed, row, bytes};
    const std::shared_ptr<Case> drawn = (drawer.*draw)();
    Case& added =
        *cases.emplace_back(std::make_shared<DrawnCase>(drawn, drawer.type, options.seed));
    added.line = line;
    added.name = fmt::format("#{:04} {}", row, drawn->name);
    if (drawer.offset() > 0) added.name += fmt::format(" offset={}", drawer.offset());
  }
  return cases;
}

}  // namespace

Family shapes_family() {
  Family family{
      .suite = "shapes", .lines = {}, .functions = {}, .choose = choose_shapes, .is_drawn = true};
  for (const auto& [line, draw] : drawn_lines) family.lines.push_back(line);
  return family;
}

}  // namespace headrace::cli
