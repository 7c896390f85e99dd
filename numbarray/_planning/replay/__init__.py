"""From the launches that `jit` has captured to one executable.

`launches` drops dead work and runs the rest from Python, `steps` unfolds them into commands,
`memory` places their temporaries, and `executable` hands the commands to a backend.
"""
