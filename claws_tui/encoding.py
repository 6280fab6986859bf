"""Finding the encoding of a file that a person or another program saved."""

import json

BYTE_ORDER_MARK = "\ufeff"


def detect_encoding(data: bytes) -> str:
    """Returns the name of the codec for `data`. A byte order mark decodes to `BYTE_ORDER_MARK`."""
    # The library takes tens of milliseconds to import, which `claws status` and agents need not pay for UTF-8.
    if b"\0" not in data and data.decode("utf-8", "ignore").encode() == data:
        return "utf-8"
    from bs4.dammit import UnicodeDammit

    # A byte order mark decides, and else the first of these that fits. Statistical guesses fail on short files.
    # `json` tells UTF-8 from UTF-16 and UTF-32 that have no mark, and Latin-1 fits any bytes.
    candidates = [json.detect_encoding(data), "cp1252", "latin-1"]
    return str(UnicodeDammit(data, user_encodings=candidates).original_encoding)
