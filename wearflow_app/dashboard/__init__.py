"""The operator's page: a `Board` follows the topics, and `serve` shows it."""

from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.server import serve

__all__ = ["Board", "serve"]
