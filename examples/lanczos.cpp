// The largest eigenvalue of a packed Hermitian matrix, by Lanczos's method. The coefficients stay
// on the device, so the loop never waits.
//
//     example_lanczos [n] [steps]

#include <chrono>
#include <cstdio>
#include <headrace/headrace.hpp>

#include "tridiagonal.hpp"

namespace hr = headrace;
using Complex = std::complex<double>;

double largest_eigenvalue(hr::Queue& queue, const hr::Matrix& a, hr::Index steps) {
  static const hr::Map advance{"previous = v; v = w / beta;"};
  static const hr::Reduce project{"alpha = real(sum(conj(v) * w));"};
  static const hr::Map orthogonalise{"w -= alpha * v + beta * previous;"};

  const hr::Index n = a.rows();
  const hr::Array<Complex> w{queue, {n}}, v{queue, {n}}, previous{queue, {n}};
  const hr::Array<double> alphas{queue, {steps}}, betas{queue, {steps}};
  hr::zeros(queue, v);
  hr::Generator{2}.normal(queue, w);
  for (hr::Index step = 0; step < steps; ++step) {
    const hr::View alpha = alphas.slice(step, 1), beta = betas.slice(step, 1);
    hr::nrm2(queue, w, beta);
    advance(queue, {{"previous", previous}, {"v", v}, {"w", w}, {"beta", beta}});
    hr::matvec(queue, 1, a, v, 0, w);
    project(queue, {{"alpha", alpha}, {"v", v}, {"w", w}});
    orthogonalise(queue,
                  {{"w", w}, {"v", v}, {"previous", previous}, {"alpha", alpha}, {"beta", beta}});
  }
  return largest_of_tridiagonal(alphas.download(queue), betas.download(queue));
}

int main(int argc, char** argv) try {
  const hr::Index n = argc > 1 ? std::stol(argv[1]) : 500;
  const hr::Index steps = argc > 2 ? std::stol(argv[2]) : 100;
  hr::Queue queue;
  const hr::Array<Complex> ap{queue, {n * (n + 1) / 2}};
  const hr::Matrix a = hr::hermitian(hr::packed(ap, n, hr::lower));
  hr::Generator{1}.uniform(queue, a, {.low = -1, .high = 1});

  largest_eigenvalue(queue, a, 2);  // compiles the kernels
  const auto start = std::chrono::steady_clock::now();
  const double largest = largest_eigenvalue(queue, a, steps);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("largest eigenvalue %.12g in %.2f ms\n", largest, time.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
