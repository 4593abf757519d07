#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace poold {

/// A user, by the password database.
struct Account {
  std::string name;
  std::filesystem::path home;
  uid_t uid = 0;
  gid_t gid = 0;

  bool operator==(const Account&) const = default;
};

/// This process's.
[[nodiscard]] Account this_account();
Result<Account> account_named(const std::string& name);
/// All that it is a member of.
[[nodiscard]] std::vector<gid_t> groups_of(const Account& account);
Result<gid_t> group_named(const std::string& name);

}  // namespace poold
