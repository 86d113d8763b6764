// Stands in for libFuzzer, which needs Clang: fuzz RUNS SEED_FILE... makes the same random edits to
// the files in every run.

#include <cstdint>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is a finding
  const std::vector<std::string> words{argv + 1, argv + argc};
  std::vector<std::string> seeds;
  for (std::size_t k = 1; k < words.size(); ++k)
    seeds.push_back((std::ostringstream{} << std::ifstream{words[k]}.rdbuf()).str());
  if (seeds.empty()) return 2;

  std::mt19937 random;
  const auto below = [&](std::size_t end) { return random() % end; };
  for (int run = std::stoi(words[0]); run > 0; --run) {
    std::string text = seeds[below(seeds.size())];
    for (std::size_t edits = below(4); edits > 0; --edits) {
      const std::string& donor = seeds[below(seeds.size())];
      const std::string piece = below(4) == 0 ? std::string(1, static_cast<char>(random()))
                                              : donor.substr(below(donor.size()), below(12));
      text.replace(below(text.size() + 1), below(6), piece);
    }
    // With no spare room after it, so that a read past the end shows.
    const std::vector<std::uint8_t> bytes{text.begin(), text.end()};
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
