"""Synthetic files in the shapes that annotation tools, collectors and shared tasks write."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgtopic import KgtopicError, PostReader, read_posts

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
# These are refused first, and read by following the advice.
ADVISED = {
    "semeval_headerless.tsv",
    "goemotions_headerless.tsv",
    "excel_windows.csv",
    "year_first.csv",
}
MORE_OPTIONS = {
    "semeval_headerless.tsv": {"date": "#1"},
    "goemotions_headerless.tsv": {"label": "#2"},
}


def advice_in(error):
    """The options that a message gives, as `PostReader` takes them."""
    message = str(error)
    given = re.findall(r"--column ('[^']*'|\S+?)[.,]?(?= |$)", message)
    pairs = (shlex.split(option)[0].split("=", 1) for option in reversed(given))
    options = {"columns": dict(pairs)}
    for option in ("encoding", "format"):
        if value := re.search(rf"--{option} (\w+)", message):
            options[option] = value[1]
    return options | ({"date_order": "ymd"} if "or ymd" in message else {})


def by_advice(source, **more_columns):
    with pytest.raises(KgtopicError) as refusal:
        read_posts(source)
    options = advice_in(refusal.value)
    return read_posts(source, **options | {"columns": options["columns"] | more_columns})


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_is_read_rightly(name):
    expected = EXPECTED[name]
    path = CASES / name
    posts = by_advice(path, **MORE_OPTIONS.get(name, {})) if name in ADVISED else read_posts(path)
    if "date" in posts:
        posts["date"] = posts["date"].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    columns = {"texts": "text", "labels": "labels", "dates": "date", "ids": "id"}
    for key, column in (columns | {"authors": "author", "hashtags": "hashtags"}).items():
        if key in expected:
            assert posts[column].tolist() == expected[key]
    rows = len(PostReader(path).table()) if name == "curly_quotes.csv" else len(posts)
    assert rows == expected.get("posts", rows)


def test_what_the_cases_say_in_words(caplog):
    for name in ("label_studio_choices.csv", "label_studio_tasks.json"):
        assert "date" not in read_posts(CASES / name)
    assert read_posts(CASES / "curly_quotes.csv")["labels"].tolist() == [["Sport"]]
    assert "curly_quotes.csv: 1 row (line 2): cannot be used" in caplog.text
    labels = read_posts(CASES / "no_value_labels.csv")["labels"].tolist()
    assert labels == [["A"], ["None"], None, None, None, None]
    assert "Read 'None' as a label" in caplog.text
    assert len(PostReader(CASES / "tweeteval_blank_line.txt").table()) == 4
    assert "Marlow\nTessaly" in read_posts(CASES / "mastodon_stream.jsonl")["text"][0]
    assert str(by_advice(CASES / "year_first.csv")["date"][0].date()) == "2021-03-04"
    cats = read_posts(CASES / "spacy_cats.jsonl", columns={"label": "cats"})
    assert cats["labels"].tolist() == EXPECTED["spacy_cats.jsonl"]["labels"]
    with pytest.raises(KgtopicError, match="no header"):
        read_posts(CASES / "goemotions_headerless.tsv", columns={"text": "1"})
    read_posts(CASES / "crisislex_quoted_ids.csv")
    assert "3 rows (lines 2, 3, 4): the date is taken from the tweet's id" in caplog.text


def saved(name, content):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    Path(name).write_bytes(text.encode())
    return name


TEXT = "Floods in the valley"
SHAPES = {
    "elastic": [{"_id": "7", "_source": {"text": TEXT, "label": "Rain"}}],
    "search": [
        {"hits": {"total": 1, "hits": [{"_id": "7", "_source": {"body": TEXT, "label": "Rain"}}]}}
    ],
    "queue": [{"id": 7, "label": "Rain", "payload": json.dumps({"text": TEXT})}],
    "old doccano": [{"id": 7, "data": TEXT, "label": ["Rain"]}],
    "prodigy": [{"text": TEXT, "meta": {"id": 7}, "accept": ["Rain"], "answer": "accept"}],
    "names": [{"id": 7, "text": TEXT, "label": [0, 1, 0], "label_name": ["Rain"]}],
    "scores": [{"id": 7, "text": TEXT, "label": {"Rain": 0.4, "Sport": 0.3, "War": 0.3}}],
    "records": [
        {
            "id": 7,
            "text": TEXT,
            "labels": [{"label": "Rain", "score": 0.9}, {"label": "War", "score": 0.1}],
        }
    ],
    "flags": [{"id": 7, "text": TEXT, "Rain": 1, "War": 0}],
    "dummies": f"id,text,Rain,Country\n7,{TEXT},True,FALSE\n",
    "ranked": [{"id": 7, "text": TEXT, "labels": ["Rain", "War"], "scores": [0.9, 0.1]}],
    "mongo": [{"id": {"$numberLong": "7"}, "text": TEXT, "label": "Rain"}],
    "caption": [{"data": {"id": 7, "caption": {"text": TEXT}}, "label": "Rain"}],
    "a field's name": f"id,text,unclear,Rain,media,War\n7,{TEXT},False,1,0,0\n",
    "html": f"id,content,label\n7,<p>{TEXT}</p>,Rain;N/A\n",
    "events": f':)\nevent: update\ndata: {{"id": 7, "text": "{TEXT}", "label": "Rain"}}\n\n',
    "numpy": f"id,text,label,label_name\n7,{TEXT},[0 1 0],['Rain']\n",
    "prefixed": f"id,text,label\n7,{TEXT},__label__Rain\n",
    "formula": f'id,text,label\n"=""7""",{TEXT},Rain\n',
}


@pytest.mark.parametrize("name", SHAPES)
def test_other_files_of_the_same_kinds(name):
    sources = [saved("posts", SHAPES[name])]
    if isinstance(SHAPES[name], list) and name != "search":
        pl.DataFrame(SHAPES[name]).write_parquet("posts.parquet")
        sources += ["posts.parquet", pd.DataFrame(SHAPES[name])] * (
            name not in ("queue", "prodigy", "ranked", "mongo")
        )
    for source in sources:
        assert read_posts(source)[["id", "text", "labels"]].values.tolist() == [
            ["7", TEXT, ["Rain"]]
        ]


@pytest.mark.parametrize(
    "content",
    [
        [{"doc": {"parts": [{"says": TEXT}], "kind": "note"}}],
        [{"text": ["Floods", "in"], "raw words": TEXT, "n": 1}],
        [{"content": {"rendered": TEXT}, "id": 1}],
        f"kind,what it says\nnote,{TEXT}\n",
        f"{TEXT}\nAnd more rain, they say\n",
        f"tweet,{TEXT}\nnews,Rain\ntweet,And then came more rain\n",
        f"a\t{TEXT}\nb\tRain\t\na\tMore rain\n",
        f"__label__Rain,{TEXT}\n__label__War,Guns\n",
        f"2020-01-01;{TEXT}\n2020-01-02;Rain\n",
    ],
)
def test_the_advice_of_an_error_leads_to_the_text(content):
    assert by_advice(saved("posts.csv", content))["text"][0] == TEXT


def test_another_field_or_a_number_is_never_advised_as_the_text():
    with pytest.raises(KgtopicError, match=r"Add one, or name it with --column text=NAME\.$"):
        read_posts(saved("posts.csv", "id,likes,label\na1,12,Law and crime\na2,7,War\n"))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ([{"says": {"a": TEXT}}], {"format": "lines"}, "a list or an object"),
        ([{"says": {"a": TEXT}}], {"columns": {"text": "says"}}, "text=says.a"),
        ([{"text": ["a", "b"], "labels": ["O", "O"]}] * 2, {}, "is a list"),
        ([{"text": TEXT, "label": [[0, 6, "EVENT"]]}], {}, "is a structure"),
        ([{"text": TEXT, "label": [1, 0, 0]}, {"text": "b", "label": [0, 1]}], {}, "lengths"),
        ("text\nx\n", {"encoding": "excel"}, "names no encoding"),
    ],
)
def test_a_structure_is_never_a_text_or_a_label(content, options, message):
    with pytest.raises(KgtopicError, match=message):
        read_posts(saved("posts", content), **options)


def test_a_path_brings_the_fields_beside_it_and_a_position_keeps_a_header():
    zeeschuimer = read_posts(
        CASES / "zeeschuimer_x.ndjson", columns={"text": "data.legacy.full_text"}
    )
    assert (zeeschuimer["id"][0], zeeschuimer["date"][0].day) == ("1366327349867446272", 1)
    for header in ("", "kind,says\n", "label,what it says\n"):
        posts = read_posts(
            saved("p.csv", f"{header}a,{TEXT}\n"), columns={"text": "#2", "label": "#1"}
        )
        assert posts[["text", "labels"]].values.tolist() == [[TEXT, ["a"]]]


def test_one_slip_in_a_topics_column_loses_no_topic():
    rows = "text,Art,Law,Tax,War,Zoo\na,1,0,0,0,0\nb,0,?,0,0,1\nc,0,1,0,0,0\n"
    assert read_posts(saved("p.csv", rows))["labels"].tolist() == [["Art"], ["Zoo"], ["Law"]]


def test_lists_and_threads_give_each_of_their_posts():
    items = [{"object": {"says": says}} for says in (TEXT, "And rain")]
    reply = {"kind": "t1", "data": {"subreddit": "a", "body": "And rain", "replies": ""}}
    replies = {"data": {"children": [reply, {"kind": "more", "data": {"children": ["c1"]}}]}}
    for posts in (
        by_advice(saved("outbox", [{"id": "all", "activities": items}])),
        read_posts(saved("thread", [{"subreddit": "a", "body": TEXT, "replies": replies}])),
        read_posts(saved("context", [{"before": [{"text": TEXT}], "on": [{"text": "And rain"}]}])),
        read_posts(saved("r.tsv", f'"text"\t"n"\n"1"\t"{TEXT}"\t5\n"2"\t"And rain"\t6\n')),
    ):
        assert posts["text"].tolist() == [TEXT, "And rain"]


def test_one_of_several_questions_must_be_chosen():
    result = [
        {"type": "choices", "from_name": name, "value": {"choices": [choice]}}
        for name, choice in (("about", "Rain"), ("mood", "Sad"))
    ]
    tasks = saved("tasks", [{"data": {"text": TEXT}, "annotations": [{"result": result}]}])
    assert by_advice(tasks)["labels"].tolist() == [["Rain"]]


def test_cells_that_look_like_something_else():
    posts = read_posts(saved("p.csv", "text,labels,date\na,[ 8 20],202103041200\nb,['?'],\n"))
    assert posts["labels"].tolist() == [["8", "20"], None]
    assert str(posts["date"][0]) == "2021-03-04 12:00:00"
    toots = "id,text\n105500000000000000,https://t.co/a\n105500000000000001,https://a.example\n"
    assert "date" not in read_posts(saved("p.csv", toots))
    with pytest.raises(KgtopicError, match="is not UTF-16 text"):
        read_posts("p.csv", encoding="utf-16")
    with pytest.raises(KgtopicError, match="encoding given"):
        read_posts(saved("p.csv", "text\nあ\n"), encoding="cp1252")


def test_flags_are_no_topics_and_repeated_ids_are_counted(caplog):
    posts = read_posts(
        saved("p.csv", "id,text,is_retweet,verified,isAd,hasLink\n1,a,0,1,0,1\n1,b,1,0,1,0\n")
    )
    assert "labels" not in posts
    assert "1 row" in caplog.text
    assert "id of an earlier post" in caplog.text


@given(st.lists(st.text('ab ,"\n\r', min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_quoted_texts_are_never_taken_for_stray_quotes(texts):
    texts = [f"x{text.replace(',', ', ')}x" for text in texts]
    pl.DataFrame({"id": range(len(texts)), "text": texts, "label": "L"}).write_csv("p.csv")
    assert read_posts("p.csv")["text"].tolist() == texts


def test_half_a_text_is_no_label():
    saved("p.csv", 'id,text,label,notes\n1,Storm, they flee,Rain,\n2,"We go,Goal,\n3,55",TV,\n')
    assert read_posts("p.csv")["labels"].tolist() == [["Goal"], ["TV"]]


def test_an_archives_long_tweets_are_whole():
    whole = f"{TEXT} and on the hills, and everywhere #flood"
    tweet = {"id_str": "1", "full_text": f"@ona {whole[:30]}… https://t.co/a"}
    with zipfile.ZipFile("archive.zip", "w") as archive:
        archive.writestr(
            "data/tweets.js", f"window.YTD.tweets.part0 = {json.dumps([{'tweet': tweet}])}"
        )
        note = [{"noteTweet": {"createdAt": "2024-01-01", "core": {"text": whole}}}]
        archive.writestr("data/note-tweet.js", f"window.YTD.note_tweet.part0 = {json.dumps(note)}")
    assert read_posts("archive.zip")["text"].tolist() == [whole]


def test_blueskys_frames_links_and_moderation():
    link = {
        "index": {"byteStart": 7, "byteEnd": 23},
        "features": [{"uri": "https://example.org/all"}],
    }
    record = {"$type": "app.bsky.feed.post", "text": "Zürau example.org/a... !", "facets": [link]}
    record["labels"] = {"values": [{"val": "graphic-media"}]}
    commit = {
        "did": "did:a",
        "seq": 1,
        "operation": "create",
        "collection": record["$type"],
        "rkey": "r",
    }
    frames = [{"$type": "message", "payload": commit | {"record": record}}, record]
    frames.append({"$type": "message", "payload": commit | {"operation": "delete"}})
    posts = read_posts(saved("posts", frames))
    assert posts["text"].tolist() == ["Zürau https://example.org/all !"] * 2
    assert "labels" not in posts


def test_workers_are_told_the_order_of_dates():
    for name, days in {"a": ["01/03/2020"], "b": ["25/02/2020"]}.items():
        pl.DataFrame({"text": "x", "date": days}).write_parquet(f"{name}.parquet")
    assert PostReader("*.parquet").settled_date_order() == "dmy"
