"""What is kept between runs: models, state and their migrations."""
