"""Cross-compilation and model export. The public surface is the `clawtool` command; every module is private."""
