"""Exports of Twitter, Mastodon and Bluesky, as records with a post's fields."""

import html
import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]

_TWITTER_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"),
    *("warning", "friends", "friends_str", "errors", "meta", "__twarc"),
}


def platform_posts(value: Record) -> list[Record] | None:
    """The posts in a platform's object, none for a notice; None if it is of no known platform."""
    if "did" in value and "kind" in value:
        return list(_jetstream_event(value))
    if isinstance(value.get("post"), dict) and "record" in value["post"]:
        return platform_posts(value["post"])
    if isinstance(value.get("record"), dict) and "uri" in value:
        return [_bluesky_post(value["uri"], value["record"], value.get("author") or {})]
    if isinstance(value.get("account"), dict) and "content" in value:
        return [_mastodon_status(value)]
    if isinstance(value.get("tweet"), dict):
        return [_tweet_v1(value["tweet"])]
    if "data" in value and value.keys() & {"includes", "__twarc", "matching_rules"}:
        return _page_v2(value)
    if "text" in value or "full_text" in value:
        return _tweets(value)
    if value and value.keys() <= _TWITTER_NOTICES:
        return []
    if "event" in value and value.keys() & {"payload", "source"}:
        return []
    return None


def _tweets(value: Record) -> list[Record] | None:
    if "id_str" in value or isinstance(value.get("user"), dict):
        return [_tweet_v1(value)]
    marks_of_v2 = {"edit_history_tweet_ids", "public_metrics", "referenced_tweets", "__twarc"}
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


def _page_v2(page: Record) -> list[Record]:
    includes = {
        (kind, item.get("id") or item.get("media_key")): item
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
    for reference in tweet.get("referenced_tweets") or []:
        referenced = includes.get(("tweets", reference.get("id")), reference)
        if reference.get("type") == "retweeted" and "text" in referenced:
            original = referenced
    text = _get(original, "note_tweet", "text") or original["text"]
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
    text = "\n".join(filter(None, [original.get("spoiler_text"), _plain(original["content"])]))
    return {
        "id": status.get("id"),
        "text": _with_tags(text, [tag["name"] for tag in original.get("tags") or []]),
        "date": status.get("created_at"),
        "author": account.get("acct") or account.get("username"),
        "author_name": account.get("display_name"),
        "author_bio": _plain(account.get("note")),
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
    commit = event.get("commit") or {}
    if commit.get("collection") == "app.bsky.feed.post" and commit.get("operation") == "create":
        uri = f"at://{event['did']}/{commit['collection']}/{commit['rkey']}"
        yield _bluesky_post(uri, commit["record"], {"did": event["did"]})


def _bluesky_post(uri: str, record: Record, author: Record) -> Record:
    embed = _get(record, "embed", "media") or record.get("embed") or {}
    embed = embed if isinstance(embed, dict) else {}
    media = embed.get("images") or ([embed] if "video" in embed else [])
    return {
        "id": uri,
        "text": _with_tags(record.get("text") or "", record.get("tags") or []),
        "date": record.get("createdAt"),
        "author": author.get("handle") or author.get("did"),
        "author_name": author.get("displayName"),
        "author_bio": author.get("description"),
        "followers": author.get("followersCount"),
        "link_url": _get(embed, "external", "uri"),
        "link_title": _get(embed, "external", "title"),
        "link_description": _get(embed, "external", "description"),
        "media": [item.get("alt") for item in media],
    }


def _with_tags(text: str, tags: list[str]) -> str:
    """Add the hashtags that a platform keeps beside the text."""
    written = set(re.findall(r"#(\w+)", text.casefold()))
    return text + "".join(f" #{tag}" for tag in tags if tag.casefold() not in written)


def _plain(markup: str | None) -> str:
    with_breaks = re.sub(r"<br\s*/?>|</p>", "\n", markup or "")
    return html.unescape(re.sub(r"<[^<>]*>", "", with_breaks)).strip()


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
