// Headrace's calls between a SYCL program's own kernels, with no wait and no copy.

#include <complex>
#include <cstdio>
#include <headrace/sycl.hpp>

namespace hr = headrace;
using Complex = std::complex<float>;

namespace {

int failures = 0;

void expect(bool holds, const char* what) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", what);
  failures += holds ? 0 : 1;
}

template <class Call>
void expect_refusal(const char* text, const Call& call) {
  try {
    call();
    expect(false, text);
  } catch (const hr::Error& error) {
    expect(std::string_view{error.what()}.find(text) != std::string_view::npos, text);
  }
}

void multiply_in_order(sycl::queue& own, hr::Queue& queue, int turn) {
  constexpr int n = 1500;
  constexpr int size = n * (n + 1) / 2;
  Complex* const ap = sycl::malloc_device<Complex>(size, own);
  Complex* const x = sycl::malloc_device<Complex>(3 * n, own);
  Complex* const y = sycl::malloc_shared<Complex>(n, own);

  // Each step overwrites or needs the one before it, so only one order gives the result.
  own.parallel_for(size, [=](sycl::id<1> k) { ap[k] = Complex{-7, -7}; });
  hr::full(queue, hr::sycl::view(queue, ap, {size}), Complex{1, 2});
  own.parallel_for(3 * n, [=](sycl::id<1> k) { x[k] = Complex{-7, -7}; });
  hr::eye(queue, hr::sycl::view(queue, x, {3, n}), turn);
  own.parallel_for(n, [=](sycl::id<1> k) { x[n + k] *= 3.0F; });
  const Complex* const second_row = x + n;
  hr::matvec(queue, 1, hr::hermitian(hr::packed(hr::sycl::view(queue, ap, {size}), n, hr::upper)),
             hr::sycl::view(queue, second_row, {n}), 0, hr::sycl::view(queue, y, {n}));
  own.parallel_for(n, [=](sycl::id<1> k) { y[k] += 1.0F; }).wait();

  const int column = turn + 1;
  bool is_right = true;
  for (int i = 0; i < n; ++i)
    is_right = is_right && y[i] == Complex(4, i < column ? 6 : i > column ? -6 : 0);
  expect(is_right, "full, eye and hpmv run between the program's kernels");
  expect_refusal("leaves its memory", [&] { hr::sycl::view(queue, y + 1, {n * n}); });
  expect_refusal("read-only", [&] { hr::zeros(queue, hr::sycl::view(queue, second_row, {n})); });
  for (Complex* memory : {ap, x, y}) sycl::free(memory, own);
}

}  // namespace

int main() {
  sycl::queue own{sycl::property::queue::in_order{}};
  hr::Queue queue = hr::sycl::borrow(own);
  std::printf("%s\n", queue.device().info().name.c_str());
  for (int turn = 0; turn < 5; ++turn) multiply_in_order(own, queue, 100 * turn);

  float on_stack = 0;
  expect_refusal("unified shared memory", [&] { hr::sycl::view(queue, &on_stack, {1}); });
  expect_refusal("in_order", [] { hr::sycl::borrow(sycl::queue{}); });
  return failures == 0 ? 0 : 1;
}
