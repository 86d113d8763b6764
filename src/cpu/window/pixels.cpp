#include "cpu/window/pixels.hpp"

#include "cpu/fused/transfer.hpp"
#include "cpu/operands.hpp"

namespace headrace::cpu {
namespace {

Type buffered(Type type) { return type == Type::i64 ? Type::i32 : Type::f32; }

Range clipped(Range range, Index size) {
  const Index first = std::clamp<Index>(0, range.first, range.end);
  return {first, std::clamp(size, first, range.end)};
}

}  // namespace

PixelMover::PixelMover(const detail::Images& images, Type type, Index rows, Index columns,
                       Index depth, Index pitch)
    : images_{images},
      size_{size_of(type)},
      rows_{rows},
      columns_{columns},
      depth_{depth},
      pitch_{pitch},
      widen_{fused::loop_for({ir::Op::convert, buffered(type), type})},
      narrow_{fused::loop_for({ir::Op::convert, type, buffered(type)})} {}

Rectangle PixelMover::met_by(const Rectangle& r) const {
  return {r.image, r.channels, clipped(r.rows, rows_), clipped(r.columns, columns_)};
}

std::byte* PixelMover::address_of(Index image, Index channel, Index h, Index w) const {
  return pointer_to<std::byte>({images_.handle, images_.offset}) +
         (image * images_.image + channel * images_.channel + h * images_.row +
          w * images_.column) *
             size_;
}

void PixelMover::prefetch_row(const Rectangle& rectangle, Index h) const {
  const auto [image, channels, rows, columns] = met_by(rectangle);
  const std::byte* const first = address_of(image, channels.first, h, columns.first);
  if (images_.channel == 1) {
    for (Index w = 0; w < columns.size(); ++w)
      prefetch_far(first + w * images_.column * size_, channels.size() * size_);
  } else if (images_.column == 1) {
    for (Index c = 0; c < channels.size(); ++c)
      prefetch_far(first + c * images_.channel * size_, columns.size() * size_);
  }
}

template <bool Loads>
void PixelMover::move(const Rectangle& rectangle, float* buffer, void* temporary) const {
  const auto [image, channels, rows, columns] = met_by(rectangle);
  const Index width = columns.size();
  if (width == 0) return;
  const auto convert = [&](std::byte* stored, float* pixels, Index count) {
    Loads ? widen_(pixels, stored, nullptr, nullptr, count)
          : narrow_(stored, pixels, nullptr, nullptr, count);
  };
  const bool is_planar = images_.channel != 1 && (images_.column == 1 || columns_ == 1);
  const Index together =
      is_planar && images_.row == width ? std::max<Index>(run_pixels / width, 1) : 1;
  auto* const mixed = static_cast<std::byte*>(temporary);
  // Between neighbouring pixels of the image and `mixed`.
  const auto transfer = [&, &own = channels](std::byte* stored, Index count) {
    fused::Dims dims;
    Index last = 0;  // the source's highest offset
    for (fused::Dim dim :
         {fused::Dim{own.size(), images_.channel * size_, size_}, {count, size_, depth_ * size_}}) {
      if (!Loads) std::swap(dim.from, dim.to);
      last += std::max<Index>(dim.from, 0) * (dim.extent - 1);
      dims.push(dim);
    }
    thread_local fused::Transfer planned;
    planned.plan(dims, size_);
    fused::Prefetcher idle;
    const std::byte* const from = Loads ? stored : mixed;
    planned.run(Loads ? mixed : stored, from, from + last + size_, idle);
  };
  for (Index h = rows.first; h < rows.end; h += together) {
    std::byte* const stored = address_of(image, channels.first, h, columns.first);
    float* const pixels = buffer + (h - rectangle.rows.first) * pitch_ +
                          (columns.first - rectangle.columns.first) * depth_;
    if (is_planar) {
      const Index count = std::min(together, rows.end - h);
      if (Loads) transfer(stored, count * width);
      for (Index k = 0; k < count; ++k)
        convert(mixed + k * width * depth_ * size_, pixels + k * pitch_, width * depth_);
      if (!Loads) transfer(stored, count * width);
    } else if (images_.channel == 1 && images_.column == depth_ && channels.size() == depth_) {
      convert(stored, pixels, width * depth_);
    } else {
      const bool is_dense = images_.channel == 1;
      for (Index w = 0; w < width; ++w) {
        std::byte* const pixel = stored + w * images_.column * size_;
        if (Loads && !is_dense) transfer(pixel, 1);
        convert(is_dense ? pixel : mixed, pixels + w * depth_, channels.size());
        if (!Loads && !is_dense) transfer(pixel, 1);
      }
    }
  }
}

void PixelMover::load(const Rectangle& rectangle, float outside, float* buffer,
                      void* temporary) const {
  const auto [image, channels, rows, columns] = met_by(rectangle);
  // Spare lanes are computed on too, and leftovers there could be slow subnormals.
  const bool has_spare_lanes = channels.size() < depth_;
  if (has_spare_lanes)
    clear(static_cast<std::byte*>(temporary), temporary_size(depth_, pitch_) * size_);
  for (Index h = rectangle.rows.first; h < rectangle.rows.end; ++h) {
    float* const row = buffer + (h - rectangle.rows.first) * pitch_;
    const auto at = [&](Index w) { return row + (w - rectangle.columns.first) * depth_; };
    const bool is_filled = has_spare_lanes || h < rows.first || h >= rows.end;
    std::fill(row, at(columns.first), outside);
    std::fill(at(is_filled ? columns.first : columns.end), at(rectangle.columns.end), outside);
  }
  move<true>(rectangle, buffer, temporary);
}

void PixelMover::store(const Rectangle& rectangle, void* buffer, void* temporary) const {
  move<false>(rectangle, static_cast<float*>(buffer), temporary);
}

}  // namespace headrace::cpu
