#include "tensor/array_store.hpp"

#include "headrace/random.hpp"

namespace headrace::cli {
namespace {

Index patterns_in(const Tensor& tensor, Index offset) {
  return (tensor.size() + offset) * size_of(tensor.type) / pattern_bytes + 1;
}

/// Sets the start of a block. Every device gives the same bits.
void fill_pattern(Queue& queue, const Memory& block, Type type, std::size_t place) {
  const View elements{block, type, 0, {pattern_bytes / size_of(type)}, {1}};
  Generator generator{0, {.stream = place}};
  if (type == Type::boolean) return generator.bernoulli(queue, elements);
  if (is_integer(type)) return generator.integers(queue, elements, {0, 128});
  generator.uniform(queue, elements);
}

}  // namespace

std::vector<std::byte> make_pattern(Type type, std::size_t place) {
  Queue host{Device::open("cpu")};
  const View elements = host.allocate(Type::u8, {pattern_bytes});
  fill_pattern(host, elements.memory(), type, place);
  std::vector<std::byte> bytes(pattern_bytes);
  host.download(elements, bytes);
  return bytes;
}

View ArrayStore::provide(std::size_t place, const Tensor& tensor, Index offset) {
  if (place >= blocks_.size()) blocks_.resize(place + 1);
  std::optional<Memory>& block = blocks_[place];
  const Index bytes = patterns_in(tensor, offset) * pattern_bytes;
  if (!block || block->bytes < bytes) {
    queue_.wait();
    block.reset();
    block = queue_.allocate(Type::u8, {bytes}).memory();
  }
  return {*block, tensor.type, offset * size_of(tensor.type), Extents{tensor.shape},
          Extents{tensor.strides()}};
}

std::vector<View> ArrayStore::provide_filled(const Task& task) {
  static const Map repeat{"copies = pattern"};
  constexpr Index words = pattern_bytes / 4;
  std::vector<View> views;
  for (const Tensor& tensor : task.tensors) {
    const std::size_t place = views.size();
    views.push_back(provide(place, tensor, task.offset));
    fill_pattern(queue_, views.back().memory(), tensor.type, place);
    const Index count = patterns_in(tensor, task.offset);
    const View all{views.back().memory(), Type::u32, 0, {count, words}, {words, 1}};
    if (count > 1)
      repeat(queue_, {{"pattern", all.slice(0, 1)}, {"copies", all.slice(1, count - 1)}});
  }
  queue_.wait();
  return views;
}

}  // namespace headrace::cli
