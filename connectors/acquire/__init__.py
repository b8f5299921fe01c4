"""Runs the instruments, stamps what they give, and gets it to the topics."""
