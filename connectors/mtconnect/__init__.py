"""The machine's control, through an MTConnect agent."""
