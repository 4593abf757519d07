#include "base/address.h"
#include "base/enum_names.h"
#include "base/units.h"
#include "fuzz.h"
#include "poold/v1/job.pb.h"

void poold::fuzz(std::string_view input) {
  const std::string shown = printable(input);
  require(is_utf8(shown) && printable(shown) == shown && is_utf8(in_quotes(input)));
  if (Result<Duration> duration = parse_duration(input); accepted(duration)) {
    require(duration.value() >= Duration::zero() &&
            accepted(parse_duration(format_duration(duration.value()))));
  }
  if (Result<std::uint64_t> size = parse_size(input); accepted(size)) {
    require(accepted(parse_size(format_size(size.value()))));
  }
  accepted(parse_capacity(input));
  accepted(parse_address(input));
  accepted(parse_enum<v1::JobState>(input));
}
