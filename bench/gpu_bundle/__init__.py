"""A folder that tests and races the `cuda` provider on a machine with no network.

`packing` makes the folder. All else runs inside it, under that machine's Python. `command_line` lists the parts, and
each gives a section of one `report`. A part reaches the engine only through other processes, so that it outlives a
crash, a hang or a spoilt GPU.
"""
