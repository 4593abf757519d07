#pragma once

#include <string>

#include "server/jobs/measurements.h"

namespace poold {

/// In Prometheus's text format. docs/operating.md lists them.
[[nodiscard]] std::string metrics_page(const Measurements& now);

}  // namespace poold
