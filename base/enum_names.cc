#include "base/enum_names.h"

#include <fmt/ranges.h>

#include <cctype>
#include <vector>

#include "base/text.h"

namespace poold {
namespace {

std::string informal(std::string_view name) {
  std::string spelled;
  for (const unsigned char letter : name) {
    spelled += letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
  }
  return spelled;
}

}  // namespace

std::string enum_name(const google::protobuf::EnumDescriptor& type, int value) {
  const google::protobuf::EnumValueDescriptor* const known = type.FindValueByNumber(value);
  if (known == nullptr) return std::to_string(value);
  const std::size_t prefix = type.value(0)->name().size() - std::string_view("UNSPECIFIED").size();
  return informal(known->name().substr(prefix));
}

Result<int> parse_enum(const google::protobuf::EnumDescriptor& type, std::string_view name) {
  const std::string wanted = informal(name);
  std::vector<std::string> names;
  for (int index = 1; index < type.value_count(); ++index) {
    const google::protobuf::EnumValueDescriptor& value = *type.value(index);
    names.push_back(enum_name(type, value.number()));
    if (wanted == names.back() || wanted == informal(value.name())) return value.number();
  }
  return invalid_argument(
      fmt::format("{} is not one of: {}", in_quotes(name), fmt::join(names, ", ")));
}

}  // namespace poold
