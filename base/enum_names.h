#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include <string>
#include <string_view>

#include "base/result.h"

// The API's enums as people write them: REJECTION_POLICY_CALLER_RUNS is `caller-runs`.
namespace poold {

std::string enum_name(const google::protobuf::EnumDescriptor& type, int value);
Result<int> parse_enum(const google::protobuf::EnumDescriptor& type, std::string_view name);

template <class Enum>
std::string name_of(Enum value) {
  return enum_name(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

/// Takes either case, and `_` for `-`.
template <class Enum>
Result<Enum> parse_enum(std::string_view name) {
  Result<int> value = parse_enum(*google::protobuf::GetEnumDescriptor<Enum>(), name);
  if (!value) return value.error();
  return static_cast<Enum>(value.value());
}

}  // namespace poold
