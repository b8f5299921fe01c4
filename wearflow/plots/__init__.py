"""Pictures of results, for a notebook and for reports."""
