#include <limits>

#include "support/devices.hpp"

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
