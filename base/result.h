#pragma once

#include <exception>
#include <string>
#include <utility>
#include <variant>

#include "poold/v1/error.pb.h"

namespace poold {

using Error = v1::Error;

/// Any user's text in `message` must have been through in_quotes() or printable().
Error make_error(v1::ErrorReason reason, std::string message);
Error invalid_argument(std::string message);
/// Names a limit and its value, for a thing that passes it.
Error limit_exceeded(const std::string& limit, std::uint64_t value, std::uint64_t actual);
/// TOO_MANY_CALLS, for one who has `limit` of `what` open.
Error too_many_open(const std::string& who, const std::string& what, std::uint64_t limit);
/// "`action`: " and the text of an errno.
Error system_failure(const std::string& action, int error_number);

/// An Error on its way to the one place that deals with it.
class Failure : public std::exception {
 public:
  explicit Failure(Error error) : error_(std::move(error)) {}
  [[nodiscard]] const Error& error() const { return error_; }
  [[nodiscard]] const char* what() const noexcept override { return error_.message().c_str(); }

 private:
  Error error_;
};

/// A value, or the reason why there is none. Asking for a missing value throws Failure.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : content_(std::move(value)) {}      // NOLINT(*-explicit-*)
  Result(Error error) : content_(std::move(error)) {}  // NOLINT(*-explicit-*)

  explicit operator bool() const { return content_.index() == 0; }
  [[nodiscard]] const Error& error() const { return std::get<Error>(content_); }

  T& value() & {
    if (!*this) throw Failure(error());
    return std::get<T>(content_);
  }
  T value() && { return std::move(value()); }
  T* operator->() { return &value(); }

 private:
  std::variant<T, Error> content_;
};

/// Calls `function`, and turns a Failure that it throws back into a value.
template <class Function>
auto attempt(Function&& function) {
  using Value = decltype(function());
  using Outcome = Result<std::conditional_t<std::is_void_v<Value>, std::monostate, Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      function();
      return Outcome();
    } else {
      return Outcome(function());
    }
  } catch (const Failure& failure) {
    return Outcome(failure.error());
  }
}

}  // namespace poold
