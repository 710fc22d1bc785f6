"""Check the framing of a MATLAB file before SciPy reads it, since SciPy's compiled reader crashes on a bad frame.

After a header of 128 bytes the file is a list of elements: a type, a length and that many bytes. A matrix element
holds further elements: its flags, dimensions and name, then its values or its members.
"""

import struct
import zlib
from collections.abc import Iterator
from math import prod

from similitude.tables.limits import check_size

_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _SPARSE = 1, 2, 3, 5
_VALUE_CLASSES = range(4, 16)  # text, sparse and numbers


def check_elements(content: bytes, source: str) -> None:
    """Raises ValueError if the file is damaged, and DataError if it unpacks to more than the limit."""
    if 0 in content[:4]:
        return  # version 4, which has no elements
    order, size = "<" if content[126:128] == b"IM" else ">", 0
    for kind, data in _elements(memoryview(content)[128:], order):
        if kind != _COMPRESSED:
            _check(kind, data, order)
            continue
        unpacker, unpacked = zlib.decompressobj(), bytearray()
        for start in range(0, len(data), 2**14):
            unpacked += unpacker.decompress(data[start : start + 2**14])
            check_size(f"{source}, unpacked,", bytes=size + len(unpacked))
        size += len(unpacked)
        for inner in _elements(memoryview(unpacked), order):
            _check(*inner, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position + 8 <= len(data):
        kind, length = struct.unpack_from(f"{order}II", data, position)
        if kind >> 16:  # up to four bytes share a word with their type
            yield kind & 0xFFFF, data[position + 4 : position + 4 + (kind >> 16)]
            length = 0
        else:
            yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + (0 if kind == _COMPRESSED else -length % 8)


def _check(kind: int, data: memoryview, order: str) -> None:
    if kind in _VALUE_TYPES or (kind == _MATRIX and not data):
        return
    parts = list(_elements(data, order))
    if kind != _MATRIX or len(parts) < 3 or len(parts[0][1]) != 8:
        raise ValueError("an element has an unknown type")
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    category, is_complex = flags & 0xFF, bool(flags & 0x800)
    members = sum(part == _MATRIX for part, _ in parts)
    if category in _VALUE_CLASSES and (members or len(parts) != 4 + is_complex + 2 * (category == _SPARSE)):
        raise ValueError("an array is incomplete")
    if category in (_CELL, _STRUCT, _OBJECT, *_VALUE_CLASSES):
        shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}i", parts[1][1])
        if not shape or min(shape) < 0 or (category != _SPARSE and prod(shape) > len(data)):
            raise ValueError("an array is larger than its content")
    for part in parts:
        _check(*part, order)
