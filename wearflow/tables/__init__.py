"""Small tables, such as wear.csv, as people save them."""
