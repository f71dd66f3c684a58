"""spaCy's PhraseMatcher, file to file, with its build time left out: NAMES POSTS OUTPUT."""

import json
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import spacy
from spacy.matcher import PhraseMatcher
from spacy.util import filter_spans

names, posts, output = map(Path, sys.argv[1:])
nlp = spacy.blank("en")
matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
with names.open(encoding="utf-8") as lines:
    for line in lines:
        name, _, entity = line.rstrip("\n").partition("\t")
        matcher.add(entity, [nlp.make_doc(name)])

start = time.perf_counter()
with output.open("w", encoding="utf-8") as file:
    for batch in pq.ParquetFile(posts).iter_batches(columns=["id", "text"]):
        for id_, doc in zip(
            batch["id"].to_pylist(), nlp.tokenizer.pipe(batch["text"].to_pylist()), strict=True
        ):
            spans = filter_spans(matcher(doc, as_spans=True))
            links = [{"start": s.start_char, "end": s.end_char, "entity": s.label_} for s in spans]
            file.write(json.dumps({"id": id_, "links": links}) + "\n")
print(time.perf_counter() - start)
