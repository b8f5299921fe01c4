"""From cutting signals to cuts, features and wear."""
