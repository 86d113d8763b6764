// The loops of examples/lanczos.cpp and examples/least_squares.cpp on cuBLAS, with the same data
// and output. Scalars stay on the device here too, and small kernels do what cuBLAS has no call
// for.
//
//     examples_on_cublas lanczos N STEPS
//     examples_on_cublas least_squares FILTERS N STEPS        spmv and spr for each filter
//     examples_on_cublas least_squares_full FILTERS N STEPS   batched calls on full matrices

#include <cublas_v2.h>

#include <chrono>
#include <cstdio>
#include <headrace/headrace.hpp>

#include "../examples/tridiagonal.hpp"

namespace hr = headrace;

namespace {

cublasHandle_t blas;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error{cublasGetStatusString(status)};
}

template <class T>
T* at(const hr::View& array) {
  return static_cast<T*>(array.memory().handle);
}

__global__ void advance(int n, double2* previous, double2* v, const double2* w,
                        const double* beta) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  previous[i] = v[i];
  v[i] = {w[i].x / *beta, w[i].y / *beta};
}

__global__ void orthogonalise(int n, double2* w, const double2* v, const double2* previous,
                              const double2* alpha, const double* beta) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  w[i].x -= alpha->x * v[i].x + *beta * previous[i].x;
  w[i].y -= alpha->x * v[i].y + *beta * previous[i].y;
}

double lanczos(hr::Queue& queue, const hr::Matrix& a, int steps) {
  using Vector = hr::Array<std::complex<double>>;
  const int n = static_cast<int>(a.rows());
  const Vector w{queue, {n}}, v{queue, {n}}, previous{queue, {n}}, alphas{queue, {steps}};
  const Vector one_zero = Vector::from(queue, {1, 0});
  const hr::Array<double> betas{queue, {steps}};
  hr::zeros(queue, v);
  hr::Generator{2}.normal(queue, w);
  for (int step = 0; step < steps; ++step) {
    double2* const alpha = at<double2>(alphas) + step;
    double* const beta = at<double>(betas) + step;
    check(cublasDznrm2(blas, n, at<double2>(w), 1, beta));
    advance<<<n / 256 + 1, 256>>>(n, at<double2>(previous), at<double2>(v), at<double2>(w), beta);
    check(cublasZhpmv(blas, CUBLAS_FILL_MODE_LOWER, n, at<double2>(one_zero),
                      at<double2>(a.elements()), at<double2>(v), 1, at<double2>(one_zero) + 1,
                      at<double2>(w), 1));
    check(cublasZdotc(blas, n, at<double2>(v), 1, at<double2>(w), 1, alpha));
    orthogonalise<<<n / 256 + 1, 256>>>(n, at<double2>(w), at<double2>(v), at<double2>(previous),
                                        alpha, beta);
  }
  std::vector<double> diagonal;
  for (const std::complex<double> alpha : alphas.download(queue)) diagonal.push_back(alpha.real());
  return largest_of_tridiagonal(diagonal, betas.download(queue));
}

// A warp has one filter.
__global__ void correct(int n, const float* x, const float* g, const float* truth, float* w,
                        float* gains, float* scaled_g) {
  const int end = (blockIdx.x + 1) * n;
  float square = 0;
  float error = 0;
  for (int i = end - n + threadIdx.x; i < end; i += 32) {
    square += x[i] * g[i];
    error += x[i] * (w[i] - truth[i]);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    square += __shfl_xor_sync(~0U, square, lanes);
    error += __shfl_xor_sync(~0U, error, lanes);
  }
  const float gain = gains[blockIdx.x] = -1 / (1 + square);
  for (int i = end - n + threadIdx.x; i < end; i += 32) {
    w[i] += gain * error * g[i];
    scaled_g[i] = gain * g[i];
  }
}

double least_squares(hr::Queue& queue, const hr::View& truth, int steps, bool is_full) {
  static const hr::Reduce judge{"worst = max(abs(w - truth));"};
  using Floats = hr::Array<float>;
  const int filters = static_cast<int>(truth.shape()[0]);
  const int n = static_cast<int>(truth.shape()[1]);
  const Floats x{queue, {filters, n}}, g{queue, {filters, n}}, w{queue, {filters, n}};
  const Floats scaled_g{queue, {filters, n}}, gains{queue, {filters}}, worst{queue, {}};
  const Floats p{queue,
                 is_full ? hr::Extents{filters, n, n} : hr::Extents{filters, n * (n + 1) / 2}};
  const Floats one_zero = Floats::from(queue, {1, 0});
  const hr::View start = hr::diag(queue, hr::full(queue, hr::Type::f32, {n}, 100));
  hr::convert(queue, hr::full(start), is_full ? hr::full(p) : hr::packed(p, n, hr::lower));
  hr::zeros(queue, w);

  const float* const one = at<float>(one_zero);
  const hr::Index size = p.strides()[0];
  hr::Generator samples{2};
  for (int step = 0; step < steps; ++step) {
    samples.normal(queue, x);
    if (is_full) {
      check(cublasSgemvStridedBatched(blas, CUBLAS_OP_T, n, n, one, at<float>(p), n, size,
                                      at<float>(x), 1, n, one + 1, at<float>(g), 1, n, filters));
    }
    for (int k = 0; !is_full && k < filters; ++k) {
      check(cublasSspmv(blas, CUBLAS_FILL_MODE_LOWER, n, one, at<float>(p) + k * size,
                        at<float>(x) + k * n, 1, one + 1, at<float>(g) + k * n, 1));
    }
    correct<<<filters, 32>>>(n, at<float>(x), at<float>(g), at<float>(truth), at<float>(w),
                             at<float>(gains), at<float>(scaled_g));
    if (is_full) {
      check(cublasSgemmStridedBatched(blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, 1, one,
                                      at<float>(scaled_g), n, n, at<float>(g), n, n, one,
                                      at<float>(p), n, size, filters));
    }
    for (int k = 0; !is_full && k < filters; ++k) {
      check(cublasSspr(blas, CUBLAS_FILL_MODE_LOWER, n, at<float>(gains) + k, at<float>(g) + k * n,
                       1, at<float>(p) + k * size));
    }
  }
  judge(queue, {{"worst", worst}, {"w", w}, {"truth", truth}});
  return worst.download(queue)[0];
}

template <class Loop>
void report(const char* format, int steps, const Loop& loop) {
  loop(2);
  const auto start = std::chrono::steady_clock::now();
  const double result = loop(steps);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf(format, result, time.count());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv, argv + argc};
  hr::Queue queue = hr::Queue::borrow(hr::Device::open("cuda"), nullptr);
  check(cublasCreate(&blas));
  check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  if (words.at(1) == "lanczos") {
    const hr::Index n = std::stol(words.at(2));
    const hr::Matrix a =
        hr::hermitian(hr::packed(queue.allocate(hr::Type::c64, {n * (n + 1) / 2}), n, hr::lower));
    hr::Generator{1}.uniform(queue, a, {.low = -1, .high = 1});
    report("largest eigenvalue %.12g in %.2f ms\n", std::stoi(words.at(3)),
           [&](int steps) { return lanczos(queue, a, steps); });
  } else {
    const hr::Array<float> truth{queue, {std::stol(words.at(2)), std::stol(words.at(3))}};
    hr::Generator{1}.normal(queue, truth);
    report("largest error %.3g in %.2f ms\n", std::stoi(words.at(4)), [&](int steps) {
      return least_squares(queue, truth, steps, words[1] == "least_squares_full");
    });
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
