#pragma once

#include <filesystem>
#include <memory>

#include "server/store/store.h"

namespace poold {

/// Opens the store in `file`, or creates it. The caller sees to it that no other daemon has it.
/// Throws Failure.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file);

}  // namespace poold
