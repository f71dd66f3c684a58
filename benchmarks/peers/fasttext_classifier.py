# /// script
# dependencies = ["fasttext>=0.9.3,<1", "polars>=1,<3"]
# ///
"""fastText, as its tutorial tunes it: `train POSTS MODEL`, `predict MODEL POSTS OUTPUT`."""

import sys

import fasttext
import polars as pl

TEXT = pl.col("text").str.to_lowercase().str.replace_all(r"https?://\S+|[^\w]+", " ")

if sys.argv[1] == "train":
    posts = pl.read_parquet(sys.argv[2]).sample(fraction=1, shuffle=True, seed=0)
    lines = posts.select(pl.format("__label__{} {}", "label", TEXT))
    lines.write_csv(f"{sys.argv[3]}.txt", include_header=False, quote_style="never")
    options = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
    fasttext.train_supervised(f"{sys.argv[3]}.txt", verbose=0, **options).save_model(sys.argv[3])
else:
    model, posts = fasttext.load_model(sys.argv[2]), pl.read_parquet(sys.argv[3], columns=["text"])
    labels, _ = model.predict(posts.select(TEXT).to_series().to_list())
    pl.DataFrame({"label": [best.removeprefix("__label__") for best, *_ in labels]}).write_csv(
        sys.argv[4]
    )
