"""Where a cut begins and ends, by a gate or in the signal. `windows` puts these parts to work."""
