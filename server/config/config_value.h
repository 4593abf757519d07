#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/enum_names.h"
#include "base/units.h"

namespace poold {

/// One value of the config file, and where it stands. Reading it as what it is not throws a
/// Failure that gives the file, the line and the key.
class ConfigValue {
 public:
  /// A key that a table may have, and what to do with its value.
  struct Key {
    std::string_view name;
    std::function<void(const ConfigValue&)> read;
  };

  ConfigValue(const toml::node& node, std::string name, const std::filesystem::path& file)
      : node_(node), name_(std::move(name)), file_(file) {}

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::uint32_t count() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Duration duration() const { return checked(parse_duration(number_or_text())); }
  [[nodiscard]] std::uint64_t size() const { return checked(parse_size(number_or_text())); }
  [[nodiscard]] std::int32_t capacity() const { return checked(parse_capacity(number_or_text())); }
  /// Absolute. A relative one starts at the file's directory, and `~/` at the account's home.
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] Address address() const;

  template <class Enum>
  [[nodiscard]] Enum choice() const {
    return checked(parse_enum<Enum>(text()));
  }

  /// The file's.
  [[nodiscard]] std::filesystem::path directory() const { return absolute(file_).parent_path(); }
  [[nodiscard]] bool is_array() const { return node_.is_array(); }
  [[nodiscard]] bool has(std::string_view key) const;

  /// The elements of an array, or else the value itself.
  [[nodiscard]] std::vector<ConfigValue> elements() const;
  /// Visits a table whose keys are the user's to choose.
  void for_each(const std::function<void(const std::string&, const ConfigValue&)>& visit) const;
  /// Reads a table that may have only these keys.
  void read_table(const std::vector<Key>& keys) const;

  template <class T>
  T checked(Result<T> result) const {
    if (!result) fail(result.error().message());
    return std::move(result).value();
  }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  [[nodiscard]] std::string number_or_text() const;

  const toml::node& node_;
  std::string name_;
  const std::filesystem::path& file_;
  const std::vector<Key>* top_keys_ = nullptr;  // Those of the file itself.
};

/// `FILE:LINE: problem`.
Error config_error(const std::filesystem::path& file, const toml::source_region& where,
                   std::string_view problem);

}  // namespace poold
