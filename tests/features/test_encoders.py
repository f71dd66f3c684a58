"""Encoders of every layout, in folders and on a hub that the tests serve."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from helpers import serving
from model2vec import StaticModel
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

import kgtopic
from kgtopic import KgtopicError
from kgtopic.features.encoders import open_encoder

WORDS = ["?", "rain", "flood", "goal", "match"]
POSTS = pd.DataFrame(
    {"text": ["rain", "flood rain", "flood", "goal", "match goal", "match"], "label": [*"aaabbb"]}
)


def table(seed=0):
    return np.random.default_rng(seed).normal(size=(128, 8)).astype(np.float32)


def write_encoder(folder, graph="model.onnx", inputs=(), outputs=(), seed=0, files=None):
    """A synthetic encoder: a token's vector is the row of its id plus that of its position."""
    path = Path(folder, graph)
    path.parent.mkdir(parents=True)
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["words"]),
        helper.make_node("Gather", ["table", "position_ids"], ["places"]),
        helper.make_node("Add", ["words", "places"], ["last_hidden_state"]),
        helper.make_node(
            "ReduceMin", ["last_hidden_state"], ["sentence_embedding"], axes=[1], keepdims=0
        ),
    ]
    model = helper.make_graph(
        nodes,
        "encoder",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "position_ids", *inputs)
        ],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("last_hidden_state", *outputs)
        ],
        [numpy_helper.from_array(table(seed), "table")],
    )
    onnx.save(
        helper.make_model(model, opset_imports=[helper.make_opsetid("", 13)], ir_version=8),
        path,
        save_as_external_data=True,
        location="model.onnx_data",
    )
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(f"{folder}/tokenizer.json")
    for name, content in (files or {}).items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(json.dumps(content))
    return str(folder)


def pooled_by(**modes):
    return {"files": {"1_Pooling/config.json": {f"pooling_mode_{k}": v for k, v in modes.items()}}}


@pytest.mark.parametrize(
    ("layout", "pool"),
    [
        ({"graph": "onnx/model.onnx"}, lambda rows: rows.mean(axis=0)),
        (pooled_by(cls_token=True, mean_tokens=False), lambda rows: rows[0]),
        (pooled_by(max_tokens=True), lambda rows: rows.max(axis=0)),
        (pooled_by(lasttoken=True), lambda rows: rows[-1]),
        ({"outputs": ["sentence_embedding"]}, lambda rows: rows.min(axis=0)),
    ],
)
def test_an_encoder_pools_as_it_says(layout, pool):
    expected = pool(table()[[2, 1, 3]] + table()[:3])
    found = open_encoder(write_encoder("e", **layout)).encode(["flood rain goal"])[0]
    assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"inputs": ["task_id"]}, "takes the input task_id"),
        (pooled_by(weightedmean_tokens=True), "pools by weightedmean"),
        ({"files": {"modules.json": [{"type": "models.Dense", "path": "2"}]}}, "a Dense module"),
        ({"graph": "other.onnx"}, "has no onnx/model.onnx or model.onnx"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(layout, message):
    with pytest.raises(KgtopicError, match=message):
        open_encoder(write_encoder("e", **layout))


def test_a_static_encoder_gives_model2vecs_vectors_and_trains():
    tokenizer = Tokenizer.from_file(f"{write_encoder('e')}/tokenizer.json")
    weights, mapping = np.arange(1.0, 6), np.array([0, 1, 1, 2, 3])
    oracle = StaticModel(
        table()[:4], tokenizer, normalize=True, weights=weights, token_mapping=mapping
    )
    oracle.save_pretrained("static")
    texts = ["flood rain goal", "match snow"]
    assert open_encoder("static").encode(texts) == pytest.approx(oracle.encode(texts), abs=1e-3)
    posts = [{"text": f"{word} {n}", "label": word} for word in ("rain", "goal") for n in range(9)]
    kgtopic.train(posts, graph=False, encoder="static").save("model")
    assert kgtopic.load_model("model").predict(["flood"])["score_rain"][0] > 0.55


def test_a_moved_encoder_is_accepted_and_a_changed_one_is_not():
    model = kgtopic.train(POSTS, graph=False, encoder=write_encoder("e"))
    model.save("model")
    expected = model.predict(POSTS)
    shutil.move("e", "moved")
    with pytest.raises(KgtopicError, match=r"no folder.*where the model's encoder is now"):
        kgtopic.load_model("model")
    found = kgtopic.load_model("model", encoder="moved").predict(POSTS)
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(KgtopicError, match=r"differs in model\.onnx_data"):
        kgtopic.load_model("model", encoder=write_encoder("other", seed=1))


def test_a_model_asks_the_hub_for_the_commit_that_it_was_trained_with():
    commits = [Path(write_encoder(digit * 40, seed=int(digit))) for digit in "12"]
    published = commits[:1]

    def hub(request):
        parts = request.path.partition("?")[0].split("/")
        if parts[1] == "api":
            files = [{"rfilename": file.name} for file in published[-1].iterdir()]
            about = {"id": "a/b", "sha": published[-1].name, "siblings": files}
            return request.send(200, json.dumps(about).encode())
        commit = published[-1] if parts[4] == "main" else Path(parts[4])
        content = (commit / parts[5]).read_bytes()
        headers = {"X-Repo-Commit": commit.name, "ETag": hashlib.sha1(content).hexdigest()}
        return request.send(200, content, headers)

    def run(machine, *words, **settings):
        settings |= {"HF_ENDPOINT": address, "HF_HUB_CACHE": machine, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            [sys.executable, "-m", "kgtopic", *words],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    POSTS.to_csv("posts.csv")
    train = ["train", "posts.csv", "--no-graph", "--encoder", "a/b", "-o", "model"]
    with serving(hub) as address:
        run("first", *train)
        expected = run("first", "predict", "model", "posts.csv")
        published.append(commits[1])
        assert run("second", "predict", "model", "posts.csv") == expected
    run("second", *train, HF_HUB_OFFLINE="1")
    assert run("second", "predict", "model", "posts.csv") == expected
