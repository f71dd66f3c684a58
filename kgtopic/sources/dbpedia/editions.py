"""Which language's DBpedia some files are of, going by their openings."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kgtopic.sources.files import opening_of
from kgtopic.sources.iris import ENGLISH_EDITION, HOST, RESOURCE, Edition

_OPENING_BYTES = 1 << 18
_SUBJECT = rf"(?m)^[ \t]*<{HOST}resource/[^>\n]*>"
_LABEL = re.compile(rf'{_SUBJECT}[ \t]*<[^>\n]*#label>[ \t]*"(?:[^"\\\n]|\\.)*"(?:@([\w-]+))?')


def edition_of(paths: Sequence[Path]) -> Edition:
    """English if any labels are; else that of most labels; else that of most subjects.

    Early releases, and files named `en_uris`, give other languages' labels to the English IRIs.
    """
    hosts: Counter[str] = Counter()
    labels: Counter[Edition] = Counter()
    for path in paths:
        opening = opening_of(path, _OPENING_BYTES).decode(errors="replace")
        hosts.update(re.findall(_SUBJECT, opening))
        for host, tag in set(_LABEL.findall(opening)):
            language = tag.lower().partition("-")[0] or "en"
            labels[Edition.of(host) if host else Edition(language, RESOURCE)] += 1
        if ENGLISH_EDITION in labels:
            return ENGLISH_EDITION
    if labels:
        return max(sorted(labels, key=repr), key=labels.__getitem__)
    return Edition.of(max(hosts, key=hosts.__getitem__, default="") or "en")
