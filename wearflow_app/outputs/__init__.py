"""`wearflow outputs`: the verdict on each tool, for its machine and for people."""
