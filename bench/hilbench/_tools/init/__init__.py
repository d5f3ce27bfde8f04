"""`hilbench init`: a first suite for a program, from watching it run.

It looks at the program (first_look.py), works out how to talk to it (detection.py), measures it
with those settings (trial.py), and proposes scenarios and limits (proposal.py).
"""
