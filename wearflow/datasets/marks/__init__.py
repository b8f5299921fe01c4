"""Marks on photos, as labelling tools and paint programs save them."""
