"""`wearflow learn`: fits models as tools are measured and retired."""
