import pytest

from tests.wearflow_app.dashboard.messages import NOW_S
from wearflow_app.dashboard import Board, serve


@pytest.fixture
def board():
    return Board(lambda: NOW_S)


@pytest.fixture
def sent():
    return []


@pytest.fixture
def url(board, sent):
    with serve(board, sent.append, port=0) as address:
        yield address
