"""The batch job of bench/colocation.py: compresses with xz as fast as it may, and keeps a count of bytes in a file."""

import lzma
import os
import sys
from pathlib import Path

CHUNK = 16 * 1024


def main() -> None:
    data = Path(sys.executable).read_bytes()
    counter = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
    done = 0
    while True:
        compressor = lzma.LZMACompressor()
        for start in range(0, len(data) - CHUNK, CHUNK):
            compressor.compress(data[start : start + CHUNK])
            done += CHUNK
            os.pwrite(counter, b"%20d" % done, 0)


if __name__ == "__main__":
    main()
