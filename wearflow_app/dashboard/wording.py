"""Messages that were written for the terminal, as the page says them."""


def as_sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:].rstrip('.')}."
