"""How numbers, gaps, comments and literal text are spelled. Each pattern is valid for both `re` and Arrow."""

import re
import unicodedata
from collections.abc import Iterable

_EXPONENT = r"(?:e[+-]?\d+)?"
POINT = r"(?:\d+\.\d*|\.\d+)(?:[ed][+-]?\d+)?"  # Fortran writes 1.5D+03
COMMA = rf"\d*,\d+{_EXPONENT}"
WHOLE = rf"\d+{_EXPONENT}|inf|infinity"
COMMA_GROUPS = r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?"  # India groups by twos: 12,34,567.8
POINT_GROUPS = r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"
SPACE_GROUPS = r"[1-9]\d{0,2}(?:[ '’]\d{3})+(?:[.,]\d+)?"
NUMBER = rf"[+-]?(?:{POINT}|{COMMA}|{WHOLE}|{COMMA_GROUPS}|{POINT_GROUPS}|{SPACE_GROUPS})(?: ?%)?"
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1.234 is about one, or above a thousand

# A spreadsheet's error in any language: #DIV/0!, #WERT!, #¡VALOR!, #NAME?, #N/A, #NV, #Н/Д, Err:502
_ERROR = r"#[^\s#]{2,16}[!?]|#[^\s#]\.?/[^\s#]\.?|#(?:nv|nb|yok|saknas|hiányzik|nedostupný)|err:\d+"
EMPTY = rf"|n/a|n\.a\.|[+-]?nan|<na>|{_ERROR}"
# Among numbers these are empty too. Among text they may be a category, such as a trip strip of "none".
NO_NUMBER = rf"{EMPTY}|na|n\.?d\.?|k\.a\.|null|none|missing|[-–—−]+|\?|\.|-?1\.#(?:ind|qnan)0*"

COMMENT = r"(?:#|%|!|//).*"
RULE = r"[-=_*+:|`~ ]{3,}|```\w*"
DITTOS = (*'"“”„″〃', "''", '-"-', "-,,-", "ditto", "dito", "idem", "as above", "same as above", "same")
DITTO = "|".join(map(re.escape, DITTOS))
UNSAVED = "(a formula without its result)"
RIG = "(?:test[ _]?)?(?:rig|article|process|specimen|prototype|prüfstand|prüfling)"
ARTICLE = (  # these may also be a part of the rig, or one of its settings
    f"{RIG}|build|variant|design|model|config(?:uration)?|unit|engine|motor|combustor|nozzle|prop(?:eller)?|rotor|"
    "pump|fan|compressor|turbine|hull|wing"
)

_NUMBER = re.compile(NUMBER, re.IGNORECASE | re.ASCII)
_EMPTY = re.compile(EMPTY, re.IGNORECASE)
_COMMENT = re.compile(COMMENT, re.DOTALL)
_ESCAPED = re.compile(rf"'(?:[\W\d]|(?:{DITTO})$)", re.IGNORECASE)


def plain(cell: str) -> str:
    """With ordinary digits, spaces and minus signs in place of typographic ones."""
    if cell.isascii():
        return cell
    return "".join(c if c in "²³¹" or "⁰" <= c <= "₉" else unicodedata.normalize("NFKC", c) for c in cell).translate(
        {ord("−"): "-", ord("–"): "-"}
    )


def is_number(cell: str) -> bool:
    return cell == UNSAVED or (len(cell) < 100 and _NUMBER.fullmatch(plain(cell)) is not None)


def numbers_among(cells: Iterable[str]) -> list[float]:
    """Those such as "-999", which a file may spell as -999.0."""
    return [float(cell) for cell in cells if re.fullmatch(r"[+-]?\d+\.?\d*(e[+-]?\d+)?", cell, re.IGNORECASE)]


def is_empty(cell: str) -> bool:
    return _EMPTY.fullmatch(cell) is not None


def names_articles(header: str, words: str = ARTICLE) -> bool:
    """Whether a column is called `rig`, `Engine no.` or the like."""
    return re.fullmatch(rf"(?:{words})(?:[ _]?(?:id|no\.?|name|#))?", header, re.IGNORECASE) is not None


def is_comment(cell: str) -> bool:
    """Whether a row that starts with this cell is a comment."""
    return _COMMENT.fullmatch(cell) is not None and not is_empty(cell)


def escape(text: str, *, formulas: bool) -> str:
    """With an apostrophe before text that would pass for a comment or a ditto or, if `formulas`, for a formula."""
    risky = text[:1].isspace() or _COMMENT.match(text) or _ESCAPED.match(text) or text.strip().lower() in DITTOS
    return f"'{text}" if risky or (formulas and text.startswith(tuple("=+-@＝＋－＠"))) else text


def unescape(cell: str) -> str:
    """The text that a cell stands for, the same however its accents and spaces were typed."""
    text = cell[1:] if _ESCAPED.match(cell) else cell
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")
