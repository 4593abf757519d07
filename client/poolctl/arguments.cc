#include "client/poolctl/arguments.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"

namespace poold::ctl {

std::string text_argument(std::string_view option, std::string text) {
  if (is_utf8(text)) return text;
  throw Failure(invalid_argument(std::string(option) + ": " + in_quotes(text) + " is not UTF-8"));
}

InputFile::InputFile(const std::string& name) {
  if (name == "-") return;
  name_ = printable(name);
  Result<FileDescriptor> opened = attempt([&] { return open_file(name, O_RDONLY); });
  if (!opened) throw Failure(invalid_argument(opened.error().message()));
  file_ = std::move(opened).value();
}

}  // namespace poold::ctl
