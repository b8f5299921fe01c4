"""A simulated shop, for the demo, the tests and trying wearflow without instruments."""
