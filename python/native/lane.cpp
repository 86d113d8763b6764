#include "lane.hpp"

#include <list>
#include <map>

namespace headrace::python {
namespace {

/// Each holds its kernels and scratch, and keeps its stream alive.
constexpr std::size_t max_borrowed_lanes = 64;

struct DeviceLanes {
  std::mutex mutex;
  SharedLane own;
  std::list<SharedLane> borrowed;  // the latest first
};

DeviceLanes& lanes_of(Device device) {
  static auto& lanes = *new std::map<const DeviceInfo*, DeviceLanes>;
  return lanes[&device.info()];
}

}  // namespace

const SharedLane& own_lane(Device device) {
  if (device.info().backend == Backend::cpu) {
    thread_local const SharedLane lane = std::make_shared<Lane>(Queue{device});
    return lane;
  }
  SharedLane& lane = lanes_of(device).own;
  if (!lane)
    lane = std::make_shared<Lane>(has_streams(device) ? Queue::borrow(device, nullptr)
                                                      : Queue{device});
  return lane;
}

Lane::Lane(const Queue& its_queue, nb::object owner)
    : stream_owner{std::move(owner)}, queue{its_queue}, mutex{&lanes_of(queue.device()).mutex} {}

std::vector<SharedLane>& entered_lanes() {
  // A thread may end inside a block, and then lacks the GIL that a lane's end needs.
  struct Entered {
    ~Entered() {
      if (!lanes.empty()) static_cast<void>(new (std::nothrow) std::vector{std::move(lanes)});
    }
    std::vector<SharedLane> lanes;
  };
  thread_local Entered entered;
  return entered.lanes;
}

void leave_lane(const SharedLane& lane) {
  std::vector<SharedLane>& lanes = entered_lanes();
  const auto found = std::find(lanes.rbegin(), lanes.rend(), lane);
  if (found != lanes.rend()) lanes.erase(std::next(found).base());
}

SharedLane entered_lane(Device device) {
  const std::vector<SharedLane>& lanes = entered_lanes();
  const auto found = std::find_if(lanes.rbegin(), lanes.rend(),
                                  [&](const SharedLane& lane) { return lane->device() == device; });
  return found == lanes.rend() ? nullptr : *found;
}

SharedLane current_lane(Device device) {
  SharedLane lane = entered_lane(device);
  return lane ? lane : own_lane(device);
}

SharedLane known_lane(Device device, std::uintptr_t stream) {
  // 1 and 2 are the legacy and per-thread default streams, which the null stream is ordered with.
  if (stream <= 2) return own_lane(device);
  std::list<SharedLane>& lanes = lanes_of(device).borrowed;
  const auto found = std::ranges::find(lanes, stream, [](const SharedLane& lane) {
    return std::bit_cast<std::uintptr_t>(lane->queue.native_handle());
  });
  if (found == lanes.end()) return nullptr;
  lanes.splice(lanes.begin(), lanes, found);
  return lanes.front();
}

SharedLane lane_of_stream(Device device, std::uintptr_t stream, nb::object owner) {
  if (SharedLane known = known_lane(device, stream)) return known;
  SharedLane lane =
      std::make_shared<Lane>(Queue::borrow(device, std::bit_cast<void*>(stream)), std::move(owner));
  std::list<SharedLane>& lanes = lanes_of(device).borrowed;
  lanes.push_front(lane);
  if (lanes.size() > max_borrowed_lanes) {
    // Its end may run Python code, so it leaves the list first.
    const SharedLane oldest = std::move(lanes.back());
    lanes.pop_back();
  }
  return lane;
}

}  // namespace headrace::python
