#include "support/devices.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

class Conversions : public OnDevice {};
ON_EVERY_DEVICE(Conversions);

TEST_P(Conversions, SmallCasesAreExact) {
  Coverage tried = coverage();
  tried.types.push_back(Type::f16);
  check_property(80, [&] {
    const Case c = any_case(tried, every_structure, 70);
    const bool is_square = c.a.rows == c.a.columns;
    MatrixSpec target =
        any_matrix(is_square ? every_structure : std::vector{Structure::general}, 70);
    const bool swapped = target.transposed != c.a.transposed;
    target.rows = swapped ? c.a.columns : c.a.rows;
    target.columns = swapped ? c.a.rows : c.a.columns;
    RC_ASSERT(conversion_fault(queue(), c, target) == "");
  });
}

TEST_P(Conversions, BadArgumentsAreNamed) {
  const Array<float> a{queue(), {2, 3}};
  EXPECT_REFUSED([&] { convert(queue(), full(a), transposed(full(a))); },
                 "source is 2 x 3, but target is 3 x 2");
  EXPECT_REFUSED([&] { convert(queue(), full(a), full(a)); }, "shares elements");
}

}  // namespace
}  // namespace headrace::testing
