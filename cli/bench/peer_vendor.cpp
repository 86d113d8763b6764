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
  std::function<void()> bind(const Workload& work) override { return bind_routine(*this, work); }

  auto spell(Triangle triangle) const {
    const int cublas_triangle = triangle == upper ? 1 : 0;
    return std::tuple{is_cuda_ ? cublas_triangle : cblas_triangle(triangle)};
  }
  static auto spell(Size size) { return std::tuple{to_int(size.value)}; }
  static auto spell(const View& view) { return std::tuple{pointer_of(view)}; }
  static auto spell(const StridedVector& vector) {
    return std::tuple{pointer_of(vector.storage), to_int(vector.increment)};
  }
  template <class T>
  static auto spell(Factor<T> factor) {
    return std::tuple<const void*>{factor.value};
  }

  std::function<void()> bind_arguments(const Problem& problem, const auto& arguments) const {
    return bind_function<int>(library_, symbol(capitalised_name(problem)),
                              std::tuple_cat(std::tuple{handle_.get()}, arguments));
  }

 private:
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
