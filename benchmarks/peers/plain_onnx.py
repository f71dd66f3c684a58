"""MiniLM's vectors from ONNX Runtime, in batches of like length, with no classifier: POSTS."""

import sys

import numpy as np
import onnxruntime
import polars as pl
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

NAME, BATCH = "Xenova/all-MiniLM-L6-v2", 32

tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.enable_padding()
tokenizer.enable_truncation(128)
session = onnxruntime.InferenceSession(hf_hub_download(NAME, "onnx/model.onnx"))
texts = sorted(pl.read_parquet(sys.argv[1], columns=["text"])["text"], key=len)
for start in range(0, len(texts), BATCH):
    batch = tokenizer.encode_batch(texts[start : start + BATCH])
    ids, mask = np.array([e.ids for e in batch]), np.array([e.attention_mask for e in batch])
    tokens = session.run(
        None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    )[0]
    vectors = (tokens * mask[..., None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
