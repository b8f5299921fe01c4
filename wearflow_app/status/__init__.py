"""What the dashboard and the outputs share: the shop's tools and alerts, and the pipeline's health."""
