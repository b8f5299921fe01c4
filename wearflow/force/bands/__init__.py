"""Each operation's band along the cut, and the alarm when a signal leaves it. See docs/methods.md."""
