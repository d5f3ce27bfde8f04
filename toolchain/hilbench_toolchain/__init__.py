"""Cross-compilation and model export, behind the `clawtool` command. Every module is private."""
