"""Keeps text from a file from acting on a terminal."""


def printable(text: str) -> str:
    """`text` with control characters, line breaks among them, written as escapes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
