"""What the bench, the images and the toolchain share. Every module is private."""
