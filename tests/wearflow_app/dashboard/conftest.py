import pytest

from tests.wearflow_app.dashboard.messages import NOW_S, Client, fill, wear
from wearflow_app.dashboard import Board, serve


@pytest.fixture
def board():
    return Board(lambda: NOW_S, heartbeats=False)


@pytest.fixture
def sent():
    return []


@pytest.fixture
def url(board, sent):
    with serve(board, sent.append, port=0) as address:
        yield address


@pytest.fixture
def client(url, board):
    """Of a dashboard that knows the tool T1."""
    fill(board, wear())
    with Client(base_url=url) as client:
        yield client
