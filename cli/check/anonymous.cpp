#include "check/record.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace headrace::cli::check {
namespace {

struct PrivateName {
  std::string name;
  std::string_view stand_in;
};

/// The longest first, since a home folder or a host's name often holds the user's.
std::vector<PrivateName> find_private_names() {
  std::vector<PrivateName> names;
  const auto add = [&](const char* text, std::string_view stand_in) {
    std::string name = text != nullptr ? text : "";
    while (name.ends_with('/')) name.pop_back();
    if (!name.empty()) names.push_back({name, stand_in});
  };
  add(std::getenv("HOME"), "~");
  for (const char* variable : {"USER", "LOGNAME", "SUDO_USER"})
    add(std::getenv(variable), "<user>");
  if (const passwd* account = getpwuid(getuid())) {
    add(account->pw_dir, "~");
    add(account->pw_name, "<user>");
  }
  utsname system{};
  uname(&system);
  const std::string host = system.nodename;
  add(host.c_str(), "<host>");
  add(host.substr(0, host.find('.')).c_str(), "<host>");
  std::ranges::sort(names, std::greater{}, [](const PrivateName& one) { return one.name.size(); });
  return names;
}

/// A user called "al" must not spoil "invalid".
bool splits_a_word(std::string_view text, std::size_t place) {
  const auto is_in_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return place > 0 && place < text.size() && is_in_word(text[place - 1]) && is_in_word(text[place]);
}

}  // namespace

std::string anonymous(std::string_view text) {
  static const std::vector<PrivateName> names = find_private_names();
  std::string result;
  for (std::size_t place = 0; place < text.size();) {
    const auto found = std::ranges::find_if(names, [&](const PrivateName& one) {
      return text.substr(place).starts_with(one.name) && !splits_a_word(text, place) &&
             !splits_a_word(text, place + one.name.size());
    });
    result += found == names.end() ? text.substr(place, 1) : found->stand_in;
    place += found == names.end() ? 1 : found->name.size();
  }
  return result;
}

}  // namespace headrace::cli::check
