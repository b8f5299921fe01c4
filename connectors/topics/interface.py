"""What both kinds of topics offer. Topics go by their short names, such as `samples`."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from connectors.topics.catalogue import FlowName
from connectors.topics.errors import AccessDenied, TopicsError
from wearflow.records.message import Message

if TYPE_CHECKING:  # they load Bytewax, or need the names below
    from connectors.acquire.forwarder import Forwarder
    from connectors.acquire.spool import Spool
    from connectors.topics.source import FlowInputs

R = TypeVar("R", bound=BaseModel)

STOPPING = threading.Event()
"""Once it is set every source ends, which makes Bytewax finish its work and take a last snapshot."""

_SILENT_S = 30.0


class Writer(Protocol):
    def write_batch(self, items: Iterable[Message]) -> None:
        """Returns once all are confirmed, or raises, so that recovery writes them again."""

    def close(self) -> None: ...


class Follower(ABC):
    """A reader of whole topics, in each key's order. It waits for those that do not exist yet."""

    def __init__(self) -> None:
        self.restarts = 0
        """How often a topic was deleted. All are then read from their beginning again."""
        self.denied: dict[str, AccessDenied] = {}
        """The topics that this login may not read. The others are read all the same."""

    @property
    @abstractmethod
    def connected(self) -> bool: ...

    @property
    @abstractmethod
    def caught_up(self) -> bool:
        """Whether all that the topics held at the start has been given."""

    @property
    @abstractmethod
    def position(self) -> str:
        """Just after all that has been given, as text to store."""

    @abstractmethod
    def poll_messages(self) -> list[tuple[str, Message]]:
        """Messages with their topics. It waits a moment if there are none."""

    @abstractmethod
    def close(self) -> None: ...

    def poll(self) -> list[tuple[str, bytes]]:
        """As `poll_messages`, with the values alone."""
        return [(topic, message.value) for topic, message in self.poll_messages()]


class Stretch(NamedTuple):
    """Some neighbouring messages of each partition."""

    messages: list[tuple[bytes, bytes]]
    """Keys and values. Those of one key are in the order of their sending."""
    read_bytes: int
    """Of this stretch and all newer ones."""
    complete_from_s: float
    """Every message with a later timestamp has now been given."""


class BackwardReader(Protocol):
    """For what is wanted quickly of a long history."""

    def read(self, topic: str) -> Iterator[Stretch]:
        """Ever older stretches, up to the topic's beginning. A topic that does not exist has none."""

    def close(self) -> None: ...


class Topics(ABC):
    where: str
    """For messages: `Kafka at 127.0.0.1:9092`, or `the log wearflow.db`."""
    part: str
    """Their name in the health check."""

    @abstractmethod
    def writer(self, topic: str, patience_s: float | None = None) -> Writer:
        """It creates the topic if need be. With `patience_s` a write fails sooner than a flow's would."""

    @abstractmethod
    def follower(self, topics: Sequence[str], start: str | None = None) -> Follower:
        """`start` is an earlier follower's `position`. A topic to which it no longer fits is read whole."""

    @abstractmethod
    def backward_reader(self) -> BackwardReader: ...

    @abstractmethod
    def forwarder(self, spool: "Spool", stop: threading.Event) -> "Forwarder": ...

    @abstractmethod
    def flow_inputs(self, flow: FlowName) -> "FlowInputs": ...

    @abstractmethod
    def require_answer(self, timeout_s: float = 15.0) -> None:
        """Raises if the topics are out of reach. It changes nothing."""

    @abstractmethod
    def require_flow_access(self, flow: str) -> None:
        """Creates a flow's topics, and raises if it could not use them."""

    @abstractmethod
    def checks(self) -> dict[str, Callable[[], str]]:
        """Trials by subject. Each returns what it found, or raises. If the first fails, so would the rest."""

    def warning(self) -> str | None:
        """What a person should see to before it stops the monitoring. A broker has its own watchers."""
        return None

    def send(self, topic: str, *messages: Message, patience_s: float | None = None) -> None:
        with closing(self.writer(topic, patience_s)) as writer:
            writer.write_batch(messages)

    def read_records(self, topic: str, kind: type[R]) -> Iterator[R]:
        """All that a topic holds now. Bad messages are passed over; the flows report those."""
        self.require_answer()
        with closing(self.follower([topic])) as follower:
            heard_s = time.monotonic()
            while not follower.caught_up:
                for _, message in follower.poll_messages():
                    if (record := accepted(message, kind)) is not None:
                        yield record
                    heard_s = time.monotonic()
                if follower.denied:
                    raise follower.denied[topic]
                if time.monotonic() - heard_s > _SILENT_S:
                    raise TopicsError(f"{self.where} stopped answering while the topic {topic} was read")


def accepted(message: Message, kind: type[R]) -> R | None:
    """The record, unless a flow would reject it."""
    try:
        record = kind.model_validate_json(message.value)
        if made := getattr(record, "time", None):
            message.check_time(made)
    except ValueError:
        return None
    return record
