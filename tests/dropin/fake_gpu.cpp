// A GPU driver and a vendor's BLAS that run nothing, and print what they are asked to do. Built
// with FAKE_HIP it has AMD's names. A BLAS handle points to a Handle that the test owns.

#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#ifdef FAKE_HIP
#define NAMED(cuda, hip) hip
#else
#define NAMED(cuda, hip) cuda
#endif

namespace {

struct Handle {
  void* stream;
  int pointer_mode;
};

struct UserObject {
  void* data;
  void (*destroy)(void*);
};

constexpr int relaxed = 2;
constexpr int out_of_memory = 2;
constexpr int invalid_configuration = 9;
constexpr int no_device = 100;
constexpr int not_supported = 801;
constexpr int breaks_capture = 900;

char context;
void* capturing = nullptr;
std::uint64_t captures = 0;
std::map<std::uint64_t, std::vector<UserObject>> graphs;
thread_local int capture_mode = 0;
bool memory_is_full = false;
std::uint64_t allocations = 0;
std::size_t memory_bytes = std::size_t{1} << 36;
int version = NAMED(13000, 70'000'000);
bool shows_grids = false;
bool has_device = true;
thread_local int last_error = 0;  // as in ROCm 7, it stays until it is read

// A real driver would hang or fail in a child.
bool is_forked = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });

int failure(int status) { return last_error = status; }

template <class... Args>
int say(const char* format, Args... args) {
  if (is_forked) std::abort();
  std::printf(format, args...);
  std::fflush(stdout);
  return 0;
}

/// Says `event`, which a capture on any stream forbids unless the thread is in relaxed mode.
int unsafe(const char* event) {
  return capturing && capture_mode != relaxed ? failure(breaks_capture) : say("%s\n", event);
}

template <class T>
int give(T* target, T value) {
  if (is_forked) std::abort();
  *target = value;
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void begin_capture(void* stream) {
  capturing = stream;
  ++captures;
}
void end_capture() { capturing = nullptr; }
void destroy_graph(int number) {
  for (const UserObject& object : graphs[number]) object.destroy(object.data);
}
void fill_memory() { memory_is_full = true; }
void set_memory(int bytes) { memory_bytes = bytes; }
void set_version(int number) { version = number; }
void show_grids() { shows_grids = true; }
void lose_device() { has_device = false; }
int hipGetLastError() { return std::exchange(last_error, 0); }

// A compiler, for a test that puts this file where hipRTC would be.
int hiprtcVersion() { return 0; }
int hiprtcCreateProgram() { return 0; }
int hiprtcDestroyProgram() { return 0; }
int hiprtcCompileProgram() { return say("%s\n", "compile"); }
int hiprtcGetCodeSize(void* /*program*/, std::size_t* size) { return give<std::size_t>(size, 1); }
int hiprtcGetCode() { return 0; }

int NAMED(cublasGetStream_v2, hipblasGetStream)(Handle* handle, void** stream) {
  return give(stream, handle->stream);
}
int NAMED(cublasGetPointerMode_v2, hipblasGetPointerMode)(Handle* handle, int* mode) {
  return give(mode, handle->pointer_mode);
}
int NAMED(cublasDestroy_v2, hipblasDestroy)(Handle* /*handle*/) { return say("%s\n", "destroy"); }
int NAMED(cublasSspmv_v2, hipblasSspmv)(Handle* /*handle*/, int uplo, int n, void* /*alpha*/,
                                        void* ap, void* x, int incx, void* /*beta*/, void* y,
                                        int incy) {
  say("vendor %d %d %p %p %d %p %d\n", uplo, n, ap, x, incx, y, incy);
  return 77;
}
int NAMED(cublasSaxpy_v2, hipblasSaxpy)(Handle* /*handle*/, int n, void* /*alpha*/, void* x,
                                        int incx, void* y, int incy) {
  say("vendor %d %p %d %p %d\n", n, x, incx, y, incy);
  return 77;
}

int NAMED(cublasSdot_v2, hipblasSdot)() { return 77; }

int NAMED(cuInit, hipInit)() { return 0; }
int NAMED(cuDriverGetVersion, hipDriverGetVersion)(int* found) { return give(found, version); }
int NAMED(cuDeviceGetCount, hipGetDeviceCount)(int* count) { return give(count, 1); }
int NAMED(cuDeviceGetName, hipDeviceGetName)() { return 0; }
int NAMED(cuDeviceTotalMem_v2, hipDeviceTotalMem)(std::size_t* bytes) {
  return give(bytes, memory_bytes);
}
int NAMED(cuDeviceGetAttribute, hipDeviceGetAttribute)(int* value, int attribute) {
  const std::map<int, int> known{{NAMED(75, 23), 9},        // major version
                                 {NAMED(76, 61), 0},        // minor version
                                 {NAMED(16, 63), 100},      // compute units
                                 {NAMED(1, 56), 1024},      // threads in a group
                                 {NAMED(8, 74), 48 << 10},  // shared memory
                                 {NAMED(10, 87), NAMED(32, 64)}};
  return give(value, known.contains(attribute) ? known.at(attribute) : 1 << 30);
}
int hipGetDevicePropertiesR0000(char* properties) {
  std::memcpy(properties + 396, "gfx90a", sizeof "gfx90a");
  return 0;
}
int NAMED(cuCtxGetDevice, hipGetDevice)(int* ordinal) {
  return has_device ? give(ordinal, 0) : failure(no_device);
}
int cuCtxGetCurrent(void** found) { return give<void*>(found, &context); }
int cuDevicePrimaryCtxRetain(void** found) { return give<void*>(found, &context); }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuDevicePrimaryCtxGetState(int /*device*/, unsigned* /*flags*/, int* active) {
  return give(active, 1);
}
int cuStreamGetCtx(void* /*stream*/, void** found) { return give<void*>(found, &context); }
int cuCtxGetId(void* /*context*/, std::uint64_t* id) { return give<std::uint64_t>(id, 1); }
int cuGetExportTable() { return not_supported; }  // NVRTC asks
int cuGetErrorString() { return 0; }
const char* hipGetErrorString() { return nullptr; }

int NAMED(cuLibraryLoadData, hipModuleLoadData)() { return unsafe("load"); }
int NAMED(cuLibraryGetKernel, hipModuleGetFunction)() { return 0; }
int NAMED(cuMemAlloc_v2, hipMalloc)(std::uint64_t* address) {
  *address = ++allocations << 44;
  return memory_is_full ? failure(out_of_memory) : unsafe("allocate");
}
int NAMED(cuMemFree_v2, hipFree)() {
  memory_is_full = false;
  return unsafe("free");
}
int NAMED(cuStreamCreate, hipStreamCreateWithFlags)(void** stream) {
  return give<void*>(stream, &context);
}
int NAMED(cuStreamDestroy_v2, hipStreamDestroy)() { return say("%s\n", "destroy_stream"); }
int NAMED(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)(void*, void*, std::size_t bytes) {
  return say("download %zu\n", bytes);
}
int NAMED(cuStreamSynchronize, hipStreamSynchronize)() { return unsafe("wait"); }
int NAMED(cuCtxSynchronize, hipDeviceSynchronize)() { return say("%s\n", "wait_for_device"); }

int cuLaunchKernelEx(void** config) { return say("launch %p\n", config[4]); }
int hipModuleLaunchKernel(void*, unsigned groups, int, int, unsigned group_size, int, int, int,
                          void* stream, unsigned** arguments) {
  if (std::uint64_t{groups} * group_size > UINT32_MAX) return failure(invalid_configuration);
  if (shows_grids) say("groups %u to %u\n", *arguments[0], *arguments[0] + groups);
  return say("launch %p\n", stream);
}

int NAMED(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode)(int* mode) {
  std::swap(*mode, capture_mode);
  return 0;
}
int NAMED(cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2)(void* stream, int* status,
                                                                 std::uint64_t* id, void** graph) {
  *id = captures;
  *graph = &graphs[captures];
  return give(status, stream == capturing ? 1 : 0);
}
int NAMED(cuUserObjectCreate, hipUserObjectCreate)(UserObject** object, void* data,
                                                   void (*destroy)(void*)) {
  return give(object, new UserObject{data, destroy});
}
int NAMED(cuGraphRetainUserObject, hipGraphRetainUserObject)(std::vector<UserObject>* graph,
                                                             UserObject* object) {
  graph->push_back(*object);
  delete object;
  return say("%s\n", "give_to_graph");
}
}
#pragma GCC visibility pop
