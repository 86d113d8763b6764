#include <thread>

#include "support/devices.hpp"

namespace headrace::testing {
namespace {

using runtime::reads;
using runtime::writes;
using ::testing::Each;
using ::testing::ElementsAre;

class Runtime : public OnDevice {
 protected:
  Device device() { return queue().device(); }
  View bytes(Index count) { return runtime::allocate(device(), Type::u8, {count}); }

  static std::vector<float> values_of(const View& array) {
    Queue host{Device::open("cpu")};
    return Array<float>{runtime::copy_of(array, Type::f32, host.device())}.download(host);
  }
};

TEST_P(Runtime, DroppedMemoryIsUsedAgainUntilItIsReleased) {
  runtime::release_memory(device());
  for (const Index size : {Index{1000}, Index{65} << 20}) {
    const void* const first = bytes(size).memory().handle;
    EXPECT_GE(runtime::idle_bytes(device()), size);
    const View again = bytes(size - 1);
    EXPECT_EQ(again.memory().handle, first);
    EXPECT_NE(bytes(size).memory().handle, first);
  }
  runtime::release_memory(device());
  EXPECT_EQ(runtime::idle_bytes(device()), 0);
}

TEST_P(Runtime, ALargeArrayKeepsWhatIsWrittenToReusedMemory) {
  constexpr Index count = Index{17} << 20;
  for (const float value : {1.0F, 2.0F}) {
    const View x = runtime::allocate(device(), Type::f32, {count});
    runtime::run({writes(x)}, [&](Queue& on) { full(on, x, value); });
    EXPECT_THAT(values_of(x.slice(count - 4, 4)), Each(value));
  }
  runtime::release_memory(device());
}

TEST_P(Runtime, AnArrayFollowsItsWorkFromQueueToQueue) {
  const std::array queues{Queue{device()}, Queue{device()}, runtime::current_queue(device())};
  const Map increment{"y = x + 1;"};
  View x = runtime::allocate(device(), Type::f32, {1 << 18});
  runtime::run({writes(x)}, [&](Queue& on) { full(on, x, 0); });
  for (int turn = 0; turn < 30; ++turn) {
    const runtime::Scope scope{queues[turn % 3]};
    const View y = runtime::allocate(runtime::current_device(), Type::f32, x.shape());
    runtime::run({reads(x), writes(y)}, [&](Queue& on) {
      EXPECT_TRUE(on == queues[turn % 3]);
      increment(on, {{"x", x}, {"y", y}});
    });
    x = y;
  }
  EXPECT_THAT(values_of(x), Each(30));
}

TEST_P(Runtime, ThreadsShareThePool) {
  const auto work = [&](float value) {
    for (int turn = 0; turn < 50; ++turn) {
      const View x = runtime::allocate(device(), Type::f32, {100});
      runtime::run({writes(x)}, [&](Queue& on) { full(on, x, value); });
      EXPECT_THAT(values_of(x), Each(value));
    }
  };
  const std::jthread other{work, 1.0F};
  work(2);
}

TEST_P(Runtime, AssignmentMayOverlapAndCrossDevices) {
  Queue host{Device::open("cpu")};
  const View x = runtime::brought_to(Array<float>::from(host, {1, 2, 3, 4}), Type::f32, device());
  runtime::assign(x.slice(1, 3), x.slice(0, 3));
  runtime::assign(x.slice(0, 1), Array<float>::from(host, {9}));
  EXPECT_THAT(values_of(x), ElementsAre(9, 1, 2, 3));
}

TEST_P(Runtime, ALenderHearsOfWritesAndItsQueueGetsTheWork) {
  struct Library final : runtime::Lender {
    explicit Library(const Queue& its_queue) : queue{its_queue} {}
    std::optional<Queue> current_queue() override { return queue; }
    void note_write() override { ++writes; }

    Queue queue;
    int writes = 0;
  };
  auto library = std::make_shared<Library>(queue());
  const std::weak_ptr<Library> alive = library;
  {
    const View x = runtime::borrow(array<float>({1, 2}), library);
    runtime::run({writes(x)}, [&](Queue& on) {
      EXPECT_EQ(on == queue(), info().backend != Backend::cpu);
      scal(on, 2, x);
    });
    EXPECT_THAT(values_of(x), ElementsAre(2, 4));
    EXPECT_EQ(std::exchange(library, nullptr)->writes, 1);
    EXPECT_FALSE(alive.expired());
  }
  EXPECT_TRUE(alive.expired());
}

ON_EVERY_DEVICE(Runtime);

}  // namespace
}  // namespace headrace::testing
