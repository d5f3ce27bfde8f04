"""The program under test: how it is deployed, started and asked, and what it did in a run."""
