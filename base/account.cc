#include "base/account.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <optional>

#include "base/limits.h"
#include "base/text.h"

namespace poold {
namespace {

template <class Key>
std::optional<Account> look_up(int (*function)(Key, passwd*, char*, std::size_t, passwd**),
                               Key key) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16 * kKiB);
  function(key, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return {};
  return Account{
      .name = entry.pw_name, .home = entry.pw_dir, .uid = entry.pw_uid, .gid = entry.pw_gid};
}

}  // namespace

Account this_account() {
  return look_up(getpwuid_r, geteuid())
      .value_or(Account{
          .name = std::to_string(geteuid()), .home = "/", .uid = geteuid(), .gid = getegid()});
}

Result<Account> account_named(const std::string& name) {
  const std::optional<Account> account = look_up(getpwnam_r, name.c_str());
  if (!account) return invalid_argument("there is no account " + in_quotes(name));
  return *account;
}

std::vector<gid_t> groups_of(const Account& account) {
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(count);
  getgrouplist(account.name.c_str(), account.gid, groups.data(), &count);
  groups.resize(count);
  return groups;
}

Result<gid_t> group_named(const std::string& name) {
  group entry{};
  group* found = nullptr;
  std::vector<char> strings(kMiB);  // They include the names of its members.
  getgrnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return invalid_argument("there is no group " + in_quotes(name));
  return entry.gr_gid;
}

}  // namespace poold
