// A test's data, made where it is needed: a seed gives the same bits on the host and on any device.

#include <cstdio>
#include <headrace/headrace.hpp>

namespace hr = headrace;

std::vector<float> test_data(hr::Device device) {
  hr::Queue queue{device};
  const hr::Array<float> data{queue, {100000}};
  hr::Generator{42}.normal(queue, data);
  return data.download(queue);
}

int main() try {
  const std::vector<float> on_host = test_data(hr::Device::open("cpu"));
  bool all_agree = true;
  for (const hr::Device device : hr::Device::all()) {
    const bool agrees = test_data(device) == on_host;
    std::printf("%s: %s\n", device.info().id.c_str(), agrees ? "identical" : "different");
    all_agree = all_agree && agrees;
  }
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
