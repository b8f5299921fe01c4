"""What a machine's control says, whatever the protocol: its values, and the cuts and parts in them."""
