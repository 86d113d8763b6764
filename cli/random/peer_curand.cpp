#include "random/peer_curand.hpp"

#include "bench/peer_call.hpp"
#include "core/toolkits.hpp"

namespace headrace::cli {

CurandPeer::CurandPeer(const Queue& queue)
    : library_{{"libcurand.so.10"}, detail::cuda_library_folders()} {
  make_current(queue);
  auto* const destroy = library_.require<int(void*)>("curandDestroyGenerator");
  for (const CurandEngine& engine : curand_engines) {
    void* generator = nullptr;
    bind_function<int>(library_, "curandCreateGenerator",
                       std::tuple{&generator, engine.rng_type})();
    generators_.emplace_back(generator, destroy);
    bind_function<int>(library_, "curandSetStream", std::tuple{generator, queue.native_handle()})();
  }
}

std::vector<Timer::Work> CurandPeer::bind(const Fill& fill, const View& out) const {
  // Its normals come in pairs, and it has neither strides nor a stated alignment.
  if (fill.line == "odd" || fill.size % 2 != 0 || out.byte_offset() % 16 != 0) return {};
  const auto bind_all = [&](const char* function, auto... parameters) {
    std::vector<Timer::Work> calls;
    calls.reserve(generators_.size());
    for (const std::shared_ptr<void>& generator : generators_) {
      calls.push_back(
          bind_function<int>(library_, function,
                             std::tuple{generator.get(), pointer_of(out),
                                        static_cast<std::size_t>(fill.size), parameters...}));
    }
    return calls;
  };
  const auto is = [&](Pattern pattern, Type type) {
    return fill.pattern == pattern && fill.type == type;
  };
  if (is(Pattern::raw, Type::u32)) return bind_all("curandGenerate");
  if (is(Pattern::uniform, Type::f32)) return bind_all("curandGenerateUniform");
  if (is(Pattern::uniform, Type::f64)) return bind_all("curandGenerateUniformDouble");
  if (is(Pattern::normal, Type::f32)) return bind_all("curandGenerateNormal", 0.0F, 1.0F);
  if (is(Pattern::normal, Type::f64)) return bind_all("curandGenerateNormalDouble", 0.0, 1.0);
  return {};
}

}  // namespace headrace::cli
