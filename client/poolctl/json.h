#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "base/result.h"

namespace poold::ctl {

/// One line, with the .proto files' names, and default values included.
[[nodiscard]] std::string json_line(const google::protobuf::Message& message);

Result<> parse_json(const std::string& json, google::protobuf::Message& message);

}  // namespace poold::ctl
