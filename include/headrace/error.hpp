#pragma once

#include <stdexcept>
#include <string>

#include "headrace/export.hpp"

namespace headrace {

/// What every Headrace function throws. A bad argument is refused before anything is written.
class HEADRACE_API Error : public std::runtime_error {
 public:
  enum class Kind {
    invalid_argument,
    unsupported,  ///< the device lacks a type or feature
    unavailable,  ///< no such device, or its driver is missing
    out_of_memory,
    driver,        ///< the vendor's driver or compiler failed
    out_of_range,  ///< an index of a Tensor
    wrong_type,    ///< a function of tensors does not take these types
  };

  Error(Kind kind, const std::string& message) : std::runtime_error{message}, kind_{kind} {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace headrace
