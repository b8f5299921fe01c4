"""Signal files as instruments export them."""
