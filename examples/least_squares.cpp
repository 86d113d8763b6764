// Recursive least squares for a batch of filters. Each step is one spmv and one spr over all of
// them.
//
//     example_least_squares [filters] [n] [steps]

#include <chrono>
#include <cstdio>
#include <headrace/headrace.hpp>

namespace hr = headrace;

/// Learns `truth` from random samples, and returns the largest error of a weight.
float learn(hr::Queue& queue, const hr::View& truth, hr::Index steps) {
  static const hr::Reduce weigh{"gain = -1 / (1 + sum(x * g)); error = sum(x * (w - truth));"};
  static const hr::Map correct{"w += gain * error * g;"};
  static const hr::Reduce judge{"worst = max(abs(w - truth));"};

  const hr::Index filters = truth.shape()[0], n = truth.shape()[1];
  const hr::Array<float> x{queue, {filters, n}}, g{queue, {filters, n}}, w{queue, {filters, n}};
  const hr::Array<float> gain{queue, {filters}}, error{queue, {filters}}, worst{queue, {}};
  const hr::Array<float> covariances{queue, {filters, n * (n + 1) / 2}};
  const hr::Matrix p = hr::symmetric(hr::packed(covariances, n, hr::lower));
  const hr::View start = hr::diag(queue, hr::full(queue, hr::Type::f32, {n}, 100));
  hr::convert(queue, hr::full(start), p);
  hr::zeros(queue, w);

  hr::Generator samples{2};
  for (hr::Index step = 0; step < steps; ++step) {
    samples.normal(queue, x);
    hr::matvec(queue, 1, p, x, 0, g);
    weigh(queue, {{"gain", gain}, {"error", error}, {"x", x}, {"g", g}, {"w", w}, {"truth", truth}},
          {1});
    correct(queue,
            {{"w", w.transposed()}, {"g", g.transposed()}, {"gain", gain}, {"error", error}});
    hr::rank_update(queue, gain, g, p);
  }
  judge(queue, {{"worst", worst}, {"w", w}, {"truth", truth}});
  return worst.download(queue)[0];
}

int main(int argc, char** argv) try {
  const hr::Index filters = argc > 1 ? std::stol(argv[1]) : 100;
  const hr::Index n = argc > 2 ? std::stol(argv[2]) : 16;
  const hr::Index steps = argc > 3 ? std::stol(argv[3]) : 4 * n;
  hr::Queue queue;
  const hr::Array<float> truth{queue, {filters, n}};
  hr::Generator{1}.normal(queue, truth);

  learn(queue, truth, 1);  // compiles the kernels
  const auto start = std::chrono::steady_clock::now();
  const float worst = learn(queue, truth, steps);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("largest error %.3g in %.2f ms\n", worst, time.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
