#include "base/text.h"

#include <gtest/gtest.h>

#include <array>

namespace poold {
namespace {

TEST(Text, OnlyWellFormedUtf8IsUtf8) {
  EXPECT_TRUE(is_utf8("naïve €𝄞"));
  for (const char* bad : {"\xFF", "\xE2\x82", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_FALSE(is_utf8(bad)) << printable(bad);
  }
}

TEST(Text, PrintableEscapesWhatCouldSteerATerminalAndKeepsTheRest) {
  EXPECT_EQ(printable("naïve\t€\n"), R"(naïve\t€\n)");
  EXPECT_EQ(printable("\x1B[2J\x7F\xC2\x9B"), R"(\x1b[2J\x7f\xc2\x9b)");
  EXPECT_EQ(printable("\xE2\x82z"), R"(\xe2\x82z)");
}

TEST(Text, QuotingShortensLongTextToValidUtf8) {
  std::string euros = "x";
  for (int count = 0; count < 1000; ++count) euros += "€";
  EXPECT_LT(in_quotes(euros).size(), 400);
  EXPECT_TRUE(is_utf8(in_quotes(euros)));
}

TEST(Text, NearestHasTheFewestEdits) {
  constexpr auto kNames = std::to_array<std::string_view>({"core_size", "max_size", "keep_alive"});
  EXPECT_EQ(nearest("maxsize", kNames), "max_size");
  EXPECT_EQ(nearest("keepalive_s", kNames), "keep_alive");
}

}  // namespace
}  // namespace poold
