#include "base/units.h"

#include <gtest/gtest.h>

#include "base/enum_names.h"
#include "base/limits.h"
#include "poold/v1/job.pb.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

TEST(Units, DurationsAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration("90s").value(), 90s);
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  EXPECT_EQ(parse_duration(" 1 h 30 min").value(), 90min);
  EXPECT_EQ(parse_duration("1.5d").value(), 36h);
  EXPECT_EQ(parse_duration("250ms").value(), 250ms);
  EXPECT_EQ(parse_duration("7").value(), 7s);
}

TEST(Units, AnAmbiguousOrAbsurdDurationIsRefused) {
  for (const char* bad :
       {"", "s", "-1s", "1h30", "1,5s", "1e3", "nan", "inf", "1y", "99999999d", "1 2"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Units, SizesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("512M").value(), 512 * kMiB);
  EXPECT_EQ(parse_size("2GiB").value(), 2 * kGiB);
  EXPECT_EQ(parse_size("1.5 kB").value(), 1500);
  EXPECT_EQ(parse_size("4096").value(), 4096);
  for (const char* bad : {"", "-1", "1X", "99999999999T", "1,024"})
    EXPECT_FALSE(parse_size(bad)) << bad;
}

TEST(Units, WhatIsFormattedReadsBack) {
  for (const Duration duration :
       std::initializer_list<Duration>{0s, 250ms, 1s, 1500ms, 90min, 49h}) {
    EXPECT_EQ(parse_duration(format_duration(duration)).value(), duration);
  }
  EXPECT_EQ(format_duration(999999us), "1s");
  EXPECT_EQ(format_size(1536), "1.5KiB");
  EXPECT_EQ(parse_capacity(format_capacity(kUnboundedCapacity)).value(), kUnboundedCapacity);
}

TEST(Units, AHugeProtobufDurationDoesNotOverflow) {
  google::protobuf::Duration huge;
  huge.set_seconds(INT64_MAX);
  EXPECT_GT(from_proto(huge), 24h * 365 * 99);
}

TEST(EnumNames, AreReadInAnySpellingAndWrittenInOne) {
  for (const char* name : {"timed-out", "TIMED_OUT", "JOB_STATE_TIMED_OUT"}) {
    EXPECT_EQ(parse_enum<v1::JobState>(name).value(), v1::JOB_STATE_TIMED_OUT);
  }
  EXPECT_EQ(name_of(v1::JOB_STATE_TIMED_OUT), "timed-out");
  EXPECT_FALSE(parse_enum<v1::JobState>("unspecified"));
}

TEST(ParseTime, ATimeOfDayIsTheNextAndOneThatTheClocksSkipOrRepeatIsRefused) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  const Time noon = parse_time("2030-03-29T12:00").value();
  EXPECT_EQ(parse_time("12:30", noon).value(), noon + std::chrono::minutes(30));
  EXPECT_EQ(parse_time("3:00", noon).value(), parse_time("2030-03-30t02:00z").value());
  EXPECT_EQ(parse_time("11:00", noon + std::chrono::days(1)).value(),
            parse_time("2030-03-31T09:00Z").value());
  EXPECT_NE(parse_time("2030-03-31T02:30").error().message().find("does not occur"),
            std::string::npos);
  EXPECT_NE(parse_time("2030-10-27T02:30").error().message().find("occurs twice"),
            std::string::npos);
  for (const char* const bad :
       {"", "soon", "25:00", "2030-02-30", "9999-01-01", "2030-01-01T00:00+2"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
}

}  // namespace
}  // namespace poold
