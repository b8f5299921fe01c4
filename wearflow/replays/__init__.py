"""Files through the steps of live use, for `wearflow replay` and for `wearflow.replay`."""
