"""Functions, inlined calls, files and lines from DWARF.

pyelftools decodes the entries and their ranges. It takes many seconds over a whole unit and can
loop on a damaged one, so finding the few entries that matter, and the line table, are done here.
"""
