"""The one reader of posts: tables, platform exports, dates, labels and epochs."""
