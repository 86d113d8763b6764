// The random suite: random fills and constructors.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "common/failure.hpp"
#include "common/json.hpp"
#include "families/arrays.hpp"
#include "peers/peer.hpp"
#include "reference/random.hpp"

namespace headrace::cli {
namespace {

bool is_8_bit_real(Type type) { return is_floating(type) && size_of(type) == 1; }

/// A power of two. The type holds every whole number from 0 to below it.
int whole_numbers(Type type) {
  if (type == Type::boolean) return 2;
  return is_4_bit(type) || is_8_bit_real(type) ? 8 : 128;
}

/// Nothing for a constructor that has no input. The arguments follow from the type.
std::optional<reference::Distribution> distribution_of(std::string_view function, Type type) {
  const int count = whole_numbers(type);
  if (function == "raw" || function == "tril" || function == "triu") return reference::Raw{};
  if (function == "uniform") return Uniform{.high = is_floating(type) ? 1.0 : count};
  if (function == "uniform bits") return Uniform{-1, 1, is_8_bit_real(type) ? 2 : 5};
  if (function == "integers pow2") return Integers{.high = count};
  if (function == "integers other") return Integers{.high = count - 1};
  if (function == "bernoulli") return reference::Bernoulli{0.3};
  if (function != "normal") return {};
  return is_floating(type) ? Normal{} : Normal{(count - 1) / 2.0, count / 8.0};
}

/// A call that sets every element of a vector or a square matrix.
class FillCase final : public Case {
 public:
  FillCase(std::string_view called, Type of, Index bytes, Index first)
      : function{called}, type{of}, size{bytes / size_of(of)}, offset{first} {
    if (function == "eye" || has_input()) make_square();
  }

  std::string_view function;
  Type type;
  Index size;
  Index offset;
  Index side = 0;  ///< of a matrix; 0 for a vector
  bool is_transposed = false;
  Generator generator{1};  ///< draws the output, or the input of tril and triu

  /// The largest square within the size whose rows start on cache lines, less `shorter`.
  void make_square(Index shorter = 0) {
    const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(size)));
    side = static_cast<Index>(root - root % std::min<std::uint64_t>(std::bit_floor(root), 128)) -
           shorter;
    size = side * side;
  }

  /// Whether the function is defined for this type and size, and the device can compute it.
  bool runs_on(Device device) const {
    const bool has_reals = !is_integer(type) || size_of(type) < 4 || device.supports(Type::f64);
    if (!device.supports(type)) return false;
    if (function == "uniform bits") return is_floating(type);
    if (function == "integers other") return type != Type::boolean;
    if (function == "normal") return has_reals;
    if (function == "eye") return !is_4_bit(type);
    if (function == "linspace") return !is_4_bit(type) && has_reals;
    if (function != "arange") return true;
    return is_integer(type) ? size - 1 <= reference::highest(type) : is_floating(type);
  }

  /// tril and triu read only the half that they keep.
  Index bytes() const override {
    return (size + (has_input() ? side * (side + 1) / 2 : 0)) * size_of(type);
  }
  Traffic traffic() const override { return has_input() ? Traffic::copy : Traffic::fill; }

  std::vector<Allocation> allocations() const override {
    return std::vector<Allocation>(has_input() ? 2 : 1, {name, (offset + size) * size_of(type)});
  }

  Workload prepare(Context& context) const override {
    Queue& queue = context.queue;
    const View out = view_in(context, 0);
    const View input = view_in(context, has_input() ? 1 : 0);
    if (has_input()) draw(queue, input);
    // What the last case left may be just what this one should write.
    full(queue, View{out.memory(), Type::u8, 0, {out.memory().bytes}, {1}}, 0xA5);
    const Index count = context.options.verify_sample > 0 ? context.options.verify_sample : 4096;
    Workload workload{bind(input, out), [=, this, &queue] { return check(queue, out, count); }};
    if (context.options.peer && line != "odd")
      workload.peers = context.shared<Curand>().bind(function, out);
    workload.finish = [this, &queue, out, call = workload.call](Row& row) {
      call(queue);  // a peer may have written last
      row.checksum = checksum_of(queue, out);
    };
    return workload;
  }

  Json problem_fields(Device device) const override {
    return {{"line", line},
            {"name", name},
            {"function", function},
            {"type", name_of(type)},
            {"engine", null_unless(distribution_ && !has_input(), name_of(generator.engine()))},
            {"device", device.info().id},
            {"threads",
             null_unless(device.info().backend == Backend::cpu, device.info().compute_units)},
            {"elements", size},
            {"offset", offset}};
  }

  void add_result_fields(const BenchOptions& options, const Row& row, Json& fields) const override {
    fields["checksum"] = fmt::format("{:#018x}", row.checksum);
    for (std::size_t k = 0; options.peer && k < Curand::engines.size(); ++k) {
      fields[Curand::engines[k].field] =
          row.peers.empty() ? Json() : Json(row.peers[k].seconds * 1e6);
    }
    if (!row.check) return;
    fields.update({{"checked", row.check->elements}, {"wrong", std::lround(row.check->error)}});
  }

  std::vector<Column> problem_columns() const override {
    return {{"line", -13, line}, {"work", -30, name}};
  }

  std::vector<Column> result_columns(const BenchOptions& options, const Row& row) const override {
    std::vector<Column> columns;
    if (row.check) columns.push_back({"wrong", 6, fmt::format("{:.0f}", row.check->error)});
    for (std::size_t k = 0; options.peer && k < Curand::engines.size(); ++k) {
      columns.push_back(
          {fmt::format("{} GB/s", Curand::engines[k].name), 19,
           row.peers.empty() ? "" : fmt::format("{:.1f}", gb_per_s(row.peers[k].seconds))});
    }
    return columns;
  }

 private:
  bool has_input() const { return function == "tril" || function == "triu"; }

  View view_in(Context& context, std::size_t place) const {
    const Memory memory = context.buffer(place, (offset + size) * size_of(type));
    if (side == 0) return {memory, type, offset * size_of(type), {size}, {1}};
    const View matrix{memory, type, offset * size_of(type), {side, side}, {side, 1}};
    return is_transposed ? matrix.transposed() : matrix;
  }

  /// Sets `out` to the random elements from this one on.
  void draw(Queue& queue, const View& out, Index first = 0) const {
    Generator source = generator;
    source.advance(first);
    if (distribution_) reference::fill(source, queue, out, *distribution_);
  }

  std::complex<double> full_value() const {
    return {type == Type::boolean ? 1.0 : 3.0, is_complex(type) ? -2.0 : 0.0};
  }

  /// Of arange and linspace, which start at 0. A power of two makes every product exact, so a
  /// device with no f64 has the same bits.
  std::complex<double> step() const {
    if (function == "arange" && !is_floating(type)) return 1;
    const double real =
        whole_numbers(type) / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(size)));
    return {real, function == "linspace" && is_complex(type) ? real / 2 : 0};
  }

  std::function<void(Queue&)> bind(const View& input, const View& out) const {
    const auto count = static_cast<double>(size);
    const std::complex<double> by = step();
    if (function == "full")
      return [out, value = full_value()](Queue& queue) { full(queue, out, value); };
    if (function == "eye") return [=](Queue& queue) { eye(queue, out); };
    if (function == "arange") return [=](Queue& queue) { arange(queue, out, 0, count * by, by); };
    if (function == "linspace")
      return [=](Queue& queue) { linspace(queue, out, 0, (count - 1) * by); };
    if (function == "tril") return [=](Queue& queue) { tril(queue, input, out); };
    if (function == "triu") return [=](Queue& queue) { triu(queue, input, out); };
    return [=, this](Queue& queue) { draw(queue, out); };
  }

  /// Elements are counted with the last axis fastest.
  reference::Bounds expected(Index element, int part) const {
    const Index diagonal = side == 0 ? 0 : element % side - element / side;
    if (has_input() && (function == "tril" ? diagonal > 0 : diagonal < 0)) return {0, 0};
    if (distribution_) {
      return random_part(generator, type, *distribution_,
                         element * reference::parts_in(type) + part);
    }
    const std::complex<double> exact = function == "full"  ? full_value()
                                       : function == "eye" ? (diagonal == 0 ? 1.0 : 0.0)
                                                           : static_cast<double>(element) * step();
    const reference::Wide whole = is_floating(type) ? exact : std::floor(exact.real());
    const reference::Wide value = reference::converted({whole}, Type::f64, type).value;
    const reference::Real number = part == 1 && is_complex(type) ? value.imag() : value.real();
    return {number, number};
  }

  bool is_right(Queue& host, Index position, const std::byte* found) const {
    const Index element = is_transposed ? position % side * side + position / side : position;
    bool is_one_value = true;
    for (int part = 0; part < reference::parts_in(type); ++part) {
      const reference::Bounds bounds = expected(element, part);
      if (!bounds.hold(reference::value_of_part(type, reference::part_at(type, found, part))))
        return false;
      is_one_value = is_one_value && bounds.least == bounds.most;
    }
    if (is_one_value) return true;
    // The reference knows a normal only to within rounding, and a NaN not by its bits. Every device
    // must also give the CPU's bits.
    const View drawn = host.allocate(type, {1});
    draw(host, drawn, element);
    host.wait();
    return std::memcmp(drawn.memory().handle, found, size_of(type)) == 0;
  }

  /// Elements of the output, counted as they lie in memory.
  std::vector<std::byte> download(Queue& queue, const View& out, Index first, Index count) const {
    std::vector<std::byte> found(count * size_of(type));
    queue.download({out.memory(), type, (offset + first) * size_of(type), {count}, {1}}, found);
    return found;
  }

  Check check(Queue& queue, const View& out, Index count) const {
    constexpr Index runs = 16;
    const Index length = std::clamp<Index>(count / runs, 1, size);
    Queue host{Device::open("cpu")};
    Check outcome{.elements = runs * length};
    for (Index run = 0; run < runs; ++run) {
      Index first = (size - length) * run / (runs - 1);
      // A matrix's pattern changes at the diagonal, which few runs would cross by chance.
      if (side > 0 && run % 3 == 1) {
        first = std::clamp<Index>(first / side * (side + 1) - length / 2, 0, size - length);
      }
      const std::vector<std::byte> found = download(queue, out, first, length);
      for (Index k = 0; k < length; ++k) {
        if (!is_right(host, first + k, &found[k * size_of(type)])) ++outcome.error;
      }
    }
    return outcome;
  }

  /// The 64-bit FNV-1a hash of the first MiB.
  std::uint64_t checksum_of(Queue& queue, const View& out) const {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const std::byte byte :
         download(queue, out, 0, std::min(size, (1 << 20) / size_of(type)))) {
      hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001B3;
    }
    return hash;
  }

  std::optional<reference::Distribution> distribution_ = distribution_of(function, type);
};

Cases random_suite(const BenchOptions& options, Device device) {
  using enum Type;
  using enum Engine;
  using Works = std::initializer_list<std::pair<const char*, Type>>;
  std::vector<std::shared_ptr<FillCase>> all;
  const auto add = [&](const char* line, const char* function, Type type,
                       std::string_view variant = "") -> FillCase& {
    FillCase& added = *all.emplace_back(
        std::make_shared<FillCase>(function, type, options.array_bytes(device), options.offset));
    added.line = line;
    added.name =
        fmt::format("{} {}{}{}", function, name_of(type), variant.empty() ? "" : " ", variant);
    return added;
  };
  for (const Engine engine : {philox4x32_10, philox4x32_7, threefry4x32_20, philox4x64_10}) {
    for (const auto& [function, type] : Works{{"raw", u32}, {"uniform", f32}, {"normal", f32}}) {
      add("engines", function, type, name_of(engine)).generator = Generator{1, {.engine = engine}};
    }
  }
  for (const char* function : {"raw", "uniform", "uniform bits", "integers pow2", "integers other",
                               "normal", "bernoulli"}) {
    for (const Type type : device.info().types) add("distributions", function, type);
  }
  for (const char* function : {"full", "eye", "arange", "linspace"}) {
    for (const Type type : device.info().types) add("constructors", function, type);
  }
  for (const char* function : {"tril", "triu"}) {
    for (const Type type : {u8, f16, f32, c32, c64}) add("constructors", function, type);
  }
  const Works odd_sizes{{"uniform", f32}, {"uniform", bf16}, {"integers pow2", i8}, {"normal", f32},
                        {"full", u8},     {"linspace", f32}, {"eye", u8},           {"eye", f32},
                        {"tril", u8},     {"tril", f32}};
  for (const auto& [function, type] : odd_sizes) {
    FillCase& odd = add("odd", function, type, "odd size");
    odd.offset |= 1;
    if (odd.side == 0) odd.size = (odd.size - 3) | 1;
    if (odd.side > 0) odd.make_square(1);
  }
  for (const auto& [function, type] :
       Works{{"uniform", f32}, {"integers pow2", i8}, {"normal", f32}}) {
    add("odd", function, type, "odd position").generator.advance(1);
  }
  for (const char* function : {"uniform", "normal"}) {
    FillCase& transposed = add("odd", function, f32, "transposed");
    transposed.make_square();
    transposed.is_transposed = true;
  }
  std::erase_if(all, [&](const auto& one) { return !one->runs_on(device); });
  return {all.begin(), all.end()};
}

bool has_curand(Device device) { return device.info().backend == Backend::cuda; }

Cases choose_fills(const BenchOptions& options, Device device) {
  if (!(options.functions + options.blas.precisions + options.blas.n).empty()) {
    stop("-f, -r and -n are not for the random suite; use --lines, --match and --array_mib");
  }
  if (options.peer && !has_curand(device)) {
    stop(
        "--peer: the random suite's peer is cuRAND, which needs a cuda device and not {}; "
        "bench/random_targets.py times NumPy",
        device.info().id);
  }
  // A missing library then stops the command, and not each case.
  if (options.peer) Curand{Queue{device}};
  return random_suite(options, device);
}

}  // namespace

std::shared_ptr<Case> fill_case(std::string_view function, Type type, Index elements, Index offset,
                                Index shorter) {
  const auto fill = std::make_shared<FillCase>(function, type, elements * size_of(type), offset);
  if (fill->side > 0) fill->make_square(shorter);
  const std::string side = std::to_string(fill->side);
  fill->name = fmt::format("{} {}:{}", function, name_of(type),
                           fill->side > 0 ? side + "x" + side : std::to_string(fill->size));
  return fill;
}

Family fill_family() {
  return {
      "random", {"engines", "distributions", "constructors", "odd"}, {}, choose_fills, has_curand};
}

}  // namespace headrace::cli
