#include "client/poolctl/batch_name.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "base/digest.h"
#include "base/job_spec.h"
#include "base/spec_rules.h"
#include "client/poolctl/arguments.h"

namespace poold::ctl {

BatchName::BatchName(std::string name) : name_(std::move(name)) {
  argument("--name", check_name("a batch's", name_));
}

void BatchName::mark(v1::JobSpec& spec) {
  constexpr std::size_t kDigestBytes = 16;
  std::string work;
  const auto add = [&work](const std::string& part) {
    work.append(std::to_string(part.size())).append(":").append(part);
  };
  add(spec.handler().name());
  add(input_of(spec));
  visit_command(spec, [&add](const auto& command) {
    add(command.cwd());
    for (const std::string& word : command.argv()) add(word);
  });
  const std::string digest = sha256(work).substr(0, kDigestBytes);
  std::uint64_t start = 0;
  std::memcpy(&start, digest.data(), sizeof start);
  spec.set_idempotency_key(
      fmt::format("batch/{}/{}/{}", name_, in_hex(digest), ++times_seen_[start]));
  (*spec.mutable_labels())[kBatchLabel] = name_;
}

}  // namespace poold::ctl
