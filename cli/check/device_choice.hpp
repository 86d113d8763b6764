#pragma once

// `bench`'s rules for --device, with no driver opened in this process.

#include <string>

#include "check/record.hpp"

namespace headrace::cli::check {

/// The flag, else HEADRACE_DEVICE, with a back end's name completed to an id. It may still be a
/// GPU's number, or empty for the default.
std::string wanted_device(const std::string& flag);

bool is_device_id(const std::string& wanted);

/// Stops if there is none.
ListedDevice find_device(const Listing& listing, const std::string& wanted);

}  // namespace headrace::cli::check
