"""What can go wrong with the topics, by what it takes to mend it."""

from wearflow.errors import InputError


class TopicsError(InputError):
    """The topics cannot be read or written just now. Trying again may help."""


class Unconfirmed(TopicsError):
    """A broker failed in the middle of a request, so it may have done what was asked."""


class TopicsRefusal(TopicsError):
    """A fault that trying again will not mend."""


class AccessDenied(TopicsRefusal):
    """A broker's ACLs keep this login from a topic."""
