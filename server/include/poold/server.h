#pragma once

#include <vector>

#include "poold/handler.h"

namespace poold {

/// Is all of a daemon's `main`: it takes poold's flags and config file, serves with these handlers
/// besides `echo`, and returns the exit status. Call it before starting any thread.
///
/// Commands and resident handlers are started by the program `poold-launcher`. That is looked for
/// beside this program, and else where it was when this was compiled.
int serve(int argc, char** argv, const std::vector<Handler>& handlers = {},
          const char* launcher = POOLD_LAUNCHER);

}  // namespace poold
