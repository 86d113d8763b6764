#include "peers/arguments.hpp"

namespace headrace::cli {

void make_current(const Queue& queue) {
  int status = 0;
  if (queue.device().info().backend == Backend::cuda) {
    const Library cuda{{"libcuda.so.1"}};
    void* context = nullptr;
    status = cuda.function<int(void*, void**)>("cuStreamGetCtx")(queue.native_handle(), &context);
    if (status == 0) status = cuda.function<int(void*)>("cuCtxSetCurrent")(context);
  } else {
    const Library hip{{"libamdhip64.so.7", "libamdhip64.so.6"}, Toolkit::rocm};
    status = hip.function<int(int)>("hipSetDevice")(
        hip.function<int(void*)>("hipGetStreamDeviceId")(queue.native_handle()));
  }
  if (status != 0) stop("--peer: cannot make the device current (error {})", status);
}

namespace {

/// As in "cublasSgemv_v2" or "hipblasChprStridedBatched".
std::string symbol_of(const Problem& problem, bool is_cuda) {
  std::string name = capitalised_name(problem);
  // 16-bit matrices and vectors, with f32 sums.
  if (problem.type == Type::f16) name.replace(0, 1, "HSH");
  if (problem.type == Type::bf16) name.replace(0, 1, "TST");
  if (problem.batching == Batching::pointers) name += "Batched";
  if (problem.batching == Batching::strided) name += "StridedBatched";
  if (problem.batching == Batching::none && is_cuda) name += "_v2";
  return (is_cuda ? "cublas" : "hipblas") + name;
}

/// A batch adds its count after the arguments. A strided one adds a stride after each operand.
template <Batching batching>
struct VendorSpelling {
  const Library& library;
  void* handle;
  bool is_cuda;

  auto spell(Triangle triangle) const {
    return std::tuple{is_cuda ? int{triangle == upper} : cblas_number(triangle)};
  }
  auto spell(Transpose transpose) const {
    return std::tuple{is_cuda ? static_cast<int>(transpose) : cblas_number(transpose)};
  }
  auto spell(Diagonal diagonal) const {
    return std::tuple{is_cuda ? int{diagonal == unit} : cblas_number(diagonal)};
  }
  static auto spell(Size size) { return std::tuple{to_int(size.value)}; }
  static auto spell(Factor<const void*> factor) { return std::tuple{factor.value}; }
  static auto spell(PackedMatrix matrix) { return spell_operand(matrix.operand); }
  static auto spell(const DeviceOperand& operand) {
    return spell_operand(operand, to_int(operand.step));
  }

  static auto spell_operand(const DeviceOperand& operand, auto... step) {
    if constexpr (batching == Batching::strided) {
      return std::tuple{pointer_of(operand.storage), step..., operand.stride};
    } else if constexpr (batching == Batching::pointers) {
      return std::tuple{operand.elements.memory().handle, step...};
    } else {
      return std::tuple{pointer_of(operand.storage), step...};
    }
  }

  Timer::Work bind_arguments(const Problem& problem, const auto&... arguments) const {
    const auto bind = [&](auto... count) {
      return library.bind<int>(
          symbol_of(problem, is_cuda),
          std::tuple_cat(std::tuple{handle}, arguments..., std::tuple{count...}));
    };
    if constexpr (batching == Batching::none) {
      return bind();
    } else {
      return bind(to_int(problem.batch_count));
    }
  }
};

/// cuBLAS or hipBLAS.
class VendorPeer final : public BlasPeer {
 public:
  explicit VendorPeer(const Queue& queue)
      : is_cuda_{queue.device().info().backend == Backend::cuda},
        library_{is_cuda_ ? Library{{"libcublas.so.13", "libcublas.so.12"}, Toolkit::cuda}
                          : Library{{"libhipblas.so.3", "libhipblas.so.2"}, Toolkit::rocm}} {
    make_current(queue);
    void* handle = nullptr;
    library_.bind<int>(symbol("Create"), std::tuple{&handle})();
    handle_ = {handle, library_.function<int(void*)>(symbol("Destroy"))};
    library_.bind<int>(symbol("SetStream"), std::tuple{handle, queue.native_handle()})();
  }

  std::string name() const override { return is_cuda_ ? "cuBLAS" : "hipBLAS"; }

  Timer::Work bind(const Level2Operands& work) override {
    const Problem& problem = work.problem;
    // cuBLAS's time for a band grows with n squared: half a minute a call at n = 2^24.
    const bool is_long = std::max(problem.m, problem.n) > Index{1} << 20;
    if (is_cuda_ && is_long && problem.routine->storage == Storage::band) return nullptr;
    return with_host_scalars(problem, [&](const auto& scalars) {
      const auto &alpha = scalars.alpha, &beta = scalars.beta;
      using enum Batching;
      if (problem.batching == none) return bind_as<none>(work, {&alpha}, {&beta});
      if (problem.batching == strided) return bind_as<strided>(work, {&alpha}, {&beta});
      return bind_as<pointers>(work, {&alpha}, {&beta});
    });
  }

  Timer::Work bind_level1(const Level1Operands& work) override {
    const Problem& problem = work.problem;
    const Routine& routine = *problem.routine;
    if (routine.widens()) throw PeerLacks{blas_name(problem)};
    auto call = with_host_scalars(problem, [&](const auto& scalars) {
      const Scalars pointers{&scalars.alpha, &scalars.c, &scalars.s, scalars.param.data()};
      return problem.batching == Batching::none ? bind_vectors<Batching::none>(work, pointers)
                                                : bind_vectors<Batching::strided>(work, pointers);
    });
    if (!routine.is_reduction() && !routine.makes_rotation()) return call;
    // Results stay on the device, as Headrace's do, so that the call does not wait.
    const auto set_mode = [&](int mode) {
      return library_.bind<int>(symbol("SetPointerMode"), std::tuple{handle_.get(), mode});
    };
    return [call, to_device = set_mode(1), to_host = set_mode(0)] {
      to_device();
      call();
      to_host();
    };
  }

 private:
  struct Scalars {
    const void* alpha;
    const void* c;
    const void* s;
    const void* param;
  };

  template <Batching batching>
  Timer::Work bind_vectors(const Level1Operands& work, const Scalars& scalars) const {
    const Problem& problem = work.problem;
    constexpr bool is_batch = batching == Batching::strided;
    std::string name = blas_name(problem) + (is_batch ? "StridedBatched" : is_cuda_ ? "_v2" : "");
    name[0] = static_cast<char>(std::toupper(name[0]));
    const auto bind = [&](const auto&... parts) {
      return library_.bind<int>((is_cuda_ ? "cublas" : "hipblas") + name,
                                std::tuple_cat(std::tuple{handle_.get()}, parts...));
    };
    const auto in_batch = [](auto value) {
      if constexpr (is_batch) {
        return std::tuple{value};
      } else {
        std::ignore = value;
        return std::tuple{};
      }
    };
    const auto number = [&](Index k) {
      return std::tuple_cat(std::tuple{pointer_of(work.number(k))}, in_batch(work.x.stride));
    };
    const std::tuple n{to_int(problem.n)};
    const std::tuple alpha{scalars.alpha};
    const std::tuple result{
        pointer_of(problem.routine->finds_place() ? work.peer_places : work.results)};
    const auto x = VendorSpelling<batching>::spell(work.x);
    const auto y = VendorSpelling<batching>::spell(work.y);
    const auto count = in_batch(to_int(problem.batch_count));
    // hipBLAS has no batch of rotm with a host param, and counts a complex rotg's c in reals.
    const Level1 routine = problem.routine->level1;
    if (is_batch && routine == Level1::rotm) throw PeerLacks{name};
    const auto c = [&] {
      return std::tuple_cat(std::tuple{pointer_of(work.number(2))},
                            in_batch(work.number(2, true).strides()[0]));
    };
    switch (routine) {
      case Level1::axpy: return bind(n, alpha, x, y, count);
      case Level1::scal: return bind(n, alpha, x, count);
      case Level1::copy:
      case Level1::swap: return bind(n, x, y, count);
      case Level1::dot:
      case Level1::dotc: return bind(n, x, y, count, result);
      case Level1::rot: return bind(n, x, y, std::tuple{scalars.c, scalars.s}, count);
      case Level1::rotm: return bind(n, x, y, std::tuple{scalars.param});
      case Level1::rotg: return bind(number(0), number(1), c(), number(3), count);
      case Level1::rotmg: return bind(number(0), number(1), number(2), number(3), number(4), count);
      default: return bind(n, x, count, result);
    }
  }

  template <Batching batching>
  Timer::Work bind_as(const Level2Operands& work, Factor<const void*> alpha,
                      Factor<const void*> beta) const {
    const VendorSpelling<batching> spelling{library_, handle_.get(), is_cuda_};
    return bind_routine(spelling, work, alpha, beta, alpha);
  }

  std::string symbol(const std::string& function) const {
    return is_cuda_ ? fmt::format("cublas{}_v2", function) : fmt::format("hipblas{}", function);
  }

  bool is_cuda_;
  Library library_;
  std::shared_ptr<void> handle_;
};

}  // namespace

std::unique_ptr<BlasPeer> open_vendor_peer(const Queue& queue) {
  return std::make_unique<VendorPeer>(queue);
}

}  // namespace headrace::cli
