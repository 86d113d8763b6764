#include <headrace/headrace.hpp>
#include <iostream>

namespace hr = headrace;
using Complex = std::complex<float>;

int main() {
  try {
    hr::Queue queue;  // on HEADRACE_DEVICE, else the first GPU, else the CPU

    // The upper triangle of [[2, 1+i], [1-i, 3]], column after column.
    const auto ap = hr::Array<Complex>::from(queue, {2, {1, 1}, 3});
    const auto x = hr::Array<Complex>::from(queue, {1, {0, 1}});
    const hr::Array<Complex> y{queue, {2}};

    hr::matvec(queue, 1, hr::hermitian(hr::packed(ap, 2, hr::upper)), x, 0, y);
    for (const Complex value : y.download(queue)) std::cout << value << '\n';
  } catch (const hr::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
