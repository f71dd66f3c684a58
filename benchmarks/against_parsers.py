"""Loading Wikipedia's XML, against mwxml with mwparserfromhell and against wikiextractor.

python benchmarks/against_parsers.py SAMPLE.xml.bz2

The sample's real pages are repeated, each copy with titles and link targets of its own.
"""

import bz2
import re
import sys
import tempfile
from pathlib import Path

from measure import Cost, command, kgtopic, megabytes, report

from kgtopic.parallel import in_threads

COPIES, SLOW_COPIES = 40, 4


def write_copies(sample: Path, copies: int, path: Path) -> None:
    """Write the export, and the same packed as a stream for each copy."""
    text = bz2.decompress(sample.read_bytes())
    start, end = text.index(b"  <page>"), text.rindex(b"</mediawiki>")
    name = re.compile(rb"(?:<title>|\[\[)(?:Category:)?+(?!File:|Image:)[A-Za-z]")
    parts = [name.sub(rb"\g<0>%d" % number, text[start:end]) for number in range(copies)]
    parts = [text[:start], *parts, text[end:]]
    path.write_bytes(b"".join(parts))
    path.with_suffix(".xml.bz2").write_bytes(b"".join(in_threads(bz2.compress, parts)))


def main(sample: Path, scratch: Path) -> None:
    """Each side has its best of three rounds. The slow peer reads a tenth, and is scaled."""
    write_copies(sample, COPIES, scratch / "all.xml")
    write_copies(sample, SLOW_COPIES, scratch / "some.xml")
    script = Path(__file__).with_name("peers") / "mwparserfromhell_facts.py"
    extractor = ["uvx", "--quiet", "wikiextractor==3.1.0"]
    command("uv", "sync", "--quiet", "--script", script)
    command(*extractor, "--version")
    for ending in ("xml", "xml.bz2"):
        whole = scratch / f"all.{ending}"
        work = f"Load {megabytes(whole):,.0f} MB of {ending}"
        options = ["--links", "--no-templates", "--processes", 2, "-q", "-o", scratch / ending]
        rounds = [
            (
                kgtopic("dump", "load", "benchmark-wiki", whole),
                command("uv", "run", "--quiet", script, scratch / f"some.{ending}"),
                command(*extractor, whole, *options),
            )
            for _ in range(3)
        ]
        ours, some, extracted = (
            min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)
        )
        report(work, ours, "mwxml, mwparserfromhell", Cost(some.seconds * COPIES / SLOW_COPIES))
        report(work, ours, "wikiextractor", extracted)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
