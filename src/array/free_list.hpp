#pragma once

// Recording an operation makes a few small objects, and a plan frees hundreds at once. Each thread
// keeps their blocks for the next ones.

#include <memory>
#include <new>
#include <utility>

namespace headrace::array {

template <std::size_t Bytes>
class FreeList {
 public:
  static void* take() {
    if (!first_) return ::operator new(Bytes);
    --count_;
    return std::exchange(first_, first_->next);
  }

  static void give(void* memory) {
    if (count_ >= most) return ::operator delete(memory);
    if (count_++ == 0) release_at_exit();
    first_ = new (memory) Block{first_};
  }

 private:
  struct Block {
    Block* next;
  };

  static void release_at_exit() {
    struct Releaser {
      ~Releaser() {
        while (first_) ::operator delete(take());
        count_ = most;  // what is freed later in the thread's exit goes straight back
      }
    };
    thread_local const Releaser releaser;
  }

#ifdef __SANITIZE_ADDRESS__
  static constexpr int most = 0;
#else
  static constexpr int most = 2048;
#endif
  static inline thread_local Block* first_ = nullptr;
  static inline thread_local int count_ = 0;
};

template <class T>
struct FreeListAllocator {
  using value_type = T;

  FreeListAllocator() = default;
  template <class Other>
  FreeListAllocator(FreeListAllocator<Other> /*other*/) {}

  T* allocate(std::size_t /*one*/) { return static_cast<T*>(FreeList<sizeof(T)>::take()); }
  void deallocate(T* object, std::size_t /*one*/) { FreeList<sizeof(T)>::give(object); }
  bool operator==(const FreeListAllocator&) const = default;
};

template <class T, class... Arguments>
std::shared_ptr<T> make_pooled(Arguments&&... arguments) {
  return std::allocate_shared<T>(FreeListAllocator<T>{}, std::forward<Arguments>(arguments)...);
}

}  // namespace headrace::array
