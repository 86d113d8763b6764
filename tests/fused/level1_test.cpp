#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/guarded_buffer.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::IsNan;
using Complex = std::complex<float>;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

long double magnitude(Wide value) { return std::abs(value.real()) + std::abs(value.imag()); }

struct VectorCase {
  std::string routine;
  Type type = Type::f32;
  Index n = 0;
  Index members = 0;  // 0 for no batch
  Index incx = 1;
  Index incy = 1;
  Index shift = 0;
  bool device_scalars = false;
  bool real_factor = false;
  bool shared_x = false;
  Index seed = 0;
};

/// Random vectors, one for each member, among NaN.
class Vectors {
 public:
  Vectors(Queue& queue, const VectorCase& c, std::mt19937_64& random, Type type, Index n,
          Index increment, bool shared = false)
      : members_{shared ? 0 : c.members},
        n_{n},
        increment_{increment},
        stride_{n * std::abs(increment) + c.shift},
        buffer_{queue, type, std::max<Index>(members_, 1) * stride_, c.shift} {
    for (Index member = 0; member < std::max<Index>(members_, 1); ++member) {
      for (Index i = 0; i < n; ++i) {
        values_.push_back(random_element(random, type));
        buffer_.set(position(member, i), values_.back());
      }
    }
  }

  Wide at(Index member, Index i = 0) const { return values_[(members_ > 0 ? member : 0) * n_ + i]; }
  void set(Index member, Index i, Wide value) {
    values_[member * n_ + i] = value;
    buffer_.set(position(member, i), value);
  }
  void expect(Index member, Index i, Expected value) { buffer_.expect(position(member, i), value); }
  std::string fault(long double tolerance) { return buffer_.first_fault(tolerance); }

  View upload() { return view({members_, n_}, {stride_, increment_}, {n_}, {increment_}); }
  View upload_numbers() { return view({members_}, {stride_}, {}, {}); }

 private:
  Index position(Index member, Index i) const {
    return member * stride_ + (increment_ < 0 ? i - (n_ - 1) : i) * increment_;
  }

  View view(Extents batch_shape, Extents batch_strides, Extents shape, Extents strides) {
    const View all = buffer_.upload();
    return {all.memory(), all.type(), all.byte_offset() + position(0, 0) * size_of(all.type()),
            members_ > 0 ? batch_shape : shape, members_ > 0 ? batch_strides : strides};
  }

  Index members_;
  Index n_;
  Index increment_;
  Index stride_;
  GuardedBuffer buffer_;
  std::vector<Wide> values_;
};

long double tolerance_of(Type type) { return real_type(type) == Type::f64 ? 0x1p-49 : 0x1p-20; }

/// Each of these routines multiplies the pairs (x, y) by a matrix.
std::string map_fault(Queue& queue, const VectorCase& c) {
  std::mt19937_64 random(c.seed);
  const std::string& name = c.routine;
  const bool writes_x = name != "axpy" && name != "copy";
  const bool shares_scalars = !c.device_scalars;
  Vectors x{queue, c, random, c.type, c.n, c.incx, c.shared_x && !writes_x};
  Vectors y{queue, c, random, c.type, c.n, c.incy};
  Vectors s{queue, c, random, c.real_factor ? real_type(c.type) : c.type, 1, 1, shares_scalars};
  Vectors cosine{queue, c, random, real_type(c.type), 1, 1, shares_scalars};
  Vectors param{queue, c, random, real_type(c.type), 5, 1, shares_scalars};
  for (Index member = 0; member < (shares_scalars ? 1 : std::max<Index>(c.members, 1)); ++member) {
    param.set(member, 0, static_cast<long double>((c.seed + member) % 4 - 2));
  }

  for (Index member = 0; member < std::max<Index>(c.members, 1); ++member) {
    std::array<Wide, 4> h{1, 0, s.at(member), 1};  // by rows
    if (name == "scal") h = {s.at(member), 0, 0, 1};
    if (name == "copy") h = {1, 0, 1, 0};
    if (name == "swap") h = {0, 1, 1, 0};
    if (name == "rot") h = {cosine.at(member), s.at(member), -conj(h[2]), cosine.at(member)};
    if (name == "rotm") {
      const auto p = [&](Index k) { return param.at(member, k); };
      h = {p(1), p(3), p(2), p(4)};
      if (p(0).real() == 0) h[0] = h[3] = 1;
      if (p(0).real() == 1) h = {p(1), 1, -1, p(4)};
      if (p(0).real() == -2) h = {1, 0, 0, 1};
    }
    for (Index i = 0; i < c.n; ++i) {
      const auto row = [&](Wide left, Wide right) {
        const Wide a = left * x.at(member, i), b = right * y.at(member, i);
        return Expected{}.add(a, 1).add(b, 1);
      };
      if (writes_x) x.expect(member, i, row(h[0], h[1]));
      y.expect(member, i, row(h[2], h[3]));
    }
  }

  const auto scalar = [&](Vectors& from) {
    return c.device_scalars ? Scalar{from.upload_numbers()} : Scalar{from.at(0)};
  };
  const View xs = x.upload(), ys = y.upload();
  if (name == "axpy") axpy(queue, scalar(s), xs, ys);
  if (name == "scal") scal(queue, scalar(s), xs);
  if (name == "copy") copy(queue, xs, ys);
  if (name == "swap") swap(queue, xs, ys);
  if (name == "rot") rot(queue, xs, ys, scalar(cosine), scalar(s));
  if (name == "rotm" && c.device_scalars) rotm(queue, xs, ys, param.upload());
  if (name == "rotm" && !c.device_scalars) {
    std::array<double, 5> host{};
    for (int k = 0; k < 5; ++k) host[k] = static_cast<double>(param.at(0, k).real());
    rotm(queue, xs, ys, host);
  }
  return x.fault(tolerance_of(c.type)) + y.fault(tolerance_of(c.type));
}

std::string sum_fault(Queue& queue, const VectorCase& c) {
  std::mt19937_64 random(c.seed);
  const std::string& name = c.routine;
  const bool is_norm = name == "nrm2" || name == "asum";
  const Type type = name == "dsdot" ? Type::f64 : is_norm ? real_type(c.type) : c.type;
  Vectors x{queue, c, random, c.type, c.n, c.incx, c.shared_x};
  Vectors y{queue, c, random, c.type, c.n, c.incy};
  Vectors start{queue, c, random, c.type, 1, 1, !c.device_scalars};
  Vectors result{queue, c, random, type, 1, 1};
  for (Index member = 0; member < std::max<Index>(c.members, 1); ++member) {
    Expected sum;
    if (name == "sdsdot") sum.add(start.at(member), 1);
    for (Index i = 0; i < c.n; ++i) {
      const Wide element = x.at(member, i);
      Wide term = (name == "dotc" ? conj(element) : element) * y.at(member, i);
      if (is_norm) term = name == "asum" ? magnitude(element) : norm(element);
      sum.add(term, 1);
    }
    if (name == "nrm2") sum = {sqrt(sum.value), std::sqrt(sum.scale)};
    result.expect(member, 0, sum);
  }

  const View xs = x.upload(), ys = y.upload(), results = result.upload_numbers();
  if (name == "dot") dot(queue, xs, ys, results);
  if (name == "dotc") dotc(queue, xs, ys, results);
  if (name == "dsdot") dsdot(queue, xs, ys, results);
  if (name == "nrm2") nrm2(queue, xs, results);
  if (name == "asum") asum(queue, xs, results);
  if (name == "sdsdot") {
    sdsdot(queue, c.device_scalars ? Scalar{start.upload_numbers()} : Scalar{start.at(0)}, xs, ys,
           results);
  }
  return result.fault(2 * tolerance_of(type));
}

std::string place_fault(Queue& queue, const VectorCase& c) {
  std::mt19937_64 random(c.seed);
  const Index members = std::max<Index>(c.members, 1);
  const int sign = c.routine == "iamax" ? 1 : -1;
  Vectors x{queue, c, random, c.type, c.n, c.incx};
  std::vector<Index> expected(members, c.n == 0 ? -1 : 0);
  for (Index member = 0; member < members; ++member) {
    for (Index i = 0; i < c.n; ++i) {
      // Few values, so that sums are exact and ties are common.
      const Wide value = x.at(member, i) * 16.L;
      x.set(member, i, {std::round(value.real()), std::round(value.imag())});
      if (sign * magnitude(x.at(member, i)) > sign * magnitude(x.at(member, expected[member]))) {
        expected[member] = i;
      }
    }
  }
  const Array<Index> places{queue, {members}};
  (sign > 0 ? iamax : iamin)(queue, x.upload(), places);
  const std::vector<Index> found = places.download(queue);
  const auto [is, wanted] = std::ranges::mismatch(found, expected);
  return is == found.end() ? "" : fmt::format("a place is {}, not {}", *is, *wanted);
}

std::string fault(Queue& queue, VectorCase c) {
  const std::string& name = c.routine;
  if (name == "rotm") c.type = real_type(c.type);
  if (name.ends_with("sdot")) c.type = Type::f32;
  if (name.ends_with("sdot") && !queue.device().supports(Type::f64)) return "";
  const bool is_sum = name.find("dot") != std::string::npos || name == "nrm2" || name == "asum";
  const std::string found = name[0] == 'i' ? place_fault(queue, c)
                            : is_sum       ? sum_fault(queue, c)
                                           : map_fault(queue, c);
  if (found.empty()) return "";
  return fmt::format("{} {} n={} members={} incx={} incy={} device_scalars={}: {}", name,
                     name_of(c.type), c.n, c.members, c.incx, c.incy, c.device_scalars, found);
}

class Level1 : public OnDevice {
 protected:
  /// Such a device takes a second to compile each program.
  bool is_emulated() { return coverage().types.size() < 4; }

  bool is_twin() { return coverage().types.size() == 1; }

  template <class Result, class T>
  Result result_of(void (*routine)(Queue&, const View&, const View&), const std::vector<T>& x,
                   bool reversed = false) {
    const Array<Result> result{queue(), {}};
    const Index n = std::ssize(x);
    routine(queue(), reversed ? array(x).slice(n - 1, n, -1) : View{array(x)}, result);
    return result.download(queue())[0];
  }
};

/// The same, but not on a twin.
class Level1Cases : public Level1 {
 protected:
  void SetUp() override {
    Level1::SetUp();
    if (!IsSkipped() && !HasFailure() && is_twin()) GTEST_SKIP() << "its device runs this";
  }
};

TEST_P(Level1, AgreesWithTheDefinition) {
  const std::vector<Type> types = coverage().types;
  if (is_emulated()) {
    for (const char* name : is_twin() ? std::vector{"iamin"} : std::vector{"axpy", "nrm2"}) {
      EXPECT_EQ(fault(queue(), {name, types.back(), 700, 3, -2, 1, 1, true}), "");
    }
    return;
  }
  const std::vector<std::string> names{"axpy",  "scal",   "copy", "swap", "rot",   "rotm", "dot",
                                       "dsdot", "sdsdot", "dotc", "nrm2", "iamax", "asum", "iamin"};
  check_property(info().is_gpu ? 150 : 1500, [&] {
    const std::vector<Index> increments{1, 1, 1, -1, 2, -3};
    const VectorCase c{.routine = any_of(names),
                       .type = any_of(types),
                       .n = any_from(0, any_of<Index>({3, 70, 70, 2500})),
                       .members = any_of<Index>({0, 0, 1, 2, 5}),
                       .incx = any_of(increments),
                       .incy = any_of(increments),
                       .shift = any_from(0, 3),
                       .device_scalars = any_bool(),
                       .real_factor = any_bool(),
                       .shared_x = any_bool(),
                       .seed = any_from(0, 1000)};
    RC_ASSERT(fault(queue(), c) == "");
  });
}

TEST_P(Level1, BadArgumentsIncludeWideSumsWithoutF64) {
  if (is_twin()) GTEST_SKIP() << "its device runs this";
  const auto x = array<float>({0x1p20F, 1, -0x1p20F});
  const auto y = array<float>({0x1p20F, 1, 0x1p20F});
  const auto result = array<float>({0});
  const auto call = [&] { sdsdot(queue(), 2, x, y, result); };
  if (queue().device().supports(Type::f64)) {
    call();
    EXPECT_THAT(result.download(queue()), ElementsAre(3));
    return;
  }
  EXPECT_REFUSED(call, "does not support type f64", Error::Kind::unsupported);
  EXPECT_REFUSED([&] { dsdot(queue(), x, y, result); }, "dsdot: ", Error::Kind::unsupported);
}

TEST_P(Level1, NormNeitherOverflowsNorUnderflows) {
  if (is_twin()) GTEST_SKIP() << "its device runs this";
  EXPECT_FLOAT_EQ(result_of<float>(nrm2, std::vector{1e20F, 0.F, 0.F, 0.F}), 1e20F);
  for (int exponent = -124; exponent <= 125; exponent += 3) {
    const float unit = std::ldexp(1.F, exponent);
    EXPECT_FLOAT_EQ(result_of<float>(nrm2, std::vector{3 * unit, 0.F, -4 * unit, 0.F}), 5 * unit);
  }
  EXPECT_EQ(result_of<float>(nrm2, std::vector{1.F, -INFINITY, 0.F, 1e30F}), INFINITY);
  EXPECT_THAT(result_of<float>(nrm2, std::vector{1e30F, not_a_number, 0.F, INFINITY}), IsNan());
}

TEST_P(Level1Cases, NormCoversTheWholeRange) {
  EXPECT_FLOAT_EQ(result_of<float>(nrm2, std::vector{1e20F}), 1e20F);
  EXPECT_EQ(result_of<float>(nrm2, std::vector{0x3p-149F, 0x4p-149F}), 0x5p-149F);
  EXPECT_DOUBLE_EQ(result_of<double>(nrm2, std::vector(4, 1e-200)), 2e-200);
  for (int exponent = -1074; exponent <= 1021; exponent += 5) {
    const double unit = std::ldexp(1., exponent);
    EXPECT_DOUBLE_EQ(result_of<double>(nrm2, std::vector{3 * unit, -4 * unit}), 5 * unit);
  }
  const auto rows = array<float>({3, 4, 3e30F, 4e30F}), norms = array<float>({0, 0});
  nrm2(queue(), {rows.memory(), Type::f32, 0, {2, 2}, {2, 1}}, norms);
  EXPECT_THAT(norms.download(queue()), ElementsAre(5, FloatEq(5e30F)));
  EXPECT_NEAR(result_of<float>(nrm2, std::vector(5, 10.F), true), 22.3607, 1e-4);
}

TEST_P(Level1Cases, ComplexSizesAddTheirParts) {
  EXPECT_EQ(result_of<float>(asum, std::vector{Complex{3, 4}}), 7);
  EXPECT_EQ(result_of<Index>(iamax, std::vector{Complex{6, 0}, Complex{3, -4}}), 1);
}

TEST_P(Level1Cases, PlacesAreTheFirstOfTheirKind) {
  EXPECT_EQ(result_of<Index>(iamax, std::vector(9, 0.F)), 0);
  EXPECT_EQ(result_of<Index>(iamax, std::vector<float>{}), -1);
  EXPECT_EQ(result_of<Index>(iamin, std::vector{2.F, not_a_number, 0.F, not_a_number}), 1);
}

TEST_P(Level1Cases, ScalingByZeroKeepsNan) {
  const auto x = array<float>({not_a_number, INFINITY});
  scal(queue(), 0, x);
  EXPECT_THAT(x.download(queue()), ElementsAre(IsNan(), IsNan()));
}

TEST_P(Level1Cases, WhatAddsNothingIgnoresNan) {
  const auto x = array<float>({not_a_number, INFINITY});
  const auto y = array<float>({1, 2});
  axpy(queue(), 0, x, y);
  axpy(queue(), array<float>({0}), x, y);
  rotm(queue(), x, y, array<float>({-2, 3, 3, 3, 3}));
  rotm(queue(), x, y, {-2, 3, 3, 3, 3});
  EXPECT_THAT(y.download(queue()), ElementsAre(1, 2));
}

TEST_P(Level1Cases, HalvesAreWidenedFirst) {
  const auto x = array<Float16>({{0x5CB0}});  // 300
  const auto result = array<float>({0});
  dot(queue(), x, x, result);
  EXPECT_THAT(result.download(queue()), ElementsAre(90000));
}

TEST_P(Level1Cases, RealRotationsFollowBlas) {
  const auto a = array<float>({4, 3, -3, 0, 2, 0, 3e30F});
  const auto b = array<float>({3, 4, -4, -2, 0, 0, 4e30F});
  const Array<float> c{queue(), {7}}, s{queue(), {7}};
  rotg(queue(), a, b, c, s);
  const auto are = [](auto... values) { return ElementsAre(FloatEq(values)...); };
  EXPECT_THAT(a.download(queue()), are(5, 5, -5, -2, 2, 0, 5e30F));
  EXPECT_THAT(b.download(queue()), are(.6F, 1 / .6F, 1 / .6F, 1, 0, 0, 1 / .6F));
  EXPECT_THAT(c.download(queue()), are(.8F, .6F, .6F, 0, 1, 1, .6F));
  EXPECT_THAT(s.download(queue()), are(.6F, .8F, .8F, 1, 0, 0, .8F));
}

TEST_P(Level1Cases, ComplexRotationsClearB) {
  const std::vector<Complex> as{{1, 2}, 0, {3, -1}, 0, {1e30F, 0}, {0, 1e-30F}};
  const std::vector<Complex> bs{{-2, 5}, {3, 4}, 0, 0, {0, 2e30F}, {1e-30F, 1e-30F}};
  const auto a = array(as), b = array(bs), s = array(bs);
  const Array<float> c{queue(), {as.size()}};
  rotg(queue(), a, b, c, s);
  EXPECT_EQ(b.download(queue()), bs);
  for (std::size_t k = 0; k < as.size(); ++k) {
    const float cosine = c.download(queue())[k], room = 1e-6F * (abs(as[k]) + abs(bs[k]));
    const Complex sine = s.download(queue())[k];
    EXPECT_LE(abs(cosine * as[k] + sine * bs[k] - a.download(queue())[k]), room);
    EXPECT_LE(abs(cosine * bs[k] - conj(sine) * as[k]), room);
    EXPECT_NEAR(cosine * cosine + norm(sine), 1, 1e-6);
  }
}

TEST_P(Level1Cases, ModifiedRotationsClearYAndKeepScalesInRange) {
  const std::vector<double> d1s{2, 1, 1e-200, 1e150, 4e10}, d2s{1, 3, 1e-190, 1e-20, 2e-2};
  const std::vector<double> xs{3, 1, 2, 1e-80, 1e-5}, ys{1, 2, 3, 1e10, 10};
  const auto d1 = array(d1s), d2 = array(d2s), x1 = array(xs), x = array(xs), y = array(ys);
  Array<double> param{queue(), {5, 5}};
  param.upload(queue(), std::vector(25, 7.));
  rotmg(queue(), d1, d2, x1, y, param);
  const auto columns = [](const View& v) { return View{v.memory(), v.type(), 0, {5, 1}, {1, 1}}; };
  rotm(queue(), columns(x), columns(y), param);
  const std::vector<double> h = param.download(queue());
  EXPECT_THAT((std::array{h[0], h[1], h[4], h[5], h[7], h[8], h[10]}),
              ElementsAre(0, 7, 7, 1, 7, 7, -1));
  for (std::size_t k = 0; k < 5; ++k) {
    const double first = d1.download(queue())[k], second = d2.download(queue())[k];
    const double top = x1.download(queue())[k], rest = y.download(queue())[k];
    const double size = d1s[k] * xs[k] * xs[k] + d2s[k] * ys[k] * ys[k];
    EXPECT_NEAR(x.download(queue())[k] / top, 1, 1e-14);
    EXPECT_NEAR(first * top * top / size, 1, 1e-14);
    EXPECT_LT(second * rest * rest / size, 1e-28);
    EXPECT_LT(std::max(std::abs(std::log2(first)), std::abs(std::log2(second))), 24);
  }
}

TEST_P(Level1, ModifiedRotationsThatDoNothingOrFail) {
  if (is_twin()) GTEST_SKIP() << "its device runs this";
  const auto d1 = array<float>({1, -1}), d2 = array<float>({0, 1}), x1 = array<float>({2, 2});
  Array<float> param{queue(), {2, 5}};
  param.upload(queue(), std::vector(10, 7.F));
  rotmg(queue(), d1, d2, x1, 3, param);
  EXPECT_THAT(param.download(queue()), ElementsAre(-2, 7, 7, 7, 7, -1, 0, 0, 0, 0));
  EXPECT_THAT(x1.download(queue()), ElementsAre(2, 0));
}

TEST_P(Level1, BadArgumentsAreNamedWithTheirRoutine) {
  Queue& q = queue();
  const Array<float> x{q, {4}}, y{q, {5}}, batch{q, {3, 4}}, one{q, {}};
  EXPECT_REFUSED([&] { axpy(q, 1, x, y); }, "axpy: x has shape [4], but must be [5]");
  EXPECT_REFUSED([&] { scal(q, Complex{1, 2}, x); }, "scal: alpha = 1+2i is complex");
  EXPECT_REFUSED([&] { scal(q, y, batch); }, "alpha has shape [5], but must be [3]");
  EXPECT_REFUSED([&] { swap(q, batch, x); }, "y has shape [4], but must be [3, 4]");
  EXPECT_REFUSED([&] { asum(q, batch, one); }, "asum: x has shape [3, 4]");
  EXPECT_REFUSED([&] { iamax(q, x, one); }, "result has type f32, but must be i64");
  EXPECT_REFUSED([&] { rotm(q, x, x, x); }, "rotm: param has shape [4], but must be [5]");
  EXPECT_REFUSED([&] { nrm2(q, Array<int>{q, {4}}, one); }, "nrm2: x has type i32");
  EXPECT_REFUSED([&] { copy(q, y.slice(0, 4), y.slice(1, 4)); }, "copy: y ");
  EXPECT_REFUSED([&] { dot(q, x, x, x.slice(1, 1)); }, "dot: result ");
}

ON_EVERY_DEVICE(Level1);
ON_EVERY_DEVICE(Level1Cases);

}  // namespace
}  // namespace headrace::testing
