"""Pieces of Parquet footers that no writer would make, in Thrift's compact protocol."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def structs(count):
    """The start of a list."""
    return b"\xfc" + varint(count)


def group(children):
    return b"\x48\x01g\x15" + varint(2 * children) + b"\0"


LEAF = b"\x15\x04\x25\x00\x18\x02id\x55\x02\0"  # A required int64 with the field id 1.
SCHEMA = b"\x29" + structs(2) + group(1) + LEAF


def footer_of_rows(rows):
    """It claims that many, and has no page."""
    count = varint(2 * rows)
    return SCHEMA + b"\x29\x1c\x19\x1c\x3c\x15\x04\x46" + count + b"\0\0\x26" + count + b"\0\0"


def with_tail(footer):
    return footer + len(footer).to_bytes(4, "little") + b"PAR1"
