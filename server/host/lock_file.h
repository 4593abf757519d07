#pragma once

#include <filesystem>

#include "base/file_descriptor.h"

namespace poold {

/// Locks `file` for as long as the descriptor is open, which a crash ends too.
/// Throws a Failure that says that another daemon has `what`.
[[nodiscard]] FileDescriptor lock_or_refuse(const std::filesystem::path& file,
                                            const std::filesystem::path& what);

}  // namespace poold
