#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/util/message_differencer.h>

#include "fuzz.h"
#include "server/jobs/job.h"

// A spec that is accepted must come back from the store's form as one that is accepted again.
void poold::fuzz(std::string_view input) {
  const google::protobuf::LogSilencer about_bad_utf8;
  v1::JobSpec spec;
  if (!spec.ParseFromArray(input.data(), static_cast<int>(input.size()))) return;
  Result<JobPtr> job = make_job(std::move(spec), "caller");
  if (!accepted(job)) return;
  Result<JobPtr> again = make_job(v1::JobSpec(job.value()->with_environment().spec()), "caller");
  require(accepted(again) && again.value()->environment == job.value()->environment &&
          google::protobuf::util::MessageDifferencer::Equals(again.value()->spec(),
                                                             job.value()->spec()));
}
