"""One record for each physical tool."""
