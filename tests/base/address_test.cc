#include "base/address.h"

#include <gmock/gmock.h>

namespace poold {
namespace {

using testing::ElementsAre;

std::vector<std::string> addresses_in(std::string_view text) {
  const std::vector<Address> addresses = parse_addresses(text).value();
  std::vector<std::string> texts(addresses.size());
  std::ranges::transform(addresses, texts.begin(), &Address::text);
  return texts;
}

TEST(Addresses, CommasSeparateThem) {
  EXPECT_THAT(addresses_in("a:1,[::1]:2, unix:/s"), ElementsAre("a:1", "[::1]:2", "unix:/s"));
}

TEST(Addresses, ASocketsPathKeepsItsCommas) {
  EXPECT_THAT(addresses_in("unix:/a,b/s"), ElementsAre("unix:/a,b/s"));
  EXPECT_THAT(addresses_in("unix:/a,b/s,c:3"), ElementsAre("unix:/a,b/s", "c:3"));
}

TEST(Addresses, EachMustBeWhole) {
  for (const char* const bad : {"", "a:1,", ",a:1", "a,b:1", "a:1,b"})
    EXPECT_FALSE(parse_addresses(bad)) << bad;
}

}  // namespace
}  // namespace poold
