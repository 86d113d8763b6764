// Each kernel of selections, counts and scatters, on every device. Python's tests have the rest.

#include "array/on_cpu.hpp"

namespace headrace::testing {
namespace {

class Indexes : public OnDevice {
 protected:
  Tensor tensor(const std::vector<int>& values) { return asarray(values, queue().device()); }
};
ON_EVERY_DEVICE(Indexes);

TEST_P(Indexes, SmallSelectionTakesFromEveryTile) {
  const runtime::Scope scope{queue()};
  std::vector<int> values(66000);  // a GPU leaves smaller masks to the host
  std::vector<int> chosen;
  for (int k = 0; k < std::ssize(values); ++k) {
    values[k] = k % 1009 == 7 || k > 65900 ? k : -k;
    if (values[k] > 0) chosen.push_back(k);
  }
  const Tensor x = tensor(values);
  EXPECT_EQ(x[x > 0].to_vector<int>(), chosen);
}

TEST_P(Indexes, SmallCountsInLocalMemoryAndPastIt) {
  const runtime::Scope scope{queue()};
  EXPECT_HOLDS(bincount(tensor({2, 0, 2, 3, 2})), {4}, {1, 0, 3, 1});
  std::vector<int> keys(300);
  std::vector<int> counts(9000);
  for (int k = 0; int& key : keys) ++counts[key = k++ % 200 * 45];
  EXPECT_EQ(bincount(tensor(keys), {}, 9000).to_vector<int>(), counts);
  const Tensor x = astype(tensor({1, 2, 3, 7, 8, -1}), Type::f32);
  const auto [in_bins, edges] = histogram(x, 3, {.range = {{1, 7}}});
  EXPECT_HOLDS(in_bins, {3}, {2, 1, 1});
  EXPECT_HOLDS(edges, {4}, {1, 3, 5, 7});
}

TEST_P(Indexes, SmallScattersTakeTheirValuesInOrder) {
  const runtime::Scope scope{queue()};
  std::vector<int> places(1100, 1);  // a run that takes three launches
  places[5] = places[700] = -1;
  const Tensor rows = astype(counting({1100, 2}), Type::i32);
  const Tensor x = ones({3, 2}, {Type::i32});
  elementwise_at(Elementwise::add, x, {tensor(places)}, rows);
  EXPECT_HOLDS(x, {3, 2}, {1, 1, 1207491, 1208589, 1411, 1413});
  x.assign({tensor(places)}, rows);
  EXPECT_HOLDS(x, {3, 2}, {1, 1, 2198, 2199, 1400, 1401});
}

}  // namespace
}  // namespace headrace::testing
