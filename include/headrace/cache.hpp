#pragma once

// Cache policies for your own CUDA, HIP, SYCL and host code. This file needs C++17 and no other
// file, so it can be copied alone, or given to NVRTC or hipRTC. docs/cache.md is its manual.

namespace headrace {

/// How loads and stores treat the caches. A policy changes speed, and never a result.
enum class CachePolicy : unsigned char {
  standard,       ///< spelled "default" in flags and variables
  streaming,      ///< used once
  bypass_l1,      ///< cached only further out
  write_through,  ///< stores go on to memory at once
  keep,           ///< will be used again
};

}  // namespace headrace

#if defined(__HIP__)
#define HEADRACE_CACHE_FUNCTION __attribute__((always_inline, host, device)) inline
#elif defined(__CUDACC__)
#define HEADRACE_CACHE_FUNCTION __host__ __device__ __forceinline__
#else
#define HEADRACE_CACHE_FUNCTION __attribute__((always_inline)) inline
#endif

#define HEADRACE_CACHE_QUOTED(text) #text
#define HEADRACE_CACHE_TEXT_OF(macro) HEADRACE_CACHE_QUOTED(macro)

namespace headrace::cache {
namespace detail {

HEADRACE_CACHE_FUNCTION constexpr bool spells(const char* text, const char* name) {
  for (; *name != '\0'; ++text, ++name) {
    if (*text != *name && (*text != '_' || *name != '-')) return false;
  }
  return *text == '\0';
}

/// -1 for any other text.
HEADRACE_CACHE_FUNCTION constexpr int number_of_policy(const char* text) {
  const char* const names[] = {"default", "streaming", "bypass-l1", "write-through", "keep"};
  for (int k = 0; k < 5; ++k) {
    if (spells(text, names[k])) return k;
  }
  return -1;
}

#ifdef HEADRACE_CACHE_POLICY
constexpr int chosen_number = number_of_policy(HEADRACE_CACHE_TEXT_OF(HEADRACE_CACHE_POLICY));
static_assert(chosen_number >= 0,
              "HEADRACE_CACHE_POLICY must be default, streaming, bypass-l1, write-through or keep");
#else
constexpr int chosen_number = 0;
#endif

// clang-format off
#ifndef __CUDACC_RTC__
template <int Bytes> struct Word;
template <> struct Word<1> { using Type [[gnu::may_alias]] = unsigned char; };
template <> struct Word<2> { using Type [[gnu::may_alias]] = unsigned short; };
template <> struct Word<4> { using Type [[gnu::may_alias]] = unsigned; };
template <> struct Word<8> { using Type [[gnu::may_alias]] = unsigned long long; };
#endif

template <class T> struct Bare { using Type = T; static constexpr bool is_const = false; };
template <class T> struct Bare<const T> { using Type = T; static constexpr bool is_const = true; };
// clang-format on

// Each target below moves one aligned piece of up to `widest` bytes.

#if defined(__CUDA_ARCH__) || defined(__NVPTX__)

constexpr int widest = 16;

#ifdef __CUDACC_RTC__
#define HEADRACE_CACHE_COPY memcpy
#else
#define HEADRACE_CACHE_COPY __builtin_memcpy
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define HEADRACE_CACHE_KEEP ""
#else
#define HEADRACE_CACHE_KEEP ".L1::evict_last"
#endif

#define HEADRACE_CACHE_PTX(operation, through, rest, ...)         \
  if constexpr (Policy == CachePolicy::streaming) {               \
    asm volatile(operation ".cs" rest __VA_ARGS__);               \
  } else if constexpr (Policy == CachePolicy::bypass_l1) {        \
    asm volatile(operation ".cg" rest __VA_ARGS__);               \
  } else if constexpr (Policy == CachePolicy::write_through) {    \
    asm volatile(operation through rest __VA_ARGS__);             \
  } else {                                                        \
    asm volatile(operation HEADRACE_CACHE_KEEP rest __VA_ARGS__); \
  }
#define HEADRACE_CACHE_LOAD(rest, ...) \
  HEADRACE_CACHE_PTX("ld.global", "", rest, : __VA_ARGS__ : "l"(from) : "memory")
#define HEADRACE_CACHE_STORE(rest, ...) \
  HEADRACE_CACHE_PTX("st.global", ".wt", rest, : : "l"(to), __VA_ARGS__ : "memory")

template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void load_piece(const void* from, void* value) {
  unsigned w[4];
  if constexpr (Bytes == 16) {
    HEADRACE_CACHE_LOAD(".v4.b32 {%0, %1, %2, %3}, [%4];", "=r"(w[0]), "=r"(w[1]), "=r"(w[2]),
                        "=r"(w[3]))
  } else if constexpr (Bytes == 8) {
    HEADRACE_CACHE_LOAD(".v2.b32 {%0, %1}, [%2];", "=r"(w[0]), "=r"(w[1]))
  } else if constexpr (Bytes == 4) {
    HEADRACE_CACHE_LOAD(".b32 %0, [%1];", "=r"(w[0]))
  } else if constexpr (Bytes == 2) {
    HEADRACE_CACHE_LOAD(".u16 %0, [%1];", "=r"(w[0]))
  } else {
    HEADRACE_CACHE_LOAD(".u8 %0, [%1];", "=r"(w[0]))
  }
  HEADRACE_CACHE_COPY(value, w, Bytes);
}

template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void store_piece(void* to, const void* value) {
  unsigned w[4] = {};
  HEADRACE_CACHE_COPY(w, value, Bytes);
  if constexpr (Bytes == 16) {
    HEADRACE_CACHE_STORE(".v4.b32 [%0], {%1, %2, %3, %4};", "r"(w[0]), "r"(w[1]), "r"(w[2]),
                         "r"(w[3]))
  } else if constexpr (Bytes == 8) {
    HEADRACE_CACHE_STORE(".v2.b32 [%0], {%1, %2};", "r"(w[0]), "r"(w[1]))
  } else if constexpr (Bytes == 4) {
    HEADRACE_CACHE_STORE(".b32 [%0], %1;", "r"(w[0]))
  } else if constexpr (Bytes == 2) {
    HEADRACE_CACHE_STORE(".u16 [%0], %1;", "r"(w[0]))
  } else {
    HEADRACE_CACHE_STORE(".u8 [%0], %1;", "r"(w[0]))
  }
}

#undef HEADRACE_CACHE_COPY
#undef HEADRACE_CACHE_KEEP
#undef HEADRACE_CACHE_PTX
#undef HEADRACE_CACHE_LOAD
#undef HEADRACE_CACHE_STORE

#elif defined(__AMDGCN__) || defined(__SYCL_DEVICE_ONLY__)

constexpr int widest = 16;

template <>
struct Word<16> {
  using Type [[gnu::may_alias]] = unsigned __attribute__((ext_vector_type(4)));
};

// AMD has no builtin that only passes L1 by, or only writes through. A relaxed atomic access of a
// wide enough scope is a plain instruction with just those cache bits, though of at most 8 bytes.
constexpr int device_scope = 4;
constexpr int system_scope = 5;

template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void load_piece(const void* from, void* value) {
  using Bits = typename Word<Bytes>::Type;
  Bits& bits = *static_cast<Bits*>(value);
  if constexpr (Policy == CachePolicy::streaming) {
    bits = __builtin_nontemporal_load(static_cast<const Bits*>(from));
#ifdef __AMDGCN__
  } else if constexpr (Policy == CachePolicy::bypass_l1 && Bytes == 16) {
    load_piece<Policy, 8>(from, value);
    load_piece<Policy, 8>(static_cast<const char*>(from) + 8, static_cast<char*>(value) + 8);
  } else if constexpr (Policy == CachePolicy::bypass_l1) {
    bits = __hip_atomic_load(static_cast<const Bits*>(from), __ATOMIC_RELAXED, device_scope);
#endif
  } else {
    bits = *static_cast<const Bits*>(from);
  }
}

template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void store_piece(void* to, const void* value) {
  using Bits = typename Word<Bytes>::Type;
  const Bits bits = *static_cast<const Bits*>(value);
  if constexpr (Policy == CachePolicy::streaming) {
    __builtin_nontemporal_store(bits, static_cast<Bits*>(to));
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__GFX12__)
  } else if constexpr (Policy == CachePolicy::write_through && Bytes == 16) {
    store_piece<Policy, 8>(to, value);
    store_piece<Policy, 8>(static_cast<char*>(to) + 8, static_cast<const char*>(value) + 8);
  } else if constexpr (Policy == CachePolicy::write_through) {
    __hip_atomic_store(static_cast<Bits*>(to), bits, __ATOMIC_RELAXED, system_scope);
#endif
  } else {
    *static_cast<Bits*>(to) = bits;
  }
}

#else

constexpr int widest = 8;

/// A load cannot pass a CPU's caches by, but a prefetch can say where its line should go.
template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void load_piece(const void* from, void* value) {
  if constexpr (Policy == CachePolicy::streaming || Policy == CachePolicy::bypass_l1) {
    // As a number, since it may lie past the end of the array.
    const auto ahead = reinterpret_cast<__UINTPTR_TYPE__>(from) + 2048;
    constexpr int locality = Policy == CachePolicy::streaming ? 0 : 2;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, locality);
  }
  __builtin_memcpy(value, from, Bytes);
}

template <CachePolicy Policy, int Bytes>
HEADRACE_CACHE_FUNCTION void store_piece(void* to, const void* value) {
  using Bits = typename Word<Bytes>::Type;
  const Bits bits = *static_cast<const Bits*>(value);
#ifdef __x86_64__
#define HEADRACE_CACHE_NEEDS_FENCE
  if constexpr (Bytes >= 4 &&
                (Policy == CachePolicy::streaming || Policy == CachePolicy::write_through)) {
    asm("movnti {%1, %0|%0, %1}" : "=m"(*static_cast<Bits*>(to)) : "r"(bits));
    return;
  }
#endif
  *static_cast<Bits*>(to) = bits;
}

#endif

template <class T>
constexpr int piece_of = alignof(T) < widest ? alignof(T) : widest;

// Not "trivially copyable", which CUDA's __half2 fails though it is only bytes.
template <class T>
#ifdef __clang__
constexpr bool is_plain = __is_trivially_destructible(T);
#else
constexpr bool is_plain = __has_trivial_destructor(T);
#endif

}  // namespace detail

/// What -DHEADRACE_CACHE_POLICY names. All that is below has it, unless it is given another.
constexpr CachePolicy chosen_policy = static_cast<CachePolicy>(detail::chosen_number);

/// `*from`, for a type that can be copied as bytes and has a default constructor. It moves in
/// pieces as large as the type's alignment. On a GPU it must be in global memory.
template <CachePolicy Policy = chosen_policy, class T>
HEADRACE_CACHE_FUNCTION T load(const T* from) {
  static_assert(detail::is_plain<T>, "a cache policy moves bytes, so the type must own nothing");
  if constexpr (Policy == CachePolicy::standard || Policy == CachePolicy::write_through) {
    return *from;
  } else {
    T value;
    for (unsigned k = 0; k < sizeof(T); k += detail::piece_of<T>) {
      detail::load_piece<Policy, detail::piece_of<T>>(reinterpret_cast<const char*>(from) + k,
                                                      reinterpret_cast<char*>(&value) + k);
    }
    return value;
  }
}

/// `*to = value`, likewise. It writes padding too, so `*to` must not be the base of another object.
template <CachePolicy Policy = chosen_policy, class T>
HEADRACE_CACHE_FUNCTION void store(T* to, const typename detail::Bare<T>::Type& value) {
  static_assert(detail::is_plain<T>, "a cache policy moves bytes, so the type must own nothing");
  if constexpr (Policy == CachePolicy::standard) {
    *to = value;
  } else {
    for (unsigned k = 0; k < sizeof(T); k += detail::piece_of<T>) {
      detail::store_piece<Policy, detail::piece_of<T>>(reinterpret_cast<char*>(to) + k,
                                                       reinterpret_cast<const char*>(&value) + k);
    }
  }
}

/// A host thread calls this after its stores, before it tells another thread of them: a CPU's
/// streaming stores can pass later ones. On a GPU it does nothing.
HEADRACE_CACHE_FUNCTION void finish_stores() {
#ifdef HEADRACE_CACHE_NEEDS_FENCE
  asm volatile("sfence" ::: "memory");
#endif
}

/// An element that a Pointer can write.
template <class T, CachePolicy Policy>
class Reference {
 public:
  HEADRACE_CACHE_FUNCTION explicit Reference(T* address) : address_{address} {}
  Reference(const Reference&) = default;

  HEADRACE_CACHE_FUNCTION operator T() const { return load<Policy>(address_); }

  HEADRACE_CACHE_FUNCTION Reference& operator=(const T& value) {
    store<Policy>(address_, value);
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it assigns the element
  HEADRACE_CACHE_FUNCTION Reference& operator=(const Reference& other) {
    store<Policy>(address_, other.get());
    return *this;
  }

#define HEADRACE_CACHE_COMPOUND(assign)                                 \
  template <class U>                                                    \
  HEADRACE_CACHE_FUNCTION Reference& operator assign(const U & other) { \
    T value = get();                                                    \
    value assign other;                                                 \
    return *this = value;                                               \
  }
  HEADRACE_CACHE_COMPOUND(+=)
  HEADRACE_CACHE_COMPOUND(-=)
  HEADRACE_CACHE_COMPOUND(*=)
  HEADRACE_CACHE_COMPOUND(/=)
#undef HEADRACE_CACHE_COMPOUND

 private:
  HEADRACE_CACHE_FUNCTION T get() const { return load<Policy>(address_); }

  T* address_;
};

/// Stands in for a `T*`, as a kernel's parameter too. An element of a const T is a value.
template <class T, CachePolicy Policy = chosen_policy>
class Pointer {
 public:
  Pointer() = default;
  HEADRACE_CACHE_FUNCTION Pointer(T* address) : address_{address} {}

  template <class U>
  HEADRACE_CACHE_FUNCTION Pointer(Pointer<U, Policy> other) : address_{other.get()} {}

  HEADRACE_CACHE_FUNCTION T* get() const { return address_; }
  HEADRACE_CACHE_FUNCTION explicit operator bool() const { return address_ != nullptr; }

  HEADRACE_CACHE_FUNCTION auto operator[](long long k) const {
    if constexpr (detail::Bare<T>::is_const) {
      return load<Policy>(address_ + k);
    } else {
      return Reference<T, Policy>{address_ + k};
    }
  }
  HEADRACE_CACHE_FUNCTION auto operator*() const { return (*this)[0]; }

  HEADRACE_CACHE_FUNCTION Pointer operator+(long long k) const { return address_ + k; }
  HEADRACE_CACHE_FUNCTION Pointer operator-(long long k) const { return address_ - k; }
  HEADRACE_CACHE_FUNCTION Pointer& operator+=(long long k) { return *this = *this + k; }
  HEADRACE_CACHE_FUNCTION Pointer& operator++() { return *this += 1; }
  HEADRACE_CACHE_FUNCTION Pointer operator++(int) { return ++*this - 1; }
  HEADRACE_CACHE_FUNCTION bool operator==(Pointer other) const { return get() == other.get(); }
  HEADRACE_CACHE_FUNCTION bool operator!=(Pointer other) const { return get() != other.get(); }

 private:
  T* address_ = nullptr;
};

}  // namespace headrace::cache

#undef HEADRACE_CACHE_FUNCTION
#undef HEADRACE_CACHE_NEEDS_FENCE
#undef HEADRACE_CACHE_QUOTED
#undef HEADRACE_CACHE_TEXT_OF
