#pragma once

// Settings of the daemon's process as a whole.
namespace poold {

/// Call it first: files become private, a closed stderr cannot kill the daemon or be mistaken for
/// one of its files, and the log goes to stderr.
void prepare_process();

/// What must start a line that is written to stderr past the log, to mark it as an error.
[[nodiscard]] const char* error_line_prefix();

/// Call it after starting the launcher, which keeps them, and before starting any thread, which
/// would. Root is left as it is.
void give_up_privileges();

/// Call it after starting the launcher, so that jobs keep the limit that they would have had: a
/// high one breaks programs that use select().
void raise_open_file_limit();

}  // namespace poold
