"""The three structures that a snapshot's arrays form: lists of ids, strings, and sets of keys."""

import hashlib
import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgtopic.archive import Arrays
from kgtopic.arrays import expand, narrowed, offsets_of

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Name arrays as parts of `prefix`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def parts_of(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Undo `under`."""
    prefix += "."
    return {name[len(prefix) :]: part for name, part in arrays.items() if name.startswith(prefix)}


@dataclass(frozen=True)
class IdLists:
    """A sorted list of ids for each row: a CSR matrix of ones, without the ones."""

    offsets: np.ndarray
    ids: np.ndarray

    @classmethod
    def from_pairs(cls, pairs: np.ndarray, row_count: int) -> IdLists:
        """Build from sorted, distinct, packed (row, id) pairs."""
        offsets = np.searchsorted(pairs, np.arange(row_count + 1) << 32)
        return cls(narrowed(offsets), narrowed(pairs.astype(np.int32)))

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """The length of each row's list."""
        return self.offsets[rows + 1].astype(np.int64) - self.offsets[rows]

    def pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ids in the given rows, each with its row's position in `rows`."""
        owners, positions = expand(self.offsets[rows].astype(np.int64), self.sizes(rows))
        return owners, self.ids[positions].astype(np.int32)

    def matrix(self, rows: np.ndarray, width: int) -> csr_array:
        """The given rows as a sparse matrix of ones."""
        from scipy.sparse import csr_array

        _, ids = self.pairs(rows)
        offsets = offsets_of(self.sizes(rows)).astype(np.int32)
        return csr_array((np.ones(len(ids), np.int32), ids, offsets), shape=(len(rows), width))


class StringsWriter:
    """Compresses strings in blocks, so that one can be read without unpacking the others.

    The blocks go to memory, or to the file `blocks`.
    """

    def __init__(self, block_size: int, blocks: IO[bytes] | None = None) -> None:
        self._block_size = block_size
        self._blocks = blocks or io.BytesIO()
        self._firsts = [0]
        self._offsets = [0]
        self._plain_sizes: list[int] = []
        self._digest = hashlib.sha256()

    def extend(self, strings: pl.Series) -> np.ndarray:
        """Append strings and return their positions."""
        first = self._firsts[-1]
        codec = pa.Codec("zstd")
        for start in range(0, len(strings), self._block_size << 10):
            part = strings.slice(start, self._block_size << 10).str.replace_all("\0", " ") + "\0"
            plain = part.str.join("").item().encode()
            self._digest.update(plain)
            edges = np.append(np.arange(0, len(part), self._block_size), len(part))
            cuts = offsets_of(part.str.len_bytes().to_numpy())[edges].tolist()
            for block, count in enumerate(np.diff(edges).tolist()):
                size = self._blocks.write(codec.compress(plain[cuts[block] : cuts[block + 1]]))
                self._offsets.append(self._offsets[-1] + size)
                self._plain_sizes.append(cuts[block + 1] - cuts[block])
                self._firsts.append(self._firsts[-1] + count)
        return np.arange(first, self._firsts[-1])

    def arrays(self) -> Arrays:
        """What `Strings` reads."""
        self._blocks.seek(0)
        is_mapped = self._offsets[-1] and not isinstance(self._blocks, io.BytesIO)
        blocks = np.memmap(self._blocks, mode="r") if is_mapped else self._blocks.read()
        return {
            "blocks": np.frombuffer(blocks, np.uint8),
            "offsets": np.array(self._offsets),
            "plain_sizes": np.array(self._plain_sizes, np.int64),
            "firsts": np.array(self._firsts),
            "digest": np.frombuffer(self._digest.digest(), np.uint8),
        }


class Strings:
    """Reads what `StringsWriter` wrote."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._firsts = arrays["firsts"].data
        self._codec = pa.Codec("zstd")
        self._recent_block = lru_cache(maxsize=64)(self._block)
        self._recent_string = lru_cache(maxsize=1 << 17)(self._string)
        self._recent_bytes = lru_cache(maxsize=64)(self._bytes)
        self._first_in_block = lru_cache(maxsize=None)(
            lambda block: self._recent_bytes(block).partition(b"\0")[0]
        )

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[str]:
        for block in range(len(self._firsts) - 1):
            yield from self._block(block)

    def take(self, positions: np.ndarray) -> list[str]:
        """The strings at the given positions."""
        # In order, so that each block is unpacked once.
        ordered, inverse = np.unique(positions, return_inverse=True)
        strings = list(map(self._recent_string, ordered.tolist()))
        return [strings[position] for position in inverse.tolist()]

    def find(self, strings: Iterable[str]) -> np.ndarray:
        """The position of each string in a sorted table, or -1."""
        wanted = list(strings)
        positions = {string: self._position(string) for string in sorted(set(wanted))}
        return np.array([positions[string] for string in wanted], np.int64)

    def _position(self, string: str) -> int:
        # UTF-8 sorts as its text does, so no block need be decoded.
        wanted = string.encode(errors="surrogatepass")
        block = bisect_right(range(len(self._firsts) - 1), wanted, key=self._first_in_block) - 1
        if block < 0 or b"\0" in wanted:
            return -1
        plain = b"\0" + self._recent_bytes(block)
        place = plain.find(b"\0%b\0" % wanted)
        return self._firsts[block] + plain.count(0, 0, place) if place >= 0 else -1

    def _string(self, position: int) -> str:
        block = bisect_right(self._firsts, position) - 1
        return self._recent_block(block)[position - self._firsts[block]]

    def _block(self, block: int) -> list[str]:
        return self._bytes(block).decode().split("\0")[:-1]

    def _bytes(self, block: int) -> bytes:
        start, end = self._arrays["offsets"][block : block + 2]
        size = int(self._arrays["plain_sizes"][block])
        return self._codec.decompress(self._arrays["blocks"][start:end], size, asbytes=True)


@dataclass(frozen=True)
class KeyFilter:
    """A Bloom filter: it holds every key put in, and about 1 in 100 of the others.

    A key's bits lie in one word, so a look-up costs one memory access.
    """

    words: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> KeyFilter:
        """Build from well-mixed 64-bit keys."""
        built = cls(np.zeros(max(len(keys) // 5, 4096), np.uint64))
        for start in range(0, len(keys), 1 << 20):
            np.bitwise_or.at(built.words, *built._places(keys[start : start + (1 << 20)]))
        return built

    def may_hold(self, keys: np.ndarray) -> np.ndarray:
        """Test each key."""
        words, bits = self._places(keys)
        return (self.words.take(words) & bits) == bits

    def _places(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        words = ((keys >> np.uint64(32)) * np.uint64(len(self.words))) >> np.uint64(32)
        patterns = (keys >> np.uint64(20)) & np.uint64(len(_BIT_PATTERNS) - 1)
        return words.view(np.int64), _BIT_PATTERNS.take(patterns.view(np.int64))


def _bit_patterns() -> np.ndarray:
    mixed = np.arange(1, 4097, dtype=np.uint64) * np.uint64(0xD6E8FEB86659FD93)
    bits = [
        np.uint64(1) << (mixed >> np.uint64(shift) & np.uint64(63)) for shift in range(34, 64, 6)
    ]
    return np.bitwise_or.reduce(bits)


_BIT_PATTERNS = _bit_patterns()
