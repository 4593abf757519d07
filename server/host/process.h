#pragma once

// Settings of the daemon's process as a whole.
namespace poold {

/// Call it first: files become private, a closed stderr cannot kill the daemon or be mistaken for
/// one of its files, and the log goes to stderr.
void prepare_process();

/// Call it after starting the launcher, so that jobs keep the limit that they would have had: a
/// high one breaks programs that use select().
void raise_open_file_limit();

}  // namespace poold
