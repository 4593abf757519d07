#include "client/poolctl/json.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "base/text.h"

namespace poold::ctl {
namespace {

// Protobuf has renamed the option.
template <class Options>
void include_default_values(Options& options) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = true;
  } else {
    options.always_print_primitive_fields = true;
  }
}

}  // namespace

std::string json_line(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  include_default_values(options);
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok())
    throw Failure(make_error(v1::ERROR_REASON_INTERNAL, printable(status.ToString())));
  return json + '\n';
}

Result<> parse_json(const std::string& json, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return {};
  // Below its first line, the parser draws where in the text it was.
  const std::string problem(status.message());
  return invalid_argument(
      printable(problem.substr(0, std::min<std::size_t>(problem.find('\n'), 200))));
}

}  // namespace poold::ctl
