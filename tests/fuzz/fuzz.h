#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace poold {

/// Each target defines this.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Whatever the input, a refusal must be one line that is safe to send and to print.
template <class T>
bool accepted(const Result<T>& result) {
  if (!result)
    require(!result.error().message().empty() &&
            printable(result.error().message()) == result.error().message());
  return static_cast<bool>(result);
}

}  // namespace poold

// NOLINTNEXTLINE(*-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  poold::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
