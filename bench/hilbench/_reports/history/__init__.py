"""What `hilbench history` draws from the records of many builds.

`runs` become `tracks` of builds, and each figure of a track is a `series`. Their `failures` and
`changes` are the `findings`, which `text` prints and `page` shows with its `charts`.
"""
