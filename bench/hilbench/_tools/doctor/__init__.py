"""`hilbench doctor`: what the host or a target lacks, and the fix for each."""
