// Views, indexing, writes, and when work runs.

#include "array/on_cpu.hpp"

namespace headrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

static_assert(!std::is_assignable_v<Tensor, Tensor>, "x[key] = y would change nothing");
static_assert(std::is_assignable_v<Tensor&, Tensor>);

bool is_pending(const Tensor& x) { return explain({x}) != "no work is pending\n"; }

TEST_F(CpuTensors, CopiesOfAHandleAndViewsShareTheElements) {
  const Tensor x = counting({2, 3});
  const Tensor own = copy(x);
  const Tensor joined = x.transposed().reshape({-1});  // strides cannot describe it
  EXPECT_FALSE(x.transposed().try_reshape({-1}));
  x.reshape({6})[Slice{.step = 2}] += 10;
  x.transposed()[1].assign(-1);
  EXPECT_HOLDS(x, {2, 3}, {10, -1, 12, 3, -1, 5});
  EXPECT_HOLDS(own, {2, 3}, {0, 1, 2, 3, 4, 5});
  EXPECT_HOLDS(joined, {6}, {0, 3, 1, 4, 2, 5});
}

TEST_F(CpuTensors, KeysChooseAsInNumPy) {
  const Tensor x = counting({2, 3, 2});
  EXPECT_HOLDS(x[-1], {3, 2}, {6, 7, 8, 9, 10, 11});
  EXPECT_HOLDS(x[{ellipsis, 0, newaxis}], {2, 3, 1}, {0, 2, 4, 6, 8, 10});
  EXPECT_HOLDS(x[{0, Slice{9, -9, -2}, 1}], {2}, {5, 1});
  EXPECT_HOLDS(x[{0, Slice{.step = INT64_MIN}, Slice{INT64_MIN, INT64_MAX}}], {1, 2}, {4, 5});
  EXPECT_HOLDS(x[Slice{1, 1}], {0, 3, 2}, {});
  EXPECT_HOLDS(x[x % 5 == 0], {3}, {0, 5, 10});
  const Tensor places = asarray<int>({1, -2});
  EXPECT_HOLDS(x[{places, Slice{}, places}], {2, 3}, {7, 9, 11, 0, 2, 4});
  EXPECT_HOLDS(x[{Slice{}, places, places}], {2, 2}, {3, 2, 9, 8});
}

TEST_F(CpuTensors, AnElementIsACopy) {
  const Tensor x = asarray<std::int8_t>({-1, 2});
  const Tensor first = x[0];
  x.assign({0}, x[1]);
  x.assign({1}, first);
  EXPECT_HOLDS(x, {2}, {2, -1});
  EXPECT_EQ((first * 0.5).item<double>(), -0.5);
  EXPECT_REFUSED([&] { x[0] += 1; }, "read-only");
}

TEST_F(CpuTensors, AMaskChoosesWhatIsAssigned) {
  const Tensor x = counting({2, 3});
  x.assign({x > 3}, 7.9);
  x.assign({x < 2}, asarray<int>({-1, -2}));
  EXPECT_HOLDS(x, {2, 3}, {-1, -2, 2, 3, 7, 7});
  x.assign({Slice{}, x[0] < 0}, counting({2, 2}));
  EXPECT_HOLDS(x, {2, 3}, {0, 1, 2, 2, 3, 7});
  EXPECT_REFUSED([&] { x.assign({x == 2}, ones({3})); }, "chooses 2 places, but the value has 3");
  EXPECT_REFUSED([&] { broadcast_to(x, {2, 3}).assign({x < 0}, ones({0})); }, "read-only");
}

TEST_F(CpuTensors, ANumberThatAnIntegerTypeCannotHoldIsNotAssigned) {
  const Tensor x = zeros({2}, {Type::u8});
  x.assign(255.9);
  for (const double number : {256.0, -1.0, 1e30, double{NAN}}) {
    EXPECT_REFUSED([&] { x.assign(number); }, "does not fit u8");
    EXPECT_REFUSED([&] { x.assign({x > 0}, number); }, "does not fit u8");
  }
  EXPECT_REFUSED([&] { x.assign(300); }, "assign: value = 300 does not fit u8");
  EXPECT_HOLDS(x, {2}, {255, 255});
}

TEST_F(CpuTensors, BadKeysAreRefusedByTheCall) {
  const Tensor x = counting({2, 3});
  constexpr Error::Kind kind = Error::Kind::out_of_range;
  EXPECT_REFUSED([&] { x[{0, 3}]; }, "index 3 leaves axis 1, which has 3 elements", kind);
  EXPECT_REFUSED([&] { x[{0, 0, 0}]; }, "too many indices for 2 axes", kind);
  EXPECT_REFUSED([&] { x[asarray<int>({-3})]; }, "index -3 leaves axis 0", kind);
  EXPECT_REFUSED([&] { x[ones({2})]; }, "must be integers", kind);
  EXPECT_REFUSED([&] { x[x[0] > 0]; }, "a mask of shape [3] does not match", kind);
  EXPECT_REFUSED([&] { x[Slice{.step = 0}]; }, "the step is 0");
  EXPECT_REFUSED([&] { x.item<int>(); }, "item: it needs one element");
}

TEST_F(CpuTensors, WorkWaitsUntilAValueIsNeeded) {
  const Tensor x = counting({4});
  const Tensor doubled = x * 2;
  x += 1;
  EXPECT_THAT(explain({doubled}), HasSubstr("multiply"));
  EXPECT_TRUE(is_pending(x));
  EXPECT_HOLDS(doubled, {4}, {0, 2, 4, 6});
  EXPECT_FALSE(is_pending(x));
  const Tensor total = sum(x);
  evaluate({total});
  EXPECT_FALSE(is_pending(total));
  EXPECT_EQ(total.item<int>(), 10);
}

TEST_F(CpuTensors, WithFusionOffEachCallRunsAtOnce) {
  set_fusion(false);
  const bool was_pending = is_pending(counting({4}) * 2);
  set_fusion(true);
  EXPECT_FALSE(was_pending);
}

TEST_F(CpuTensors, MemoryThatAViewCanWriteIsReadAtOnce) {
  Queue queue = runtime::current_queue(Device::open("cpu"));
  const auto array = Array<float>::from(queue, {1, 2});
  const Tensor x{array};
  const Tensor before = x * 2;
  full(queue, array, 5);
  x += 1;
  EXPECT_THAT(array.download(queue), ::testing::ElementsAre(6, 6));
  EXPECT_HOLDS(before, {2}, {2, 4});

  Fused fused;
  const Tensor inside = x * 2;
  EXPECT_TRUE(is_pending(inside));
  fused.finish();
  full(queue, array, 0);
  EXPECT_HOLDS(inside, {2}, {12, 12});
}

TEST_F(CpuTensors, AnImmediateCallOnAViewDoesNotOvertakePendingReads) {
  Queue queue = runtime::current_queue(Device::open("cpu"));
  const Tensor x = counting({2}) + 1;
  const Tensor repeated = x + zeros({50, 2});  // too large to be stored unasked
  full(queue, x.view(), 9);
  EXPECT_HOLDS(x, {2}, {9, 9});
  EXPECT_HOLDS(repeated[49], {2}, {1, 2});
}

class Tensors : public OnDevice {};
ON_EVERY_DEVICE(Tensors);

TEST_P(Tensors, AFormulaStoresNoStep) {
  const runtime::Scope scope{queue()};
  const Tensor x = asarray<float>({3, 4, 5, 12}).reshape({2, 2});
  const Tensor norms = sqrt(sum(x * x, {.axis = 1}));
  EXPECT_THAT(explain({norms}), HasSubstr("reads 16 and writes 8 bytes"));
  EXPECT_THAT(explain({norms}), Not(HasSubstr("writes 16")));
  EXPECT_EQ(norms.device(), queue().device());
  EXPECT_HOLDS(norms, {2}, {5, 13});
}

TEST_P(Tensors, WaitingForAQueueOrTimingOrLeavingItStartsPendingWork) {
  Queue own = queue();
  std::optional<runtime::Scope> scope{std::in_place, own};
  Tensor x = asarray<float>({1, 2}) + 1;
  EXPECT_TRUE(is_pending(x));
  own.wait();
  EXPECT_FALSE(is_pending(x));
  Timer{own, {.samples = 1, .warmups = 0, .warm = true}}.seconds([&] { x = x * 2; });
  EXPECT_FALSE(is_pending(x));
  x = x + 1;
  runtime::run_on(own, [](Queue& held) { held.wait(); });
  EXPECT_TRUE(is_pending(x));
  scope.reset();
  EXPECT_FALSE(is_pending(x));
  EXPECT_HOLDS(x, {2}, {5, 7});
}

TEST_P(Tensors, ALargeFoldReadsAPaddedArrayAndWritesItsTerms) {
  const runtime::Scope scope{queue()};
  const std::array<std::pair<Index, Index>, 2> widths{{{1, 1}, {0, 2}}};
  const Tensor terms = pad(asarray(std::vector<float>(70'000, 1)).reshape({350, 200}), widths) * 2;
  const Tensor total = sum(terms) + 1;
  // The CPU cannot select between the pieces inside a fold, and stores the padded array.
  const bool is_cpu = queue().device().info().backend == Backend::cpu;
  EXPECT_THAT(explain({terms, total}), HasSubstr(is_cpu ? ": 2 kernels" : ": 1 kernel"));
  EXPECT_HOLDS(total, {}, {140'001});
  EXPECT_HOLDS(terms[350].slice(199, 2), {2}, {2, 0});
}

TEST_F(CpuTensors, LargeRowsRunInSteps) {
  const Tensor x = asarray(std::vector<float>(std::size_t{1} << 22, 2)).reshape({-1, 64});
  const Tensor columns = sum(x / sum(x, {.axis = 1, .keepdims = true}), {.axis = 0});
  EXPECT_THAT(explain({columns}), HasSubstr("row program"));
  EXPECT_THAT(columns.to_vector<float>(), ::testing::Each(1024));
}

TEST_P(Tensors, ARowThatSeveralWarpsShareHasOneSum) {
  const runtime::Scope scope{queue()};
  const Tensor x = asarray(std::vector<float>(std::size_t{40} * 4096, 1)).reshape({40, 4096});
  EXPECT_THAT((x * sum(x, {.axis = 1, .keepdims = true})).to_vector<float>(),
              ::testing::Each(4096));
}

}  // namespace
}  // namespace headrace::testing
