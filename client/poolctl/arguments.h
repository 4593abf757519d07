#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "base/result.h"

// Checks on what the user typed. They throw a Failure that names the option.
namespace poold::ctl {

template <class T>
T argument(std::string_view option, Result<T> parsed) {
  if (!parsed)
    throw Failure(invalid_argument(std::string(option) + ": " + parsed.error().message()));
  return std::move(parsed).value();
}

/// For a field that must be UTF-8.
std::string text_argument(std::string_view option, std::string text);

/// Adds each NAME=VALUE of `--label`.
void add_labels(const std::vector<std::string>& typed,
                google::protobuf::Map<std::string, std::string>& labels);

/// A file to read, or stdin if its name is `-`.
class InputFile {
 public:
  explicit InputFile(const std::string& name);

  [[nodiscard]] int descriptor() const { return file_ ? file_.get() : STDIN_FILENO; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_ = "stdin";
  FileDescriptor file_;
};

}  // namespace poold::ctl
