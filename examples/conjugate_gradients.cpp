// Conjugate gradients on a packed matrix that no one device need hold. Each rank fills and
// multiplies its own columns, and one Allreduce a step adds the products. Every rank has the whole
// vectors.
//
//     mpirun -n 4 example_conjugate_gradients [n]

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <headrace/headrace.hpp>

namespace hr = headrace;

/// Ranks take turns at the GPUs of the preferred back end.
hr::Device device_for(int rank) {
  const hr::Device preferred = hr::Device::preferred();
  if (std::getenv("HEADRACE_DEVICE") || !preferred.info().is_gpu) return preferred;
  std::vector<hr::Device> gpus = hr::Device::all();
  std::erase_if(gpus, [&](hr::Device device) {
    return !device.info().is_gpu || device.info().backend != preferred.info().backend;
  });
  return gpus[rank % gpus.size()];
}

void solve(int n, int rank, int ranks) {
  hr::Queue queue{device_for(rank)};
  const hr::ColumnRange own = hr::split_packed(n, hr::lower, ranks)[rank];
  const hr::Array<double> elements{queue, {hr::packed_size(n, hr::lower, own)}};
  const hr::Shard a = hr::symmetric(hr::packed_shard(elements, n, hr::lower, own));

  hr::Array<double> x{queue, {n}}, r{queue, {n}}, p{queue, {n}}, ap{queue, {n}};
  const hr::Array<double> rr{queue, {}}, alpha{queue, {}};
  hr::Generator generator{7};
  generator.positive_definite(queue, a);
  generator.uniform(queue, r);
  hr::zeros(queue, x);
  hr::copy(queue, r, p);

  const hr::Reduce step_length{"alpha = rr / sum(p * ap);"};
  const hr::Map step{"x += alpha * p; r -= alpha * ap;"};
  const hr::Map turn{"p = r + beta * p;"};
  hr::dot(queue, r, r, rr);
  double square = rr.download(queue)[0];
  const double goal = 1e-24 * square;
  int steps = 0;
  // The ranks stop together, as devices of one model give the same bits.
  for (; square > goal; ++steps) {
    hr::matvec(queue, 1, a, p, 0, ap);
    std::vector<double> sums = ap.download(queue);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    ap.upload(queue, sums);
    step_length(queue, {{"alpha", alpha}, {"rr", rr}, {"p", p}, {"ap", ap}});
    step(queue, {{"x", x}, {"r", r}, {"p", p}, {"ap", ap}, {"alpha", alpha}});
    hr::dot(queue, r, r, rr);
    const double earlier = std::exchange(square, rr.download(queue)[0]);
    turn(queue, {{"p", p}, {"r", r}, {"beta", square / earlier}});
  }
  if (rank != 0) return;
  std::fprintf(stderr, "%d steps\n", steps);
  for (const double value : x.download(queue)) std::printf("%.17g\n", value);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    solve(argc > 1 ? std::stoi(argv[1]) : 1000, rank, ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
