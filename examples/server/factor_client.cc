// Has a running factor_server factor all its arguments at once.

#include <iostream>
#include <span>
#include <vector>

#include "client/submitter.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): each result is checked.
  poold::Submitter submitter{poold::Client()};
  std::vector<std::future<poold::Result<poold::v1::Job>>> answers;
  for (const char* const number : std::span(argv + 1, argv + argc)) {
    answers.push_back(submitter.run(poold::handler_call("factor", number)));
  }
  int status = 0;
  for (auto& answer : answers) {
    poold::Result<poold::v1::Job> job = answer.get();
    if (job && job->state() == poold::v1::JOB_STATE_SUCCEEDED) {
      std::cout << job->result() << '\n';
    } else {
      std::cerr << (job ? job->error() : job.error().message()) << '\n';
      status = 1;
    }
  }
  return status;
}
