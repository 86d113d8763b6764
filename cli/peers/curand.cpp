#include "peers/peer.hpp"

namespace headrace::cli {

Curand::Curand(const Queue& queue) {
  make_current(queue);
  auto* const destroy = library_.function<int(void*)>("curandDestroyGenerator");
  for (const Engine& engine : engines) {
    void* generator = nullptr;
    library_.bind<int>("curandCreateGenerator", std::tuple{&generator, engine.rng_type})();
    generators_.emplace_back(generator, destroy);
    library_.bind<int>("curandSetStream", std::tuple{generator, queue.native_handle()})();
  }
}

std::vector<PeerCall> Curand::bind(std::string_view function, const View& out) const {
  // Its normals come in pairs, and it states no alignment.
  if (out.size() % 2 != 0 || out.byte_offset() % 16 != 0) return {};
  const auto bind_all = [&](const char* name, auto... parameters) {
    std::vector<PeerCall> calls(engines.size());
    for (std::size_t k = 0; k < engines.size(); ++k) {
      const std::tuple arguments{generators_[k].get(), pointer_of(out),
                                 static_cast<std::size_t>(out.size()), parameters...};
      calls[k] = {engines[k].name, library_.bind<int>(name, arguments)};
    }
    return calls;
  };
  const auto is = [&](std::string_view name, Type type) {
    return function == name && out.type() == type;
  };
  if (is("raw", Type::u32)) return bind_all("curandGenerate");
  if (is("uniform", Type::f32)) return bind_all("curandGenerateUniform");
  if (is("uniform", Type::f64)) return bind_all("curandGenerateUniformDouble");
  if (is("normal", Type::f32)) return bind_all("curandGenerateNormal", 0.0F, 1.0F);
  if (is("normal", Type::f64)) return bind_all("curandGenerateNormalDouble", 0.0, 1.0);
  return {};
}

}  // namespace headrace::cli
