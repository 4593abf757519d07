// load KIND ADDRESS JOBS BYTES AT_ONCE OPTION: prints how many jobs a second that load ran at.

#include <chrono>
#include <iostream>
#include <map>

#include "tests/bench/handlers/load.h"

int main(int argc, char** argv) try {
  using namespace poold::bench;
  require(argc == 7, "usage: load KIND ADDRESS JOBS BYTES AT_ONCE OPTION");
  const std::map<std::string, void (*)(const Load&)> kinds{
      {"stream", stream},      {"futures", futures},         {"run", run},
      {"reject", reject},      {"bare-server", bare_server}, {"gearman", gearman},
      {"beanstalk", beanstalk}};
  const Load load{argv[2], std::stoul(argv[3]), std::stoul(argv[4]), std::stoul(argv[5]), argv[6]};
  const auto start = std::chrono::steady_clock::now();
  kinds.at(argv[1])(load);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << static_cast<double>(load.jobs) / time.count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
