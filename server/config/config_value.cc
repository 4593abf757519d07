#include "server/config/config_value.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/locations.h"
#include "base/text.h"

namespace poold {

Error config_error(const std::filesystem::path& file, const toml::source_region& where,
                   std::string_view problem) {
  return invalid_argument(
      fmt::format("{}:{}: {}", printable(file.native()), where.begin.line, problem));
}

void ConfigValue::fail(std::string_view problem) const {
  throw Failure(
      config_error(file_, node_.source(), fmt::format("{}: {}", printable(name_), problem)));
}

bool ConfigValue::boolean() const {
  const auto* const value = node_.as_boolean();
  if (value == nullptr) fail("expected true or false, without quotes");
  return value->get();
}

std::uint32_t ConfigValue::count() const {
  const auto* const value = node_.as_integer();
  if (value == nullptr) fail("expected a whole number, without quotes");
  if (!std::in_range<std::uint32_t>(value->get())) {
    fail(fmt::format("{} is out of range", value->get()));
  }
  return static_cast<std::uint32_t>(value->get());
}

double ConfigValue::number() const {
  const std::optional<double> value = node_.value<double>();
  if (!value) fail("expected a number, without quotes");
  return *value;
}

bool ConfigValue::has(std::string_view key) const {
  return node_.is_table() && node_.as_table()->contains(key);
}

std::string ConfigValue::text() const {
  const auto* const value = node_.as_string();
  if (value == nullptr) fail("expected text in quotes");
  if (value->get().find('\0') != std::string::npos) fail("must not contain a NUL");
  return value->get();
}

std::string ConfigValue::number_or_text() const {
  if (const auto* const value = node_.as_integer()) return std::to_string(value->get());
  if (const auto* const value = node_.as_floating_point()) return std::to_string(value->get());
  return text();
}

std::filesystem::path ConfigValue::path() const {
  const std::string written = text();
  if (written.empty()) fail("expected a path");
  if (written == "~" || written.starts_with("~/")) {
    return personal_home().concat(written.substr(1));
  }
  return std::filesystem::absolute(file_.parent_path() / written).lexically_normal();
}

Address ConfigValue::address() const { return checked(parse_address(text(), file_.parent_path())); }

std::vector<ConfigValue> ConfigValue::elements() const {
  const toml::array* const array = node_.as_array();
  if (array == nullptr) return {*this};
  std::vector<ConfigValue> values;
  for (const toml::node& element : *array) values.emplace_back(element, name_, file_);
  return values;
}

void ConfigValue::for_each(
    const std::function<void(const std::string&, const ConfigValue&)>& visit) const {
  const toml::table* const table = node_.as_table();
  if (table == nullptr) fail(fmt::format("expected a table, as in [{}]", printable(name_)));
  for (const auto& [key, node] : *table) {
    const std::string name(key.str());
    ConfigValue value(node, name_.empty() ? name : name_ + "." + name, file_);
    value.top_keys_ = top_keys_;
    visit(name, value);
  }
}

void ConfigValue::read_table(const std::vector<Key>& keys) const {
  ConfigValue table = *this;
  if (top_keys_ == nullptr) table.top_keys_ = &keys;
  table.for_each([&keys](const std::string& name, const ConfigValue& value) {
    if (const auto key = std::ranges::find(keys, name, &Key::name); key != keys.end()) {
      key->read(value);
      return;
    }
    if (std::ranges::count(*value.top_keys_, name, &Key::name) > 0)
      value.fail("this key belongs at the top of the file, above the first [table]");
    std::vector<std::string_view> names(keys.size());
    std::ranges::transform(keys, names.begin(), &Key::name);
    value.fail(fmt::format("unknown key; the nearest valid one is '{}'", nearest(name, names)));
  });
}

}  // namespace poold
