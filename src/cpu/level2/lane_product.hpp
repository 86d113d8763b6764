#pragma once

#include "problems/backend.hpp"

namespace headrace::cpu {

// Both take only a product that is_plain.

/// Each lane has a member of the batch. `bytes` is the traffic of them all.
void run_members_in_lanes(detail::QueueImpl& queue, const detail::Product& product, double bytes);

/// Each lane has a piece of a band, which must be many times longer than it is wide.
void run_band_in_lanes(detail::QueueImpl& queue, const detail::Product& product, double bytes);

}  // namespace headrace::cpu
