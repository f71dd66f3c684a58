"""Exports of Twitter, Mastodon, Bluesky and Reddit, as records with a post's fields."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

from kgtopic.posts.cells import without_markup
from kgtopic.posts.conventions import IS_TWEET

Record = dict[str, Any]

_IS_BLUESKY = "is_bluesky"
_TWITTER_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"),
    *("warning", "friends", "friends_str", "errors", "meta", "__twarc"),
}


def platform_posts(value: Record) -> list[Record] | None:
    """The posts in a platform's object, none for a notice; None if it is of no known platform."""
    for platform in (_of_bluesky, _of_twitter, _of_mastodon):
        if (posts := platform(value)) is not None:
            return posts
    # In a Reddit thread, this stands for the comments that were not fetched.
    return [] if value.get("kind") == "more" and "data" in value else None


def replies_in(value: Record) -> Any:
    """The replies that a thread of Bluesky or Reddit keeps inside a post."""
    replies = value.get("replies")
    is_thread = isinstance(replies, dict | list) and value.keys() & {"post", "subreddit"}
    return replies if is_thread else None


def _of_bluesky(value: Record) -> list[Record] | None:
    if "did" in value and value.keys() & {"kind", "seq"}:
        return list(_jetstream_event(value))
    if value.get("$type") == "app.bsky.feed.post":
        return [_bluesky_post(None, value, {})]
    if isinstance(value.get("post"), dict) and "record" in value["post"]:
        return _of_bluesky(value["post"])
    if isinstance(value.get("record"), dict) and "uri" in value:
        return [_bluesky_post(value["uri"], value["record"], value.get("author") or {})]
    return None


def _of_twitter(value: Record) -> list[Record] | None:
    if isinstance(value.get("legacy"), dict) and "full_text" in value["legacy"]:
        return [_tweet_v1(_from_graphql(value))]
    if isinstance(note := value.get("noteTweet"), dict):
        return [
            {"id": note.get("noteTweetId"), "text": _note_text(note), "date": note["createdAt"]}
        ]
    if isinstance(value.get("tweet"), dict):
        return _of_twitter(value["tweet"]) or [_tweet_v1(value["tweet"])]
    if "data" in value and value.keys() & {"includes", "__twarc", "matching_rules"}:
        return _page_v2(value)
    if isinstance(value.get("text") or value.get("full_text"), str):
        return _tweets(value)
    return [] if value and value.keys() <= _TWITTER_NOTICES else None


def _of_mastodon(value: Record) -> list[Record] | None:
    if isinstance(value.get("account"), dict) and "content" in value:
        return [_mastodon_status(value)]
    # Of a stream's events, only `update` brings a new post.
    is_notice = value.get("event", "update") != "update" and value.keys() & {"payload", "source"}
    return [] if is_notice and not value.keys() & {"text", "full_text"} else None


def is_moderation(labels: Any, posts: list[Record]) -> bool:
    """Whether the `labels` beside a post are Bluesky's own, and not names that a user added."""
    are_names = isinstance(labels, str) or (
        labels and isinstance(labels, list) and isinstance(labels[0], str)
    )
    return labels is not None and not are_names and any(_IS_BLUESKY in post for post in posts)


class LongTweets:
    """The whole texts of an archive's long tweets, which are known by how they open."""

    def __init__(self, notes: Sequence[Any]) -> None:
        texts = (_note_text(_get(note, "noteTweet")) for note in notes)
        self._texts = sorted((_letters(text), text) for text in texts)

    def whole(self, text: str) -> str:
        """The text that was cut to this one, or else itself."""
        if not self._texts or "…" not in text:
            return text
        opening = _letters(text.rpartition("…")[0])
        letters, whole = self._texts[
            min(bisect_left(self._texts, (opening,)), len(self._texts) - 1)
        ]
        return whole if len(opening) > 9 and letters.startswith(opening) else text


def _letters(text: str) -> str:
    return re.sub(r"^(?:@\w+\s+)+|https?://\S+|\W", "", text)


def _tweets(value: Record) -> list[Record] | None:
    if "id_str" in value or isinstance(value.get("user"), dict):
        return [_tweet_v1(value)]
    marks_of_v2 = {"edit_history_tweet_ids", "public_metrics", "referenced_tweets", "__twarc"}
    marks_of_v2 |= {"edit_history_post_ids", "referenced_posts", "note_tweet", "note_post"}
    if value.keys() & marks_of_v2 or {"author_id", "conversation_id"} <= value.keys():
        return [_tweet_v2(value, {})]
    return None


def _tweet_v1(tweet: Record) -> Record:
    original = tweet.get("retweeted_status") or tweet
    content = original.get("extended_tweet") or original
    text = content.get("full_text") or content.get("text") or ""
    if original is not tweet:
        text = f"RT @{_get(original, 'user', 'screen_name') or ''}: {text}"
    user = tweet.get("user") or {}
    link = (_get(content, "entities", "urls") or [{}])[0]
    media = _get(content, "extended_entities", "media") or _get(content, "entities", "media") or []
    return {
        "id": tweet.get("id_str") or tweet.get("id"),
        "text": html.unescape(text),
        "date": tweet.get("created_at") or tweet.get("timestamp_ms"),
        IS_TWEET: "yes",
        "author": user.get("screen_name") or user.get("id_str"),
        "author_name": user.get("name"),
        "author_bio": user.get("description"),
        "location": user.get("location") or _get(tweet, "place", "full_name"),
        "followers": user.get("followers_count"),
        "link_url": link.get("expanded_url"),
        "link_title": _get(link, "unwound", "title"),
        "link_description": _get(link, "unwound", "description"),
        "media": [item.get("ext_alt_text") or item.get("media_url_https") for item in media],
    }


def _from_graphql(result: Record) -> Record:
    """A tweet as X's own pages get it, laid out as in API v1.1."""
    result = result.get("tweet", result)
    tweet, user = result["legacy"], _get(result, "core", "user_results", "result") or {}
    retweeted = _get(tweet, "retweeted_status_result", "result")
    whole = _get(result, "note_tweet", "note_tweet_results", "result", "text")
    return tweet | {
        "id_str": tweet.get("id_str") or result.get("rest_id"),
        "full_text": whole or tweet["full_text"],
        "user": user.get("legacy", {}) | user.get("core", {}),
        "retweeted_status": retweeted and _from_graphql(retweeted),
    }


def _note_text(note: Record) -> str:
    return html.unescape(_get(note, "core", "text") or "")


def _page_v2(page: Record) -> list[Record]:
    includes = {
        (kind.replace("posts", "tweets"), item.get("id") or item.get("media_key")): item
        for kind, items in (page.get("includes") or {}).items()
        for item in items
    }
    tweets = page["data"] if isinstance(page["data"], list) else [page["data"]]
    return [_tweet_v2(tweet, includes) for tweet in tweets if "text" in tweet]


def _tweet_v2(tweet: Record, includes: dict[tuple[str, Any], Record]) -> Record:
    """A tweet whose author, media and original are in `includes`, or in itself if flattened."""

    def author_of(post: Record) -> Record:
        return post.get("author") or includes.get(("users", post.get("author_id")), {})

    original = tweet
    for reference in tweet.get("referenced_tweets") or tweet.get("referenced_posts") or []:
        referenced = includes.get(("tweets", reference.get("id")), reference)
        if reference.get("type") in ("retweeted", "reposted") and "text" in referenced:
            original = referenced
    text = (original.get("note_tweet") or original.get("note_post") or original)["text"]
    if original is not tweet:
        opening = re.match(r"RT @\w+: ", tweet["text"])
        text = (opening[0] if opening else "RT ") + text
    user = author_of(tweet)
    place = includes.get(("places", _get(tweet, "geo", "place_id"))) or tweet.get("geo") or {}
    urls = [url for url in _get(original, "entities", "urls") or [] if "media_key" not in url]
    link: Record = max(urls, key=lambda url: "title" in url, default={})
    media = _get(original, "attachments", "media") or [
        includes.get(("media", key), {})
        for key in _get(original, "attachments", "media_keys") or []
    ]
    return {
        "id": tweet.get("id"),
        "text": html.unescape(text),
        "date": tweet.get("created_at"),
        IS_TWEET: "yes",
        "author": user.get("username") or tweet.get("author_id"),
        "author_name": user.get("name"),
        "author_bio": user.get("description"),
        "location": user.get("location") or place.get("full_name"),
        "followers": _get(user, "public_metrics", "followers_count"),
        "link_url": link.get("unwound_url") or link.get("expanded_url"),
        "link_title": link.get("title"),
        "link_description": link.get("description"),
        "media": [m.get("alt_text") or m.get("url") or m.get("preview_image_url") for m in media],
    }


def _mastodon_status(status: Record) -> Record:
    original = status.get("reblog") or status
    account, card = status["account"], original.get("card") or {}
    text = "\n".join(
        filter(None, [original.get("spoiler_text"), without_markup(original["content"])])
    )
    return {
        "id": status.get("id"),
        "text": _with_tags(text, [tag["name"] for tag in original.get("tags") or []]),
        "date": status.get("created_at"),
        "author": account.get("acct") or account.get("username"),
        "author_name": account.get("display_name"),
        "author_bio": without_markup(account.get("note")),
        "followers": account.get("followers_count"),
        "link_url": card.get("url"),
        "link_title": card.get("title"),
        "link_description": card.get("description"),
        "media": [
            item.get("description") or item.get("url")
            for item in original.get("media_attachments") or []
        ],
    }


def _jetstream_event(event: Record) -> Iterator[Record]:
    commit = event.get("commit") or event
    if commit.get("collection") == "app.bsky.feed.post" and commit.get("operation") == "create":
        uri = f"at://{event['did']}/{commit['collection']}/{commit['rkey']}"
        yield _bluesky_post(uri, commit["record"], {"did": event["did"]})


def _bluesky_post(uri: str | None, record: Record, author: Record) -> Record:
    embed = _get(record, "embed", "media") or record.get("embed") or {}
    embed = embed if isinstance(embed, dict) else {}
    media = embed.get("images") or ([embed] if "video" in embed else [])
    text, address = _with_whole_links(record)
    return {
        "id": uri,
        "text": _with_tags(text, record.get("tags") or []),
        "date": record.get("createdAt") or record.get("created_at"),
        "author": author.get("handle") or author.get("did"),
        "author_name": author.get("displayName"),
        "author_bio": author.get("description"),
        "followers": author.get("followersCount"),
        "link_url": _get(embed, "external", "uri") or address,
        _IS_BLUESKY: True,
        "link_title": _get(embed, "external", "title"),
        "link_description": _get(embed, "external", "description"),
        "media": [item.get("alt") for item in media],
    }


def _with_whole_links(record: Record) -> tuple[str, str | None]:
    """Bluesky shows a link as `example.org/a...`. Return the text with addresses, and the first."""
    links = sorted(
        (facet["index"]["byteStart"], facet["index"]["byteEnd"], feature["uri"])
        for facet in record.get("facets") or []
        for feature in facet.get("features") or []
        if "uri" in feature
    )
    text = (record.get("text") or "").encode(errors="replace")
    for start, end, address in reversed(links):
        shown = text[start:end]
        # A link may also lie behind words, which stay.
        is_address = b"." in shown and shown.removesuffix(b"...") in address.encode(
            errors="replace"
        )
        text = b"%b%b%b" % (
            text[:start],
            address.encode(errors="replace") if is_address else shown,
            text[end:],
        )
    return text.decode(errors="ignore"), links[0][2] if links else None


def _with_tags(text: str, tags: list[str]) -> str:
    """Add the hashtags that a platform keeps beside the text."""
    written = set(re.findall(r"#(\w+)", text.casefold()))
    return text + "".join(f" #{tag}" for tag in tags if tag.casefold() not in written)


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
