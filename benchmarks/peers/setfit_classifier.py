# /// script
# dependencies = ["setfit>=1.1,<2", "transformers<5", "polars>=1,<3"]
# ///
"""SetFit on MiniLM: `train POSTS MODEL`, `predict MODEL POSTS OUTPUT`.

Its default of every pair of posts would take weeks on a laptop, so the encoder is tuned on 3,200
pairs. The head is fitted to all posts, with balanced classes.
"""

import sys

import polars as pl
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

if sys.argv[1] == "train":
    posts = pl.read_parquet(sys.argv[2], columns=["text", "label"])
    model = SetFitModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2",
        head_params={"class_weight": "balanced", "max_iter": 300},
    )
    arguments = TrainingArguments(
        output_dir=sys.argv[3],
        max_steps=200,
        num_iterations=1,
        save_strategy="no",
        report_to="none",
    )
    dataset = Dataset.from_dict(
        posts.sample(fraction=1, shuffle=True, seed=0).to_dict(as_series=False)
    )
    Trainer(model=model, args=arguments, train_dataset=dataset).train()
    model.save_pretrained(sys.argv[3])
else:
    texts = pl.read_parquet(sys.argv[3], columns=["text"])["text"].to_list()
    labels = SetFitModel.from_pretrained(sys.argv[2]).predict(texts)
    pl.DataFrame({"label": list(map(str, labels))}).write_csv(sys.argv[4])
