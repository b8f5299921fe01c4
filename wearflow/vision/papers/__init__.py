"""The methods of the insert paper and the micro-tool paper."""
