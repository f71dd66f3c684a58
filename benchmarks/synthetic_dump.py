"""Write a synthetic dump with the line counts of DBpedia 3.9, or a share of them, as bz2 files.

python benchmarks/synthetic_dump.py FOLDER [--share 0.1] [--page-links]

Names are made of syllables. Categories, classes, predicates and link targets follow power laws.
Redirects form chains and loops, the category tree has cycles, and one line in 50,000 is bad.
"""

import argparse
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.sources.iris import CATEGORY, DBO, RESOURCE, full

LINES = {
    "labels": 10_141_501,
    "redirects": 5_975_953,
    "disambiguations": 1_246_886,
    "instance_types": 15_894_068,
    "article_categories": 16_599_813,
    "skos_categories": 4_012_748,
    "mappingbased_properties": 25_910_645,
    "raw_infobox_properties": 70_199_137,
    "short_abstracts": 4_004_480,
    "page_links": 172_308_908,
}
BAD_LINE_EVERY = 50_000
_LINES_AT_ONCE = 500_000
_SYLLABLES = [
    c + v
    for c in "b c d f g h k l m n p r s t v br st ch tr w".split()
    for v in "a e i o u an er on ia".split()
]
_KINDS = ["Person", "Place", "Organisation", "Work", "Event", "Species"]


class Synthetic:
    """Pages are numbered: first the entities, then the redirects."""

    def __init__(
        self, share: float, seed: int = defaults.SEED, lines: dict[str, int] = LINES
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.lines = {name: int(count * share) for name, count in lines.items()}
        self.entities = self.lines["labels"] - self.lines["redirects"]
        syllables = pl.Series(_SYLLABLES)
        parts = [
            syllables.gather(self.random.integers(len(syllables), size=2_000_000)) for _ in range(3)
        ]
        self.words = pl.concat(
            [(parts[0] + parts[1]).head(20_000), parts[0] + parts[1] + parts[2]]
        ).unique(maintain_order=True)
        self.capitals = self.words.str.to_titlecase()
        self.titles = self._names(self.lines["labels"])
        self.iris = RESOURCE + self.titles.str.replace_many({"é": "%C3%A9", " ": "_"})
        self.categories = CATEGORY + self._names(
            self.lines["skos_categories"] // 4
        ).str.replace_many({"é": "%C3%A9", " ": "_"})
        self.fame = self.random.permutation(self.entities)

    def skewed(self, limit: int, size: int) -> np.ndarray:
        """Numbers below `limit`, each about as likely as one over itself."""
        return (2 * (limit / 2 + 1) ** self.random.random(size) - 2).astype(np.int64)

    def _names(self, count: int) -> pl.Series:
        size = int(count * 1.3)

        def sometimes(share: float, text: pl.Series) -> pl.Series:
            return text.set(pl.Series(self.random.random(size) > share), "")

        def word(words: pl.Series, limit: int) -> pl.Series:
            return words.gather(self.skewed(min(limit, len(words)), size))

        first = self.capitals.gather(
            (self.random.random(size) ** 3 * len(self.words)).astype(np.int64)
        )
        names = (
            first
            + sometimes(0.04, pl.Series(["é"] * size))
            + sometimes(0.8, " " + word(self.capitals, 10**6))
            + sometimes(0.35, " " + word(self.words, 30_000))
            + sometimes(0.2, " of " + word(self.capitals, 10**6))
            + sometimes(0.12, " (" + word(self.words, 500) + ")")
        )
        return names.unique(maintain_order=True).head(count)

    def subjects(self, file: str, rows: np.ndarray) -> np.ndarray:
        """Dumps list a page's lines together, and the first pages have the most."""
        return ((rows / self.lines[file]) ** 1.3 * self.entities).astype(np.int64)

    def popular(self, size: int) -> pl.Series:
        """Entities as link targets."""
        return "<" + self.iris.gather(self.fame[self.skewed(self.entities, size)]) + ">"

    def prose(self, size: int, words: int) -> pl.Series:
        """Texts of common words."""
        chosen = self.words.gather(self.skewed(100_000, size * words))
        return chosen.reshape((size, words)).arr.join(" ")

    def triples(self, file: str, rows: np.ndarray) -> tuple[pl.Series, pl.Series | str, pl.Series]:
        """The subjects, predicates and objects of some rows of a file."""
        size, subjects = len(rows), self.subjects(file, rows)
        own = self.iris.gather(subjects)
        if file == "labels":
            return (
                self.iris.gather(rows),
                full("rdfs:label"),
                '"' + self.titles.gather(rows).str.replace("é", r"\u00E9") + '"@en',
            )
        if file == "redirects":
            to_redirect = pl.Series(self.random.random(size) < 0.01)
            others = (
                "<"
                + self.iris.gather(self.entities + np.minimum(rows ^ 1, self.lines[file] - 1))
                + ">"
            )
            return (
                self.iris.gather(self.entities + rows),
                DBO + "wikiPageRedirects",
                others.zip_with(to_redirect, self.popular(size)),
            )
        if file == "disambiguations":
            return (
                self.iris.gather(rows // 7 * 20),
                DBO + "wikiPageDisambiguates",
                self.popular(size),
            )
        if file == "instance_types":
            leaf = (500 ** ((subjects * 0.618034) % 1)).astype(np.int64)
            levels = [
                f"{DBO}Class" + pl.Series(leaf // 5**level).cast(pl.String) + f"Level{level}"
                for level in range(2)
            ]
            levels += [
                DBO + pl.Series(_KINDS).gather(leaf % len(_KINDS)),
                pl.Series([full("owl:Thing")] * size),
            ]
            return (
                own,
                full("rdf:type"),
                "<" + pl.concat(levels).gather(rows % 4 * size + np.arange(size)) + ">",
            )
        if file == "article_categories":
            anywhere = self.random.integers(len(self.categories), size=size)
            chosen = np.where(
                self.random.random(size) < 0.5, anywhere, self.skewed(len(self.categories), size)
            )
            return own, full("dct:subject"), "<" + self.categories.gather(chosen) + ">"
        if file == "skos_categories":
            # Most parents have a lower number; the few that do not make cycles.
            child = np.minimum(rows // 4, len(self.categories) - 1)
            parent = np.minimum(
                (child * self.random.random(size) ** 2 * 1.02).astype(np.int64),
                len(self.categories) - 1,
            )
            predicates = pl.Series(
                [full(p) for p in ("rdf:type", "skos:prefLabel", "skos:broader", "skos:broader")]
            ).gather(rows % 4)
            objects = ("<" + self.categories.gather(parent) + ">").set(
                pl.Series(rows % 4 == 0), f"<{full('skos:Concept')}>"
            )
            labels = '"' + self.categories.gather(child).str.strip_prefix(CATEGORY) + '"@en'
            return (
                self.categories.gather(child),
                predicates,
                labels.zip_with(pl.Series(rows % 4 == 1), objects),
            )
        if file == "short_abstracts":
            return (
                self.iris.gather(rows),
                full("rdfs:comment"),
                '"' + self.titles.gather(rows) + " is a " + self.prose(size, 38) + '."@en',
            )
        if file == "page_links":
            return own, DBO + "wikiPageWikiLink", self.popular(size)
        namespace, predicates, links = (
            (DBO, 1400, 0.45) if file.startswith("mapping") else (full("dbp:"), 50_000, 0.25)
        )
        objects = self.popular(size).zip_with(
            pl.Series(self.random.random(size) < links), '"' + self.prose(size, 2) + '"@en'
        )
        return own, namespace + self.words.gather(self.skewed(predicates, size)), objects

    def write(self, file: str, write: Callable[[bytes], object]) -> None:
        """Write one file's lines."""
        write(b"# started: synthetic\n")
        for start in range(0, self.lines[file] - 2, _LINES_AT_ONCE):
            rows = np.arange(start, min(start + _LINES_AT_ONCE, self.lines[file] - 2))
            subjects, predicates, objects = self.triples(file, rows)
            subjects = subjects.scatter(
                np.arange(BAD_LINE_EVERY - 1, len(rows), BAD_LINE_EVERY), f'{RESOURCE}A_bare_"quote'
            )
            write(
                ("<" + subjects + "> <" + predicates + "> " + objects + " .\n")
                .str.join("")
                .cast(pl.Binary)
                .item()
            )
        write(b"# completed\n")


def write_dump(folder: Path, share: float, *, page_links: bool = False) -> None:
    """Write the files. lbzip2, if installed, makes that several times faster than bzip2."""
    folder.mkdir(parents=True, exist_ok=True)
    synthetic = Synthetic(share)
    for file in LINES if page_links else list(LINES)[:-1]:
        with (
            (folder / f"{file}_en.nt.bz2").open("wb") as packed,
            subprocess.Popen(
                [shutil.which("lbzip2") or "bzip2", "-9"], stdin=subprocess.PIPE, stdout=packed
            ) as packer,
        ):
            synthetic.write(file, packer.stdin.write)
        print(f"{file}: {synthetic.lines[file]:,} lines", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--page-links", action="store_true")
    arguments = parser.parse_args()
    write_dump(arguments.folder, arguments.share, page_links=arguments.page_links)
