#include "blas/download.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "common/failure.hpp"
#include "headrace/constructors.hpp"

namespace headrace::cli {
namespace {

Index bytes_in_use() {
  Index mapped_pages = 0;
  Index resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// A file with no name. /tmp is often memory, and /var/tmp is not.
Memory room_on_disk(Device host, Index bytes) {
  const char* folder = std::getenv("TMPDIR");
  if (folder == nullptr || *folder == 0) folder = "/var/tmp";
  const int file = open(folder, O_TMPFILE | O_RDWR, 0600);
  int error = file < 0 ? errno : posix_fallocate(file, 0, bytes);
  void* const mapped =
      error != 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED && error == 0) error = errno;
  if (file >= 0) close(file);
  if (error != 0) {
    stop("-v 1 copies {:.1f} GB, which fits neither in memory nor in {}: {}",
         static_cast<double>(bytes) / 1e9, folder, std::strerror(error));
  }
  return {host, mapped, bytes, false, {mapped, [bytes](void* memory) { munmap(memory, bytes); }}};
}

}  // namespace

HostElements elements_of(const View& vector) {
  const Memory& memory = vector.memory();
  return {static_cast<const std::byte*>(memory.handle) + vector.byte_offset(), vector.type(),
          memory.owner};
}

Memory host_room(Index bytes) {
  thread_local Queue host{Device::open("cpu")};
  const bool is_large = bytes > (Index{256} << 20);
  if (is_large && bytes_in_use() + bytes > host.device().info().memory_bytes / 8 * 7)
    return room_on_disk(host.device(), bytes);
  // All the cores then take the page faults, which a download would take on one.
  return zeros(host, Type::u8, {bytes}).memory();
}

HostElements download(Queue& queue, const View& source, const std::optional<Memory>& room) {
  const Index bytes = source.size() * size_of(source.type());
  const Memory memory = room ? *room : host_room(bytes);
  queue.download(source, {static_cast<std::byte*>(memory.handle), static_cast<std::size_t>(bytes)});
  return {static_cast<const std::byte*>(memory.handle), source.type(), memory.owner};
}

std::vector<HostElements> download(Queue& queue, const View& source, const std::vector<Run>& runs) {
  const Index element = size_of(source.type());
  Index count = 0;
  for (const Run run : runs) count += run.count;
  Memory rest = host_room(count * element);
  std::vector<HostElements> copies;
  copies.reserve(runs.size());
  for (const Run run : runs) {
    copies.push_back(download(queue, source.slice(run.first, run.count), rest));
    rest.handle = static_cast<std::byte*>(rest.handle) + run.count * element;
    rest.bytes -= run.count * element;
  }
  return copies;
}

// A sample is a few runs, because each transfer has a fixed cost.
std::vector<Run> choose_runs(Index size, Index sample) {
  std::vector<Run> runs;
  if (sample == 0 || sample >= size) {
    constexpr Index longest = Index{1} << 22;
    for (Index first = 0; first < size; first += longest) {
      runs.push_back({first, std::min(longest, size - first)});
    }
    return runs;
  }
  const Index count = std::clamp<Index>(sample, 2, 16);
  const Index length = std::max<Index>(sample / count, 1);
  for (Index k = 0; k < count; ++k) runs.push_back({(size - length) * k / (count - 1), length});
  return runs;
}

}  // namespace headrace::cli
