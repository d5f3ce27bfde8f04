"""Rules for code that has no unwind tables, from what its instructions do to the stack."""
