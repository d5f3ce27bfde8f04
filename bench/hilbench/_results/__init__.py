"""Result folders: writing, reading, verifying and comparing them."""
