#include "shim/loader.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace headrace::dropin {
namespace {

using Path = std::array<char, PATH_MAX>;

// A child must not inherit the loader's lists half changed, or their lock held. Threads share this
// lock while they use the loader, and fork takes it alone.
pthread_rwlock_t loader_lock = PTHREAD_RWLOCK_INITIALIZER;
bool is_child = false;

class LoaderUse {
 public:
  LoaderUse() { pthread_rwlock_rdlock(&loader_lock); }
  ~LoaderUse() {
    dlerror();  // The program must not find the errors of a search.
    pthread_rwlock_unlock(&loader_lock);
  }
  LoaderUse(const LoaderUse&) = delete;
  LoaderUse& operator=(const LoaderUse&) = delete;
};

/// The loader's own string for the name of the object that holds the address, or null.
/// _dl_find_object needs glibc 2.35, and dladdr searches all of the object's symbols.
const char* object_at(const void* address) {
  struct Search {
    ElfW(Addr) address;
    const char* name;
  } search{reinterpret_cast<ElfW(Addr)>(address), nullptr};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* state) {
    auto& [wanted, name] = *static_cast<Search*>(state);
    for (const ElfW(Phdr) & segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
      if (segment.p_type == PT_LOAD && wanted - info->dlpi_addr - segment.p_vaddr < segment.p_memsz)
        name = info->dlpi_name;
    }
    return name ? 1 : 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.name;
}

Path server_path;

// The shim may have been named by a relative path, and the program may change its folder.
[[gnu::constructor]] void set_up() {
  Path shim{};
  if (realpath(object_at(&is_child), shim.data())) {
    const auto folder = static_cast<int>(std::strrchr(shim.data(), '/') - shim.data());
    std::snprintf(server_path.data(), server_path.size(), "%.*s/%s", folder, shim.data(),
                  HEADRACE_SERVER);
  }
  pthread_atfork([] { pthread_rwlock_wrlock(&loader_lock); },
                 [] { pthread_rwlock_unlock(&loader_lock); },
                 [] {
                   pthread_rwlock_init(&loader_lock, nullptr);
                   is_child = true;
                 });
}

/// Searches a loaded library and its dependencies, even if it was opened with RTLD_LOCAL.
void* definition_in(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  void* const address = dlsym(handle, name);
  dlclose(handle);
  return address && object_at(address) != object_at(&is_child) ? address : nullptr;
}

/// Copies the name, as dlopen inside the callback would take the loader's locks out of order.
bool name_of_library(int index, Path& name) {
  struct Search {
    int left;
    Path& name;
  } search{index, name};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* state) {
    auto& [left, found] = *static_cast<Search*>(state);
    if (left-- > 0) return 0;
    std::snprintf(found.data(), found.size(), "%s", info->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

/// The first definition among the loaded libraries that is not `other`.
void* any_definition(const char* name, const void* other = nullptr) {
  Path library;
  for (int index = 0; name_of_library(index, library); ++index) {
    void* const address = definition_in(library.data(), name);
    if (address && address != other) return address;
  }
  return nullptr;
}

unsigned long long libraries_ever_loaded() {
  unsigned long long count = 0;
  const auto read = [](dl_phdr_info* info, std::size_t, void* result) {
    *static_cast<unsigned long long*>(result) = info->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

const void* load_server(std::atomic<bool>& has_failed) {
  const LoaderUse use;
  // The process keeps one library of each name. The shim has no run path, so from here each is
  // looked for along the program's own, where conda has the copies that its packages need.
  for (const char* const library : {HEADRACE_SERVER_NEEDS}) dlopen(library, RTLD_LAZY);
  void* const handle = dlopen(server_path.data(), RTLD_NOW);
  const void* const server = handle ? dlsym(handle, "headrace_server") : nullptr;
  if (!server && !has_failed.exchange(true)) {
    std::fprintf(stderr, "headrace: warning: no call will be served: %s\n", dlerror());
  }
  return server;
}

}  // namespace

void* Definition::sibling(const char* name) const {
  const LoaderUse use;
  return definition_in(object_at(address), name);
}

Definition find_behind(const char* name, const void* caller) {
  const LoaderUse use;
  void* address = dlsym(RTLD_NEXT, name);
  if (const char* const object = address ? nullptr : object_at(caller)) {
    address = definition_in(object, name);
  }
  if (!address) address = any_definition(name);
  if (address) dlopen(object_at(address), RTLD_LAZY | RTLD_NOLOAD);
  return {address};
}

bool has_several_definitions(const char* name) {
  static std::atomic<unsigned long long> libraries_searched = 0;
  static std::atomic<bool> several = false;
  const LoaderUse use;
  if (const auto libraries = libraries_ever_loaded(); libraries != libraries_searched) {
    if (any_definition(name, any_definition(name))) several = true;
    libraries_searched = libraries;
  }
  return several;
}

const void* open_server() {
  static std::atomic<const void*> server = nullptr;
  static std::atomic<bool> has_failed = false;
  if (server || has_failed) return server;
  const void* const loaded = load_server(has_failed);
  // A fork that has waited for the load does not run the new handlers, so it must end first.
  const LoaderUse after_forks;
  if (loaded) server = loaded;
  return loaded;
}

bool has_forked() { return is_child; }

}  // namespace headrace::dropin
