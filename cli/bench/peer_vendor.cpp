#include "bench/peer_call.hpp"
#include "core/toolkits.hpp"

namespace headrace::cli {
namespace {

using detail::SharedLibrary;

/// The vendors' libraries work on the calling thread's current device.
void make_current(const Queue& queue) {
  int status = 0;
  if (queue.device().info().backend == Backend::cuda) {
    const SharedLibrary cuda{{"libcuda.so.1"}};
    void* context = nullptr;
    status = cuda.require<int(void*, void**)>("cuStreamGetCtx")(queue.native_handle(), &context);
    if (status == 0) status = cuda.require<int(void*)>("cuCtxSetCurrent")(context);
  } else {
    const SharedLibrary hip{{"libamdhip64.so.7", "libamdhip64.so.6"},
                            detail::rocm_library_folders()};
    status = hip.require<int(int)>("hipSetDevice")(
        hip.require<int(void*)>("hipGetStreamDeviceId")(queue.native_handle()));
  }
  if (status != 0) stop("--peer: cannot make the device current (error {})", status);
}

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
  const SharedLibrary& library;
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

  std::function<void()> bind_arguments(const Problem& problem, const auto& arguments) const {
    const auto bind = [&](auto... count) {
      return bind_function<int>(
          library, symbol_of(problem, is_cuda),
          std::tuple_cat(std::tuple{handle}, arguments, std::tuple{count...}));
    };
    if constexpr (batching == Batching::none) {
      return bind();
    } else {
      return bind(to_int(problem.batch_count));
    }
  }
};

/// cuBLAS or hipBLAS.
class VendorPeer final : public Peer {
 public:
  explicit VendorPeer(const Queue& queue)
      : is_cuda_{queue.device().info().backend == Backend::cuda},
        library_{is_cuda_ ? SharedLibrary{{"libcublas.so.13", "libcublas.so.12"},
                                          detail::cuda_library_folders()}
                          : SharedLibrary{{"libhipblas.so.3", "libhipblas.so.2"},
                                          detail::rocm_library_folders()}} {
    make_current(queue);
    void* handle = nullptr;
    bind_function<int>(library_, symbol("Create"), std::tuple{&handle})();
    handle_ = {handle, library_.require<int(void*)>(symbol("Destroy"))};
    bind_function<int>(library_, symbol("SetStream"), std::tuple{handle, queue.native_handle()})();
  }

  std::string name() const override { return is_cuda_ ? "cuBLAS" : "hipBLAS"; }

  std::function<void()> bind(const Workload& work) override {
    const Problem& problem = work.problem();
    // cuBLAS's time for a band grows with n squared: half a minute a call at n = 2^24.
    const bool is_long = std::max(problem.m, problem.n) > Index{1} << 20;
    if (is_cuda_ && is_long && problem.routine->storage == Storage::band) return nullptr;
    return with_scalars(problem, [&](const auto& alpha, const auto& beta) {
      using enum Batching;
      if (problem.batching == none) return bind_as<none>(work, {&alpha}, {&beta});
      if (problem.batching == strided) return bind_as<strided>(work, {&alpha}, {&beta});
      return bind_as<pointers>(work, {&alpha}, {&beta});
    });
  }

 private:
  template <Batching batching>
  std::function<void()> bind_as(const Workload& work, Factor<const void*> alpha,
                                Factor<const void*> beta) const {
    const VendorSpelling<batching> spelling{library_, handle_.get(), is_cuda_};
    return bind_routine(spelling, work, alpha, beta, alpha);
  }

  std::string symbol(const std::string& function) const {
    return is_cuda_ ? fmt::format("cublas{}_v2", function) : fmt::format("hipblas{}", function);
  }

  bool is_cuda_;
  SharedLibrary library_;
  std::shared_ptr<void> handle_;
};

}  // namespace

std::unique_ptr<Peer> open_vendor_peer(const Queue& queue) {
  return std::make_unique<VendorPeer>(queue);
}

}  // namespace headrace::cli
