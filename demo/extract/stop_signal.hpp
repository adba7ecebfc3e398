#pragma once

// Turns the first SIGINT or SIGTERM into a request to stop; a second ends the program at once.

namespace cudasift::demo {

void catch_stop_signals();
bool stop_requested();
/// Ends the program by the signal that was caught, if one was, so that a shell's loop stops too.
void pass_on_stop_signal();

}  // namespace cudasift::demo
