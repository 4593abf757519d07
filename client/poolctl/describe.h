#pragma once

#include <string>

#include "poold/v1/job.pb.h"

// Jobs in words. The results are safe to print.
namespace poold::ctl {

/// As it would be typed in a shell.
[[nodiscard]] std::string command_line_of(const v1::JobSpec& spec);

/// Why a finished job did not succeed, as in "exit status 2".
[[nodiscard]] std::string cause_of(const v1::Job& job);

/// "job 7 failed: exit status 2".
[[nodiscard]] std::string outcome_of(const v1::Job& job);

}  // namespace poold::ctl
