"""A photo before and after the methods: joined, checked, cropped and drawn on."""
