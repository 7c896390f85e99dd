"""`jit`: tracing a function once for each signature, and replaying its launches.

`watch` finds all that a call depends on, `tracing` runs the body under a capture, `entries` writes
the function that checks and replays later calls, and `function` keeps a function's traces.
"""
