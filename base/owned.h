#pragma once

#include <memory>

namespace poold {

/// A C library's handle, with the function that frees it.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace poold
