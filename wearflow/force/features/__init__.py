"""The numbers that a cut's samples are reduced to."""
