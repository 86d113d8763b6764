#include "gpu/level2/arguments.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/position.hpp"

namespace headrace::gpu {

using namespace detail;

const Recipe& level2_recipe(std::vector<std::string_view> files, std::vector<std::string> kernels,
                            std::vector<std::string_view> constants) {
  files.insert(files.begin(),
               {"level2/shape.h", "level2/tiling.h", "level2/tile_view.h", "level2/partials.h",
                "level2/product_terms.h", "level2/update_terms.h", "level2/conversion_terms.h",
                "level2/arguments.h", "level2/product/product_output.h"});
  return *new Recipe{std::move(files), std::move(kernels), std::move(constants)};
}

Place place_of(const Address& address) {
  return {address.offset, address.member_stride, 1, address.indirect ? 1 : 0, 0};
}

Place place_of(const VectorOperand& vector) {
  Place place = place_of(vector.address);
  place.step = vector.step;
  place.narrow = vector.narrow ? 1 : 0;
  return place;
}

ScalarPlace place_of(const ScalarOperand& scalar, Type type) {
  ScalarPlace place{place_of(scalar.address), {}};
  const auto pass = [&]<class Real>(Real re, Real im) {
    const std::array parts{re, im};
    std::memcpy(place.words, parts.data(), sizeof parts);
  };
  if (real_type(type) == Type::f64) {
    pass(scalar.value.real(), scalar.value.imag());
  } else {
    pass(static_cast<float>(scalar.value.real()), static_cast<float>(scalar.value.imag()));
  }
  return place;
}

SingleVector single_of(const VectorOperand& vector) { return {vector.address.offset, vector.step}; }

SingleScalar single_of(const ScalarOperand& scalar, Type type) {
  SingleScalar single{scalar.address.offset, {}};
  std::ranges::copy(place_of(scalar, type).words, single.words);
  return single;
}

bool is_aligned(const GpuQueue& queue, const Address& address, Index bytes) {
  const Index position = position_of(queue.device().info(), address.handle, address.offset);
  return !address.indirect && ((position | address.member_stride) & (bytes - 1)) == 0;
}

Access access_of(const GpuQueue& queue, Type type, std::initializer_list<Address> addresses) {
  const bool whole = std::ranges::all_of(
      addresses, [&](const Address& address) { return is_aligned(queue, address, size_of(type)); });
  Access access{static_cast<int>(size_of(whole ? type : real_type(type))),
                std::ranges::any_of(addresses, &Address::indirect)};
  int operand = 0;
  for (const Address& address : addresses)
    access.policies.set(operand++, queue.policy_for(address.policy));
  return access;
}

Access access_of(const GpuQueue& queue, const Product& product) {
  return access_of(queue, product.type,
                   {product.a, product.x.address, product.y.address, product.alpha.address,
                    product.beta.address});
}

Access tiled(Access access, const Shape& shape, Index outputs) {
  access.short_coordinates =
      std::max({shape.rows, shape.columns, shape.pitch, outputs}) < (1 << 29);
  return access;
}

ProductArguments arguments_of(const Product& product) {
  return {.shape = product.shape,
          .terms = product.terms,
          .outputs = product.outputs,
          .members = product.members,
          .a = place_of(product.a),
          .x = place_of(product.x),
          .y = place_of(product.y),
          .alpha = place_of(product.alpha, product.type),
          .beta = place_of(product.beta, product.type)};
}

}  // namespace headrace::gpu
