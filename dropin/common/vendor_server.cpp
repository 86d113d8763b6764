#include "common/server.hpp"
#include "vendor/serve.hpp"

namespace headrace::dropin {

extern "C" HEADRACE_API const VendorServer headrace_server{serve, serve, forget};

}  // namespace headrace::dropin
