#pragma once

#include "api/meta.h"

namespace nodesteward::api {

// What the scheduler sets aside for a pod.
Resources decode_effective_requests(const Value& spec, const Value& status);
Resources decode_summed_limits(const Value& spec);

}  // namespace nodesteward::api
