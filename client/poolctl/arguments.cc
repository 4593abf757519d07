#include "client/poolctl/arguments.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/spec_rules.h"
#include "base/text.h"

namespace poold::ctl {

std::string text_argument(std::string_view option, std::string text) {
  if (is_utf8(text)) return text;
  throw Failure(invalid_argument(std::string(option) + ": " + in_quotes(text) + " is not UTF-8"));
}

void add_labels(const std::vector<std::string>& typed,
                google::protobuf::Map<std::string, std::string>& labels) {
  for (const std::string& label : typed) {
    const std::size_t equals = text_argument("--label", label).find('=');
    if (equals == std::string::npos)
      throw Failure(invalid_argument("--label: " + in_quotes(label) + " is not NAME=VALUE"));
    if (!labels.insert({label.substr(0, equals), label.substr(equals + 1)}).second) {
      throw Failure(invalid_argument("--label: a job has one value for " +
                                     in_quotes(label.substr(0, equals))));
    }
  }
  argument("--label", check_labels(labels));
}

InputFile::InputFile(const std::string& name) {
  if (name == "-") return;
  name_ = printable(name);
  Result<FileDescriptor> opened = attempt([&] { return open_file(name, O_RDONLY); });
  if (!opened) throw Failure(invalid_argument(opened.error().message()));
  file_ = std::move(opened).value();
}

}  // namespace poold::ctl
