"""What the dashboard and the outputs share: following the topics, and judging the pipeline."""
