#include "headrace/tuning.hpp"

#include "core/environment.hpp"
#include "problems/backend.hpp"
#include "tuning/file.hpp"
#include "tuning/shipped.hpp"
#include "tuning/table.hpp"

namespace headrace {

const std::shared_ptr<const detail::tuning::Table>& detail::DeviceImpl::tuning_table() {
  std::call_once(tuning_is_read_, [&] {
    const std::filesystem::path path = tuning::tuning_path();
    // The user's folder need not exist, but what the variable names must.
    std::error_code error;
    const bool is_wanted = !environment_variable("HEADRACE_TUNING").empty() || exists(path, error);
    tuning_ = std::make_shared<const tuning::Table>(info_, is_wanted ? path : "",
                                                    tuning::shipped_file(info_));
  });
  return tuning_;
}

TuningStatus tuning_status(Device device) { return device.impl().tuning_table()->status(); }

}  // namespace headrace
