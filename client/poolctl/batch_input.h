#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "client/poolctl/command_template.h"
#include "client/poolctl/line_reader.h"
#include "client/poolctl/options.h"
#include "client/poolctl/spec_maker.h"

namespace poold::ctl {

/// The jobs of a batch, one for each line of its input.
class BatchInput {
 public:
  using Sink = std::function<void(v1::JobSpec, std::uint64_t line_number)>;

  /// Throws Failure for options that do not go together, and for a bad line in a file. So must
  /// `require_pool`, for one that the daemon lacks.
  BatchInput(const Options& options, bool is_personal,
             const std::function<void(const std::string&)>& require_pool);

  /// Reads to the end, or until `stop`. Throws a Failure that names a bad line.
  void read(const Sink& sink, const std::stop_token& stop);

  /// The variables that every job is to get, and that the specs leave out.
  [[nodiscard]] const Variables& shared_env() const { return shared_env_; }

  [[nodiscard]] bool may_refer_to_lines() const { return options_.batch.jobs.has_value(); }
  /// How many jobs there are, if the input is a file.
  [[nodiscard]] std::optional<std::uint64_t> count() const { return count_; }

  /// "NAME, line N".
  [[nodiscard]] std::string place_of(std::uint64_t line_number) const;

 private:
  [[nodiscard]] v1::JobSpec spec_for(std::string line, std::uint64_t number) const;

  static void check(v1::JobSpec& spec, std::uint64_t line_number);

  const Options& options_;
  InputFile file_;
  SpecMaker specs_;
  Variables shared_env_;
  std::optional<CommandTemplate> template_;
  std::optional<std::uint64_t> count_;
};

}  // namespace poold::ctl
