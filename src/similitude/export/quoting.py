"""Users' names as identifiers, comments and string literals, so that no name can become code."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

LONGEST = 48  # MATLAB and C99 tell identifiers apart by their first 63 characters


def identifier(name: str) -> str:
    """ASCII letters, digits and single underscores, starting with a letter. Greek letters are spelled out."""
    letters = (_spelled(letter) for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    word = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))
    return (word if word[:1].isalpha() else f"x{word}")[:LONGEST].rstrip("_")


def distinct(words: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A word that repeats an earlier or a taken one, in any case, gets a number."""
    seen, result = {word.casefold() for word in taken}, []
    for word in words:
        options = itertools.chain([word], (f"{word}_{n}" for n in itertools.count(2)))
        result.append(next(option for option in options if option.casefold() not in seen))
        seen.add(result[-1].casefold())
    return result


def printable(text: str) -> str:
    """One line, free of the control characters that end a comment or that XML forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def c_comment(text: str) -> str:
    """A space parts `*/`, `/*` and the `??` of a trigraph, and a full stop follows a backslash at the end."""
    parted = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text)).rstrip()
    return f"{parted}." if parted.endswith("\\") else parted


def c_string(text: str) -> str:
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(spelled)}"'


def matlab_string(text: str) -> str:
    parts = [
        "'" + "".join(run).replace("'", "''") + "'"
        if shown
        else f"native2unicode(uint8({list(''.join(run).encode())}), 'UTF-8')"
        for shown, run in itertools.groupby(text, str.isprintable)
    ]
    return f"[{', '.join(parts)}]" if len(parts) > 1 else "".join(parts) or "''"


def _spelled(letter: str) -> str:
    greek = re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(letter, ""))
    return greek[1].lower().replace("lamda", "lambda") if greek else letter
