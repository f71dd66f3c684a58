import bz2
import gzip
import io
import json
import lzma
import resource
import subprocess
import sys
import unicodedata
import zipfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kgtopic import KgtopicError, PostReader, read_posts
from kgtopic.posts import batches
from kgtopic.posts import files as sources
from kgtopic.posts.dates import parse_dates
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.repeats import without_repeats
from kgtopic.posts.tags import hashtags_in, without_hashtags

ID = "1344900117571260918"
CLEAN = f'id,date,text,label\n{ID},2021-01-13,"Floods, ""again""",Rain\n2,2021-02-01,NA,null\n'
RECORDS = [
    {"id": int(ID), "date": "2021-01-13", "text": 'Floods, "again"', "label": "Rain"},
    {"id": 2, "date": "2021-02-01", "text": "NA", "label": "null"},
]
EXPECTED = [
    (ID, datetime(2021, 1, 13), 'Floods, "again"', ["Rain"]),
    ("2", datetime(2021, 2, 1), "NA", ["null"]),
]


def saved(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def rows(source, **options):
    return list(
        read_posts(source, **options)[["id", "date", "text", "labels"]].itertuples(
            index=False, name=None
        )
    )


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


FILES = {
    "clean.csv": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titled.csv": "My tweets,,,\n\n" + CLEAN.replace("\n2,", "\n,,,\n\nid,date,text,label\n2,"),
    "semicolons.csv": f"sep=;\nTweet ID;Created At;TWEET;Category\n"
    f'{ID};13.01.2021;"Floods, ""again""";Rain \n2;01.02.2021;NA;null\n',
    "tabs.txt": f"id\ttimestamp\tfull_text\ttopic\n"
    f'{ID}\t1610496000\tFloods, "again"\tRain\n2\t1612137600000\tNA\tnull\n',
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.csv.xz": lzma.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2),
    "pasted.json": f"```json\n// My posts\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "pasted.jsonl": "# My posts\n" + ",\n".join(map(json.dumps, RECORDS)),
    "pasted.csv": "```csv\n" + CLEAN.replace("\n2,", "\n2.0,") + "```\n",
    "joined.json": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped.json": json.dumps({"count": 2, "posts": RECORDS}),
    "columns.json": pd.DataFrame(RECORDS).to_json(),
    "table.parquet": written(
        pl.DataFrame(RECORDS).with_columns(pl.col("date").str.to_date()).write_parquet
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_reads_alike_however_it_is_saved(name):
    assert rows(saved(name, FILES[name])) == EXPECTED


def test_excel(caplog):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (
        ["Report"],
        [],
        ["ID", "Date", "Text", "Label"],
        *([i, d, t, labels[0]] for i, d, t, labels in EXPECTED),
        [1.3449e18, None, "x"],
    ):
        book.active.append(row)
    book.save("posts.xlsx")
    assert rows("posts.xlsx")[:2] == EXPECTED
    assert "(line 6): the id is damaged" in caplog.text


def test_frames_folders_globs_zips_and_pipes(monkeypatch):
    header, *lines = CLEAN.splitlines(keepends=True)
    for name, text in zip(("d/part-2.csv", "d/part-10.csv"), lines, strict=True):
        saved(name, header + text)
    saved("d/README.txt", "About these posts")
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("inside/posts.csv", CLEAN)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    for source in (
        "d",
        "d/*.csv",
        "all.zip",
        "-",
        pd.DataFrame(RECORDS),
        pl.DataFrame(RECORDS),
        RECORDS,
    ):
        assert rows(source) == EXPECTED


def test_plain_lines():
    assert read_posts(saved("p.txt", "one, two\n\npost\nthree\n"))["text"].tolist() == [
        "one, two",
        "post",
        "three",
    ]


@given(
    st.lists(st.text(st.sampled_from('ab ,;"\n\té')).filter(str.strip), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_pandas_writes_comes_back(monkeypatch, texts, separator):
    monkeypatch.setattr(sources, "_CHUNK", 16)
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(
        "p.csv", sep=separator, index=False
    )
    assert [text.strip() for text in read_posts("p.csv")["text"]] == [
        text.strip() for text in texts
    ]


def test_bad_rows_are_counted_and_keep_their_place(caplog):
    reader = PostReader(
        saved("p.csv", 'id,text\n1.3449E+18,"Hi" she said\n1,a,b\n1,"never closed\n1,\n1,fine\n')
    )
    assert reader.table()["usable"].to_list() == [True, False, True, False, True]
    for note in (
        "(line 2): the id is damaged",
        "(line 3): cannot be used: more cells",
        "(line 5): cannot be used: no text",
    ):
        assert f"p.csv: 1 row {note}" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.csv", "id,words\n1,x\n", "no column with the posts' text. Found: 'id', 'words'"),
        ("p.csv", "text,topic,category\nx,a,b\n", "several columns.*topic, category"),
        ("p.csv", "text,date\nx,01/02/2020\n", "'01/02/2020' on line 2 of p.csv is ambiguous"),
        ("p.csv", "text,date\nx,13/02/2020\ny,02/13/2020\n", "day first.*month first"),
        ("p.csv", "text\ncafé\n".encode("latin-1"), "not UTF-8"),
        ("p.csv", "", "holds no posts"),
        ("p.csv.gz", gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
        ("p.json", json.dumps(RECORDS)[:-20], "cut short"),
        ("p.jsonl", '{"words": "x"}\n', "Found: 'words'"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_names_the_cause(name, content, message):
    with pytest.raises(KgtopicError, match=message):
        read_posts(saved(name, content))


def test_a_late_date_settles_the_order_of_all_before_it(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_POSTS", 2)
    saved("p.csv", "text,date\n" + "x,01/02/2020\n" * 5 + "x,01/22/2020\n")
    assert read_posts("p.csv")["date"][0] == datetime(2020, 1, 2)
    assert read_posts(saved("q.csv", "text,date\nx,01/02/2020\n"), date_order="dmy")["date"][
        0
    ] == datetime(2020, 2, 1)


@pytest.mark.parametrize(
    ("opening", "filler", "message"),
    [('{"text": "', "x", "limit"), ("id,text\n1,", "x", "limit"), ('{"text": ', "[", "500 levels")],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(opening, filler, message):
    size = 1_000_000 if filler == "x" else 100_000
    saved(
        "p.gz",
        gzip.compress(opening.encode())
        + gzip.compress(filler.encode() * size) * (3000 if filler == "x" else 1),
    )
    done = subprocess.run(
        [sys.executable, "-m", "kgtopic", "train", "p.gz", "--no-graph", "--no-encoder", "-o", "m"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["War", " war ", "WAR", "War", ""], [["War"]] * 4 + [None]),
        (["Café", "Café", "Cafe\u0301", "Ｃafé."], [["Café"]] * 4),
        (["a; b", "b|c;a", ""], [["a", "b"], ["b", "c", "a"], []]),
        (["['a', 'b']", '["b"]', "['a' 'c']", "[]", ""], [["a", "b"], ["b"], ["a", "c"], [], None]),
        (
            ["Film, TV", "Film, TV,Sport", "Sport, Art"],
            [["Film, TV"], ["Film, TV", "Sport"], ["Sport", "Art"]],
        ),
    ],
)
def test_labels(cells, expected):
    assert (
        PostReader(pd.DataFrame({"text": "x", "label": cells}))
        .table(["labels"])["labels"]
        .to_list()
        == expected
    )


SPELLINGS = [
    lambda time: time.isoformat(),
    lambda time: time.strftime("%a %b %d %H:%M:%S %z %Y"),
    lambda time: time.strftime("%d %B %Y %I:%M:%S %p %z"),
    lambda time: time.astimezone(UTC).strftime("%d/%m/%Y %H:%M:%S"),
    lambda time: str(int(time.timestamp())),
    lambda time: str(int(time.timestamp()) * 1000),
    lambda time: str(time.timestamp() / 86400 + 25569),
]


@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(2006, 1, 1), datetime(2040, 1, 1)),
            st.integers(-11, 12),
            st.sampled_from(SPELLINGS),
        )
    )
)
def test_dates_in_mixed_spellings_and_zones(cases):
    times = [
        time.replace(microsecond=0, tzinfo=timezone(timedelta(hours=hours)))
        for time, hours, _ in cases
    ]
    cells = pl.Series(
        [spell(time) for time, (*_, spell) in zip(times, cases, strict=True)], dtype=pl.String
    )
    assert parse_dates(cells, "dmy").to_list() == [
        time.astimezone(UTC).replace(tzinfo=None) for time in times
    ]


@given(
    st.lists(st.text("0123456789-/.:TZ+ eEMayJan٣") | st.text(max_size=12) | st.floats().map(str))
)
def test_any_cell_gives_a_sensible_date_or_none(cells):
    dates = parse_dates(pl.Series(cells, dtype=pl.String), "mdy")
    assert len(dates) == len(cells)
    assert all(1900 <= date.year <= 2200 for date in dates.drop_nulls())


def test_a_bare_year_or_a_tweet_id_dates_a_post():
    dates = read_posts(saved("p.csv", f"tweet_id,text,date\n1,x,2011\n{ID},y,\n"))["date"]
    assert [str(date.date()) for date in dates] == ["2011-01-01", "2021-01-01"]


def hashtags(text):
    return pl.DataFrame({"text": [text]}).select(hashtags_in(pl.col("text"))).item().to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#Flood #FLOOD", ["flood"]),
        ("#नमस्ते!", ["नमस्ते"]),
        ("#café " + unicodedata.normalize("NFD", "#café"), ["café"]),
        ("#ab #abc", ["ab", "abc"]),
        ("❤️#love #a#b #1 a#b x.org http://x.org/#c &#39;", ["love", "a", "b"]),
    ],
)
def test_hashtags(text, expected):
    assert hashtags(text) == expected


@given(st.text("#＃aAbé\u0301_1 .❤\ufe0f\u200d") | st.text())
@example("#A\ufe0f1")
def test_a_hidden_hashtag_is_gone(text):
    for tag in hashtags(text):
        assert tag not in hashtags(without_hashtags(pl.Series([text]), [tag])[0])


def test_retweets_and_copies_count_once():
    texts = ["RT @a: Big flood! http://t.co/1", "big flood http://t.co/2", "Big floods"]
    posts = pl.DataFrame(
        {"text": texts, "date": [datetime(2012, 1, 1), datetime(2011, 1, 1), None]}
    )
    assert without_repeats(posts)["text"].to_list() == texts[1:]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2011", (2011, 1, 1), (2012, 1, 1)),
        ("2011-q4", (2011, 10, 1), (2012, 1, 1)),
        ("2010-12..2011-02-03", (2010, 12, 1), (2011, 2, 4)),
    ],
)
def test_epochs(text, start, end):
    assert (Epoch.parse(text).start, Epoch.parse(text).end) == (datetime(*start), datetime(*end))


def test_a_spreadsheets_empty_cell_is_no_label_and_a_doubtful_one_is_named(caplog):
    Path("p.csv").write_text("text,label\none,War\ntwo,#N/A\nthree,NA\n")
    assert read_posts("p.csv")["labels"].tolist() == [["War"], None, ["NA"]]
    assert "Read 'NA' as a label" in caplog.text
