#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <set>

#include "base/text.h"
#include "base/units.h"

namespace poold {
namespace {

using google::protobuf::Timestamp;
using google::protobuf::util::TimeUtil;

constexpr std::size_t kDateSize = std::string_view("2000-01-01T").size();
constexpr std::size_t kMinuteSize = std::string_view("2000-01-01T00:00").size();

// The instants at which local clocks show what UTC's do at `shown`.
std::set<std::time_t> local_instants(std::time_t shown) {
  std::set<std::time_t> instants;
  constexpr std::time_t kDay = 86'400;
  for (const std::time_t nearby : {shown - kDay, shown + kDay}) {
    std::tm local{};
    const std::time_t instant = shown - localtime_r(&nearby, &local)->tm_gmtoff;
    if (instant + localtime_r(&instant, &local)->tm_gmtoff == shown) instants.insert(instant);
  }
  return instants;
}

Result<Time> parse_date_and_time(std::string text, std::string_view as_typed) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return letter == ' ' ? 'T' : std::toupper(letter);
  });
  if (text.size() == kDateSize - 1) text += "T00:00";
  if (text.size() >= kMinuteSize && text[kMinuteSize] != ':') text.insert(kMinuteSize, ":00");
  const bool has_zone = text.find_first_of("Z+-", kDateSize) != std::string::npos;
  Timestamp time;
  if (!TimeUtil::FromString(has_zone ? text : text + 'Z', &time) || text.size() < kMinuteSize) {
    return invalid_argument(
        in_quotes(as_typed) +
        " is not a time such as 03:00, 2030-07-01T09:30 or 2030-07-01T09:30:00+02:00");
  }
  if (text < "1970" || text >= "2200")
    return invalid_argument(in_quotes(as_typed) + " is not in the years 1970 to 2199");
  if (has_zone) return from_proto(time);

  const std::set<std::time_t> instants = local_instants(time.seconds());
  if (instants.size() != 1) {
    return invalid_argument(in_quotes(as_typed) +
                            (instants.empty() ? " does not occur" : " occurs twice") +
                            " here, as the clocks change then; add an offset, such as +02:00");
  }
  time.set_seconds(*instants.begin());
  return from_proto(time);
}

}  // namespace

Result<Time> parse_time(std::string_view text, Time now) {
  tzset();
  const std::size_t colon = text.find(':');
  if (colon > 2) return parse_date_and_time(std::string(text), text);

  const std::time_t seconds = Time::clock::to_time_t(now);
  std::tm local{};
  Timestamp day;
  day.set_seconds(seconds + localtime_r(&seconds, &local)->tm_gmtoff);
  const auto on = [&](const Timestamp& date) {
    return parse_date_and_time(
        TimeUtil::ToString(date).substr(0, kDateSize) + (colon == 1 ? "0" : "") + std::string(text),
        text);
  };
  if (Result<Time> today = on(day); !today || today.value() > now) return today;
  return on(day + TimeUtil::HoursToDuration(24));
}

}  // namespace poold
