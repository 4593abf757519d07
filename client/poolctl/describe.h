#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "client/poolctl/table.h"
#include "poold/v1/job.pb.h"
#include "poold/v1/pool.pb.h"

// Jobs in words. The results are safe to print.
namespace poold::ctl {

/// As it would be typed in a shell, or "call NAME".
[[nodiscard]] std::string command_line_of(const v1::JobSpec& spec);

/// Why a finished job did not succeed, as in "exit status 2".
[[nodiscard]] std::string cause_of(const v1::Job& job);

/// "job 7 failed: exit status 2".
[[nodiscard]] std::string outcome_of(const v1::Job& job);

/// With those that timed out or were lost.
[[nodiscard]] std::uint64_t failures_of(const v1::PoolStats& pool);

/// Its pool, and its node if it has one: `default@a`.
[[nodiscard]] std::string place_of(const v1::Job& job);

/// Every daemon has the handler `echo`, so tables leave it out until it has been used.
[[nodiscard]] bool is_of_interest(const v1::PoolStats& pool);

[[nodiscard]] std::string local_time(const google::protobuf::Timestamp& time);

/// So far, if it is running. "-" if it has not started.
[[nodiscard]] std::string run_time_of(const v1::Job& job);
[[nodiscard]] Table::Cell state_of(v1::JobState state);
[[nodiscard]] Table::Cell state_of(const v1::PoolStats& pool);
/// As a shell would take it.
[[nodiscard]] std::string shell_word(std::string_view word);
/// "1 job", "2 jobs".
[[nodiscard]] std::string count_of(std::uint64_t count, std::string_view noun);

/// "3 7-9 12", however long.
[[nodiscard]] std::string id_arguments(std::vector<std::uint64_t> ids);
/// "3, 7-9, 12", or the start of that.
[[nodiscard]] std::string ranges_of(std::vector<std::uint64_t> numbers);

/// The error, with the jobs that it leaves unfinished.
[[nodiscard]] Error naming_unfinished(Error error, std::vector<std::uint64_t> ids);

}  // namespace poold::ctl
