#include "gpu/driver/vendor_blas.hpp"

#include <bit>
#include <complex>

#include "core/toolkits.hpp"
#include "gpu/driver/module_api.hpp"
#include "problems/matmul.hpp"

namespace headrace::driver {

/// Each vendor's names and numbers for the same things.
struct BlasVocabulary {
  const char* name;
  const char* create;
  const char* set_stream;
  const char* set_atomics_mode;
  int plain;  // a transposed matrix has the next number
  int compute_f32;
  int compute_f64;
  int default_algorithm;
  int out_of_memory;
  int not_supported;
};

namespace {

constexpr BlasVocabulary cublas_words{
    "cuBLAS", "cublasCreate_v2", "cublasSetStream_v2", "cublasSetAtomicsMode", 0, 68, 70, -1, 3,
    15};
constexpr BlasVocabulary hipblas_words{
    "hipBLAS", "hipblasCreate", "hipblasSetStream", "hipblasSetAtomicsMode", 111, 2, 7, 160, 2, 7};

constexpr int atomics_not_allowed = 0;
constexpr int disallow_reduced_precision_reduction = 16;  // a cublasMath_t

/// cudaDataType and hipDataType agree.
int data_type_of(Type type) {
  switch (type) {
    case Type::f32: return 0;
    case Type::f64: return 1;
    case Type::f16: return 2;
    case Type::c32: return 4;
    case Type::c64: return 5;
    default: return 14;  // bf16
  }
}

/// A copy that the process holds, such as PyTorch's, comes before any other.
detail::SharedLibrary open_blas(const ModuleApi& api) {
  int version = 0;
  api.driver_version(&version);
  const bool is_cuda = api.backend() == Backend::cuda;
  std::vector<std::string> names;
  std::vector<std::string> folders;
  if (is_cuda) {
    for (int major = version / 1000; major >= 12; --major)
      names.push_back(fmt::format("libcublas.so.{}", major));
    folders = detail::cublas_folders();
  } else {
    // Another release's would bring a second runtime. ROCm 6 has hipBLAS 2, and ROCm 7 has 3.
    names = {fmt::format("libhipblas.so.{}", version / 10'000'000 - 4)};
    folders = {api.library().path_of("hipInit").parent_path()};
    if (auto bundled = detail::SharedLibrary::already_loaded({"libhipblas.so"})) return *bundled;
  }
  auto loaded = detail::SharedLibrary::already_loaded(names);
  return loaded ? *loaded : detail::SharedLibrary{names, folders};
}

}  // namespace

struct VendorBlas::Library {
  using Gemm = int(void*, int, int, int, int, int, const void*, const void*, int, int, long long,
                   const void*, int, int, long long, const void*, void*, int, int, long long, int,
                   int, int);

  explicit Library(const ModuleApi& api)
      : is_cuda{api.backend() == Backend::cuda}, file{open_blas(api)} {
    // Before hipBLAS 3, the plain name takes other enumerations.
    gemm = file.find<Gemm>("hipblasGemmStridedBatchedEx_v2");
    if (!gemm)
      gemm = file.require<Gemm>(is_cuda ? "cublasGemmStridedBatchedEx"
                                        : "hipblasGemmStridedBatchedEx");
  }

  void check(int status, std::string_view action) const {
    if (status == 0) return;
    detail::fail(status == words.out_of_memory ? Error::Kind::out_of_memory : Error::Kind::driver,
                 "{} cannot {} (error {})", words.name, action, status);
  }

  bool is_cuda;
  detail::SharedLibrary file;
  const BlasVocabulary& words = is_cuda ? cublas_words : hipblas_words;
  int (*set_stream)(void*, void*) = file.require<int(void*, void*)>(words.set_stream);
  int (*set_workspace)(void*, void*, std::size_t) =
      is_cuda ? file.require<int(void*, void*, std::size_t)>("cublasSetWorkspace_v2") : nullptr;
  Gemm* gemm = nullptr;
};

// Streams must not share a workspace. cuBLAS is given the queue's, and hipBLAS has one in a handle.
void* VendorBlas::handle_for(void* stream) {
  const Library& library = *library_;
  void*& kept =
      handles_[library.is_cuda ? device_->epoch() : std::bit_cast<std::uintptr_t>(stream)];
  if (kept) return kept;
  void* handle = nullptr;
  const int status = library.file.require<int(void**)>(library.words.create)(&handle);
  if (status != 0 && status != library.words.out_of_memory) return nullptr;
  library.check(status, "start");
  const auto set = [&](const char* function, int mode) {
    library.check(library.file.require<int(void*, int)>(function)(handle, mode), "set its mode");
  };
  set(library.words.set_atomics_mode, atomics_not_allowed);
  if (library.is_cuda) set("cublasSetMathMode", disallow_reduced_precision_reduction);
  return kept = handle;
}

bool VendorBlas::multiply(void* stream, const detail::Gemm& gemm, const Scratch& scratch) {
  const std::scoped_lock lock{mutex_};
  const Current current{*device_};
  const OutsideCapture outside{device_->api()};
  if (!std::exchange(was_sought_, true)) {
    try {
      library_ = std::make_shared<Library>(device_->api());
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::unavailable) throw;
    }
  }
  if (!library_) return false;
  const Library& library = *library_;
  const BlasVocabulary& words = library.words;
  void* const handle = handle_for(stream);
  if (!handle) return false;
  library.check(library.set_stream(handle, stream), "take the stream");
  if (library.set_workspace) {
    constexpr Index bytes = 32 << 20;  // what NVIDIA recommends from sm_90 on
    library.check(library.set_workspace(handle, scratch(bytes), bytes), "take its workspace");
  }

  // A complex 1 or 0 starts with the real one.
  const bool is_wide = real_type(gemm.type) == Type::f64;
  alignas(16) static constexpr std::complex<float> one{1};
  alignas(16) static constexpr std::complex<double> wide_one{1};
  alignas(16) static constexpr std::complex<double> zero{};
  const int type = data_type_of(gemm.type);
  const auto stride = [&](const detail::Gemm::Matrix& matrix) {
    return matrix.at.member_stride / size_of(gemm.type);
  };
  const int status = library.gemm(
      handle, words.plain + int{gemm.a.is_transposed}, words.plain + int{gemm.b.is_transposed},
      gemm.m, gemm.n, gemm.k, is_wide ? static_cast<const void*>(&wide_one) : &one,
      pointer_to(gemm.a.at), type, gemm.a.pitch, stride(gemm.a), pointer_to(gemm.b.at), type,
      gemm.b.pitch, stride(gemm.b), &zero, pointer_to(gemm.c.at), type, gemm.c.pitch,
      stride(gemm.c), gemm.count, is_wide ? words.compute_f64 : words.compute_f32,
      words.default_algorithm);
  if (status == words.not_supported) return false;
  library.check(status, "multiply");
  return true;
}

}  // namespace headrace::driver
