"""Synthetic posts in the layouts of real exports."""

import json
from pathlib import Path

import pytest

from kgtopic import PostReader, read_posts

WHEN = "2021-03-04T05:06:07.000Z"
TEXT = "Rain & wind @bob #Flood"
ESCAPED = TEXT.replace("&", "&amp;")
V1_USER = {"screen_name": "ann", "name": "Ann", "description": "Gardener", "location": "Leeds"}
V1 = {
    "id_str": "10",
    "created_at": "Thu Mar 04 05:06:07 +0000 2021",
    "text": "RT @cy: Rain…",
    "user": V1_USER,
    "retweeted_status": {
        "text": "Rain…",
        "user": {"screen_name": "cy"},
        "extended_tweet": {"full_text": ESCAPED},
    },
}
V2_USER = {
    "id": "1",
    "username": "ann",
    "name": "Ann",
    "description": "Gardener",
    "location": "Leeds",
}
V2_ORIGINAL = {
    "id": "9",
    "text": ESCAPED,
    "entities": {"urls": [{"title": "Weather"}]},
    "attachments": {"media_keys": ["m"]},
}
V2 = {"id": "10", "author_id": "1", "created_at": WHEN, "text": "RT @cy: Rain…"}
RETWEETED = {"type": "retweeted", "id": "9"}
RECORD = {
    "text": "Rain & wind @bob",
    "tags": ["Flood"],
    "createdAt": WHEN,
    "embed": {"external": {"title": "Weather"}},
}
PROFILE = {"author": "ann", "author_name": "Ann", "author_bio": "Gardener"}

EXPORTS = {
    "v1.jsonl": (
        [{"delete": {"status": {"id": 1}}}, V1, {"limit": {"track": 5}}],
        PROFILE | {"location": "Leeds"},
    ),
    "paged.jsonl": (
        [
            {
                "data": [V2 | {"referenced_tweets": [RETWEETED]}],
                "includes": {
                    "users": [V2_USER],
                    "tweets": [V2_ORIGINAL],
                    "media": [{"media_key": "m", "alt_text": "a river"}],
                },
            },
            {"meta": {"result_count": 0}},
        ],
        PROFILE | {"link_title": "Weather", "media": ["a river"]},
    ),
    "flat.jsonl": (
        [V2 | {"author": V2_USER, "referenced_tweets": [RETWEETED | V2_ORIGINAL]}],
        PROFILE,
    ),
    "tweets.js": (
        [{"tweet": {"id_str": "10", "created_at": V1["created_at"], "full_text": ESCAPED}}],
        {},
    ),
    "mastodon.jsonl": (
        [
            {
                "id": "10",
                "created_at": WHEN,
                "content": '<p>Rain &amp; wind <a href="x">@<span>bob</span></a> '
                "<a>#<span>Flood</span></a></p>",
                "account": {"acct": "ann", "display_name": "Ann", "note": "<p>Gardener</p>"},
                "card": {"title": "Weather"},
                "media_attachments": [{"description": "a river"}],
            }
        ],
        PROFILE | {"link_title": "Weather", "media": ["a river"]},
    ),
    "jetstream.jsonl": (
        [
            {
                "did": "ann",
                "kind": "commit",
                "commit": {
                    "operation": operation,
                    "collection": collection,
                    "rkey": "k",
                    "record": RECORD,
                },
            }
            for operation, collection in (
                ("delete", "app.bsky.feed.post"),
                ("create", "app.bsky.feed.like"),
                ("create", "app.bsky.feed.post"),
            )
        ],
        {"author": "ann", "link_title": "Weather", "id": "at://ann/app.bsky.feed.post/k"},
    ),
    "views.jsonl": (
        [
            {
                "feed": [
                    {
                        "post": {
                            "uri": "at://x",
                            "record": RECORD,
                            "author": {"handle": "ann"},
                            "labels": [{"val": "spam"}],
                        }
                    }
                ]
            }
        ],
        {"author": "ann"},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_one_post_and_no_notice(name):
    values, fields = EXPORTS[name]
    is_archive = name.endswith(".js")
    Path(name).write_text(
        f"window.YTD.tweets.part0 = {json.dumps(values, indent=1)}"
        if is_archive
        else "\n".join(map(json.dumps, values))
    )
    assert len(PostReader(name).table()) == 1
    (post,) = read_posts(name).to_dict("records")
    assert post["text"].removeprefix("RT @cy: ") == TEXT
    assert (post["hashtags"], post["mentions"][-1], str(post["date"])) == (
        ["flood"],
        "bob",
        "2021-03-04 05:06:07",
    )
    assert {field: post[field] for field in fields} == fields
    assert "labels" not in post


def test_a_broken_line_costs_only_itself_and_added_labels_are_kept(caplog):
    Path("p.jsonl").write_text(
        f'{json.dumps(V1)[:40]}\n{json.dumps(V1 | {"label": "rain"})}\n{{"text": "\\ud83d"}}\n'
    )
    posts = PostReader("p.jsonl").table(["labels"])
    assert posts["usable", "labels"].rows() == [(False, None), (True, ["rain"]), (True, None)]
    assert "p.jsonl: 1 row (line 1): cannot be used: not JSON" in caplog.text
