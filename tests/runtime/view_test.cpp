#include <limits>

#include "support/devices.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;

constexpr Index huge = std::numeric_limits<Index>::max();

class Views : public ::testing::Test {
 protected:
  Queue queue{Device::open("cpu")};
  Array<float> twelve{queue, {3, 4}};
};

TEST_F(Views, SliceMovesOneAxis) {
  const View part = twelve.slice(3, 2, -2, 1);
  EXPECT_THAT(part.shape(), ElementsAre(3, 2));
  EXPECT_THAT(part.strides(), ElementsAre(4, -2));
  EXPECT_EQ(part.byte_offset(), 12);
  EXPECT_FALSE(part.is_contiguous());
  EXPECT_TRUE(twelve.slice(1, 2).is_contiguous());
}

TEST_F(Views, AxesArePermutedDroppedAndBroadcast) {
  EXPECT_THAT(twelve.reshape({2, -1, 2}).permute({-1, 0, 1}).strides(), ElementsAre(1, 6, 2));
  const View column = twelve.at(2, 1);
  EXPECT_EQ(column.shape(), Extents{3});
  EXPECT_EQ(column.byte_offset(), 8);
  EXPECT_THAT(column.reshape({3, 1}).broadcast_to({2, 3, 5}).strides(), ElementsAre(0, 4, 0));
  EXPECT_REFUSED([&] { twelve.reshape({5, -1}); }, "does not hold 12");
  EXPECT_REFUSED([&] { twelve.reshape({-1, -1}); }, "does not hold 12");
  EXPECT_REFUSED([&] { twelve.transposed().reshape({12}); }, "copy");
  EXPECT_REFUSED([&] { twelve.permute({0, -2}); }, "not an order");
  EXPECT_REFUSED([&] { twelve.broadcast_to({3, 8}); }, "does not broadcast");
  EXPECT_REFUSED([&] { twelve.at(3); }, "3 elements");
}

/// Of its elements, last axis fastest.
std::vector<Index> offsets_of(const View& view) {
  std::vector<Index> offsets(view.size(), view.byte_offset() / size_of(view.type()));
  for (Index k = 0; k < view.size(); ++k) {
    for (Index axis = view.rank() - 1, rest = k; axis >= 0; --axis) {
      offsets[k] += rest % view.shape()[int(axis)] * view.strides()[int(axis)];
      rest /= view.shape()[int(axis)];
    }
  }
  return offsets;
}

TEST_F(Views, ReshapeKeepsTheOrderWheneverStridesCan) {
  const Array<float> whole{queue, {4, 6, 4}};
  check_property(500, [&] {
    View view = any_bool() ? View{whole} : whole.permute({1, 0, 2});
    for (int axis = 0; axis < 3; ++axis) {
      const Index extent = view.shape()[axis];
      if (any_bool()) view = view.slice(extent - 1, any_from(1, extent / 2), -any_from(1, 2), axis);
    }
    Extents shape{1, 1, 1, 1};
    for (Index left = view.size(); left > 1; left /= left % 2 == 0 ? 2 : 3)
      shape[static_cast<int>(any_from(0, 3))] *= left % 2 == 0 ? 2 : 3;

    // The only strides that could do are the steps from the first element along each new axis.
    const std::vector<Index> wanted = offsets_of(view);
    Extents strides = shape;
    for (Index axis = 3, inner = 1; axis >= 0; inner *= shape[int(axis--)])
      strides[int(axis)] = shape[int(axis)] > 1 ? wanted[inner] - wanted[0] : 0;
    const Memory roomy{queue.device(), whole.memory().handle, Index{1} << 20};
    std::vector<Index> found = offsets_of({roomy, Type::f32, 1 << 19, shape, strides});
    for (Index& offset : found) offset += wanted[0] - (1 << 17);
    const std::optional<View> reshaped = view.try_reshape(shape);
    RC_ASSERT(reshaped.has_value() == (found == wanted));
    if (reshaped) RC_ASSERT(offsets_of(*reshaped) == wanted);
  });
}

TEST_F(Views, NoViewLeavesItsMemory) {
  const auto view = [&](Index offset, Extents shape, Extents strides) {
    return [=, this] { return View{twelve.memory(), Type::f32, offset, shape, strides}; };
  };
  EXPECT_EQ(view(44, {12}, {-1})().size(), 12);
  EXPECT_REFUSED(view(4, {12}, {1}), "leaves its memory of 48 bytes");
  EXPECT_REFUSED(view(40, {12}, {-1}), "leaves its memory");
  EXPECT_REFUSED(view(0, {5}, {Index{1} << 60}), "leaves its memory");
  EXPECT_REFUSED(view(0, {-1}, {1}), "negative extent");
  EXPECT_REFUSED(view(0, {huge, 2}, {0, 0}), "overflows");
  EXPECT_REFUSED(view(0, {2, 2}, {1}), "differ in rank");
  EXPECT_REFUSED(view(2, {2}, {1}), "not a multiple of 4");
  EXPECT_REFUSED([&] { twelve.slice(2, 2); }, "leave an axis of 3 elements");
  EXPECT_REFUSED([&] { twelve.slice(1, 3, huge); }, "leave an axis");
  EXPECT_REFUSED([&] { twelve.slice(0, 1, 1, 2); }, "axis = 2");
  EXPECT_REFUSED([&] { View::borrow<float>(queue.device(), nullptr, {1}); }, "null");
}

TEST_F(Views, ConstPointerGivesReadOnlyView) {
  const float value = 1;
  EXPECT_TRUE(View::borrow(queue.device(), &value, {}).memory().read_only);
}

}  // namespace
}  // namespace headrace::testing
