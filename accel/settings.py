"""Numbers and constants as people type them."""

import shlex


def parse_integer(text: str) -> int:
    """Decimal, even with leading zeros, or with a prefix such as ``0x``."""
    return int(text, 10 if text.lstrip("+-").isdigit() else 0)


def parse_setting(text: str) -> tuple[str, int]:
    name, _, value = (part.strip() for part in text.partition("="))
    try:
        return name, parse_integer(value)
    except ValueError:
        raise ValueError(f"{text!r} must be NAME=VALUE, with an integer value") from None


def parse_defines(options: str) -> tuple[dict[str, int], list[str]]:
    """The constants that ``-D`` sets, and the other words."""
    settings, rest = [], []
    words = iter(shlex.split(options))
    for word in words:
        if word.startswith("-D"):
            settings.append(parse_setting(word[2:] or next(words, "")))
        else:
            rest.append(word)
    return dict(settings), rest
