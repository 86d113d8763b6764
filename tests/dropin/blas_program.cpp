// Calls libheadrace_blas.so as the only BLAS, with no xerbla. Its argument names what to try.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <thread>
#include <vector>

using Complex = std::complex<float>;

extern "C" {
void dgemv_(const char* trans, const int* m, const int* n, const double* alpha, const double* a,
            const int* lda, const double* x, const int* incx, const double* beta, double* y,
            const int* incy);
void cblas_dgemv(int layout, int trans, int m, int n, double alpha, const double* a, int lda,
                 const double* x, int incx, double beta, double* y, int incy);
void cblas_cgbmv(int layout, int trans, int m, int n, int kl, int ku, const void* alpha,
                 const void* a, int lda, const void* x, int incx, const void* beta, void* y,
                 int incy);
void cblas_chpr(int layout, int uplo, int n, float alpha, const void* x, int incx, void* ap);
void cblas_dsyr(int layout, int uplo, int n, double alpha, const double* x, int incx, double* a,
                int lda);
void cblas_dtbmv(int layout, int uplo, int trans, int diag, int n, int k, const double* a, int lda,
                 double* x, int incx);
void cblas_dtrsv(int layout, int uplo, int trans, int diag, int n, const double* a, int lda,
                 double* x, int incx);
void cblas_daxpy(int n, double alpha, const double* x, int incx, double* y, int incy);
void cblas_dcopy(int n, const double* x, int incx, double* y, int incy);
void cblas_dscal(int n, double alpha, double* x, int incx);
double cblas_ddot(int n, const double* x, int incx, const double* y, int incy);
double cblas_dnrm2(int n, const double* x, int incx);
std::size_t cblas_idamax(int n, const double* x, int incx);
int idamax_(const int* n, const double* x, const int* incx);
void cblas_dspmv(int layout, int uplo, int n, double alpha, const double* ap, const double* x,
                 int incx, double beta, double* y, int incy);

using Wide = std::int64_t;
Wide isamax_64_(const Wide* n, const float* x, const Wide* incx);
float cblas_sdot_64(Wide n, const float* x, Wide incx, const float* y, Wide incy);
void scipy_cblas_sgemv64_(int layout, int trans, Wide m, Wide n, float alpha, const float* a,
                          Wide lda, const float* x, Wide incx, float beta, float* y, Wide incy);
}

namespace {

enum { by_rows = 101, by_columns, plain = 111, transposed, upper = 121, lower, unit = 132 };

std::atomic<int> allocations = 0;

void print(const std::vector<double>& values) {
  for (const double value : values) std::printf("%g ", value);
}

void various() {
  std::vector<Complex> a(64), x(16), y(16);
  std::vector<double> real_a(64), real_x(16);
  const Complex alpha{0.7F, -2}, beta = 0;
  cblas_cgbmv(by_columns, transposed, 5, 4, 1, 2, &alpha, a.data(), 6, x.data(), -1, &beta,
              y.data(), 2);
  cblas_cgbmv(by_rows, transposed, 5, 4, 1, 2, &alpha, a.data(), 6, x.data(), -1, &beta, y.data(),
              2);
  cblas_chpr(by_rows, upper, 3, 0.1F, x.data(), 1, a.data());
  cblas_dtbmv(by_columns, lower, plain, unit, 7, 2, real_a.data(), 3, real_x.data(), 1);
  cblas_daxpy(7, 0.5, real_a.data(), -2, real_x.data(), 1);
}

void bad_arguments() {
  std::vector<double> y{5, 6};
  const int one = 1, two = 2;
  dgemv_("n", &two, &two, y.data(), y.data(), &one, y.data(), &one, y.data(), y.data(), &one);
  cblas_dgemv(by_rows, plain, -1, 2, 1, y.data(), 2, y.data(), 1, 0, y.data(), 1);
  print(y);
}

void liberties() {
  const std::vector<double> a{1, 2, 3, 4};
  std::vector<double> x{1, 1};
  cblas_dgemv(by_rows, plain, 2, 2, 1, a.data(), 2, x.data(), 1, 0, x.data(), 1);
  print(x);
  cblas_dgemv(by_rows, plain, 2, 2, 0, nullptr, 2, nullptr, 1, 2, x.data(), 1);
  print(x);
}

/// Level 1's conventions, on vectors too long for the plain loops.
void vectors() {
  const int n = 900, none = 0, one = 1;
  const std::vector<double> ones(n, 1), tiny(4, 1e-200);
  std::vector<double> x(n), sum{0};
  print({1. * idamax_(&n, x.data(), &one), 1. * idamax_(&none, x.data(), &one)});
  cblas_daxpy(n, 2, ones.data(), 1, sum.data(), 0);
  cblas_dcopy(n, ones.data(), 0, x.data(), 1);
  cblas_daxpy(n - 1, 1, x.data(), 1, &x[1], 1);  // 1, 2, 3, ...
  cblas_daxpy(n, 0, nullptr, 1, x.data(), 1);
  cblas_dscal(n, 5, x.data(), -1);
  print({sum[0], x.back(), static_cast<double>(cblas_idamax(n, x.data(), 1)),
         cblas_dnrm2(n, ones.data(), -1), cblas_dnrm2(4, tiny.data(), 1) * 1e200});
  cblas_dscal(n / 3, 2, x.data(), 3);
  print({x[3], x[4], cblas_ddot(n / 3, x.data(), -3, ones.data(), 1)});
}

/// The threads' outputs interleave, so writing back more than its own would undo another's work.
void threads() {
  constexpr int count = 4, n = 40;
  const std::vector<double> a(std::size_t{n} * n, 1), x(n, 1);
  std::vector<double> y(std::size_t{n} * count);
  std::vector<std::thread> workers;
  workers.reserve(count);
  for (int i = 0; i < count; ++i) {
    workers.emplace_back([&, i] {
      for (int turn = 0; turn < 200; ++turn) {
        cblas_dgemv(by_columns, plain, n, n, i + 1, a.data(), n, x.data(), 1, 1, &y[i], count);
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  print(y);
}

void warm_calls() {
  constexpr int n = 50;
  std::vector<double> a(std::size_t{n} * n), x(n), y(n);
  for (int turn = 0; turn < 2; ++turn) {
    allocations = 0;
    cblas_dgemv(by_rows, plain, n, n, 1, a.data(), n, x.data(), -1, 0, y.data(), 1);
    cblas_dsyr(by_columns, upper, n, 1, x.data(), 1, a.data(), n);
    cblas_dtrsv(by_columns, upper, plain, unit, n, a.data(), n, x.data(), 1);
    std::printf("%d ", allocations.load());
  }
}

/// Pages that are only read take no memory.
void long_operands() {
  const Wide n = (Wide{1} << 31) + 5, one = 1;
  const std::size_t bytes = n * sizeof(float);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) std::abort();
  madvise(pages, bytes, MADV_HUGEPAGE);
  auto* const x = static_cast<float*>(pages);
  x[0] = 2;
  x[n - 1] = 3;
  std::printf("%jd ", std::intmax_t{isamax_64_(&n, x, &one)});
  float long_column = 0, far_columns = 0;
  scipy_cblas_sgemv64_(by_columns, transposed, n, 1, 1, x, n, x, 1, 0, &long_column, 1);
  scipy_cblas_sgemv64_(by_columns, plain, 1, 2, 1, x, n - 1, x, 1 - n, 0, &far_columns, 1);
  print({cblas_sdot_64(n, x, 1, x, 1), long_column, far_columns});
}

/// Prints how many children got their product right. The first fork races with the first call.
void forks() {
  constexpr int n = 600;
  const std::vector<double> ones(n * (n + 1) / 2, 1);
  const auto is_right = [&] {
    std::vector<double> y(n);
    cblas_dspmv(by_columns, upper, n, 1, ones.data(), ones.data(), 1, 0, y.data(), 1);
    return y == std::vector<double>(n, n);
  };
  const std::jthread caller{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) is_right();
  }};
  int right = 0;
  for (int turn = 0; turn < 30; ++turn) {
    if (turn == 20) is_right();  // Now this thread has a team to lose.
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      _exit(is_right() ? 0 : 1);
    }
    int status = 1;
    waitpid(child, &status, 0);
    if (status != 0) break;
    ++right;
  }
  std::printf("%d", right);
}

}  // namespace

// Inlined, these look to g++ like a mismatch of malloc and delete.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* const memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) {
  const std::string_view part = argc > 1 ? argv[1] : "";
  if (part == "various") various();
  if (part == "bad_arguments") bad_arguments();
  if (part == "liberties") liberties();
  if (part == "vectors") vectors();
  if (part == "threads") threads();
  if (part == "warm_calls") warm_calls();
  if (part == "long_operands") long_operands();
  if (part == "forks") forks();
  if (part == "at_exit") {
    std::atexit(liberties);
    liberties();
  }
}
