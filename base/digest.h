#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace poold {

/// 32 bytes.
[[nodiscard]] std::string sha256(std::string_view data);

/// Two hexadecimal digits for each byte.
[[nodiscard]] std::string in_hex(std::string_view bytes);

/// That many unguessable bytes, in hexadecimal.
[[nodiscard]] std::string random_hex(std::size_t bytes);

}  // namespace poold
