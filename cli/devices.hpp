#pragma once

#include <string>

namespace headrace::cli {

struct DevicesOptions {
  bool measure = false;
  std::string format = "table";
};

void list_devices(const DevicesOptions& options);

}  // namespace headrace::cli
