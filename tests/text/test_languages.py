"""Posts in other languages than English. All texts here are synthetic."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import Stemmer
from helpers import need, why_no_encoder, why_not_installed
from hypothesis import given
from hypothesis import strategies as st
from oracle import R, labelled
from sklearn.feature_extraction.text import CountVectorizer
from wiki_oracle import export

import kgtopic
from kgtopic import KgtopicError, defaults
from kgtopic.features.encoders import open_encoder
from kgtopic.features.views.words import word_counts
from kgtopic.posts.tags import folded, hashtags_in, without_hashtags
from kgtopic.text.detection import Languages
from kgtopic.text.languages import language_named
from kgtopic.text.tokens import tokenise

pytestmark = pytest.mark.usefixtures("own_home")

PARTS = {
    "es": {
        "tiempo": ["Las tormentas inundaron el valle", "La lluvia no para en la costa"],
        "deporte": ["Los jugadores ganaron el partido", "El equipo marcó dos goles"],
        "when": ["esta mañana", "durante la noche", "según los vecinos", "por tercera vez"],
    },
    "ja": {
        "tiempo": ["台風で大雨が降っています", "大雪で川があふれました"],
        "deporte": ["選手が試合に勝ちました", "野球の決勝が始まります"],
        "when": ["今朝からです", "昨日の夜のことです", "みんな驚いています", "これで三回目です"],
    },
}


def posts_in(code):
    own, space = PARTS[code], " " * (code == "es")
    return pl.DataFrame(
        {"text": f"{when}{space}{text}", "label": label, "date": f"2020-01-{day:02}"}
        for label in ("tiempo", "deporte")
        for day, (text, when) in enumerate(itertools.product(own[label], own["when"]), 1)
    )


@pytest.mark.parametrize(
    ("code", "unseen"),
    [
        ("es", ["Una tormenta inunda la ciudad", "Ganó un jugador"]),
        ("ja", ["あすも大雨かな", "あの選手すごい"]),
    ],
)
def test_a_model_reads_its_posts_language(cli, code, unseen):
    posts_in(code).write_csv("posts.csv")
    status, _, messages = cli("train", "posts.csv", "--no-encoder", "-o", "m")
    assert status == 0
    assert f"dump fetch 2019.06.01-{code}" in messages
    model = kgtopic.load_model("m")
    assert (model.language.code, model.snapshot) == (code, None)
    assert model.predict(unseen)["label"].tolist() == ["tiempo", "deporte"]
    other = ["The players have won the match at last", "Οι παίκτες κέρδισαν τον αγώνα"]
    assert model.predict(unseen + other).attrs["drift"]["other_languages"] == {"en": 1, "el": 1}


def test_the_snapshot_is_of_the_posts_language():
    Path("en.nt").write_text(labelled("Valle"))
    Path("es.xml").write_text(export({"Valle": "Un valle."}, "es"))
    kgtopic.load_dump("spanish", "es.xml")
    kgtopic.load_dump("english", "en.nt", date="2020-01-02")
    model = kgtopic.train(posts_in("es"), encoder=None)
    assert model.snapshot.name == "spanish"
    model.save("m")
    with pytest.raises(KgtopicError, match="in Spanish, and english is in English"):
        kgtopic.load_model("m", dump="english")


def test_a_post_in_another_language_has_only_its_names_linked():
    Path("en.nt").write_text(labelled("Deque", "De_que", "Red", "Port_Averil"))
    snapshot = kgtopic.load_dump("english", "en.nt", date="2020-01-01")
    text = "Estamos seguros de que la red eléctrica volverá mañana en Port Averil"
    assert kgtopic.link([text], snapshot, threshold=0)["entity"].tolist() == [R + "Port_Averil"]
    assert R + "Red" in set(kgtopic.link(["The sky was red."], snapshot, threshold=0)["entity"])


def test_names_are_found_where_words_are_not_spaced():
    Path("ja.xml").write_text(export({"東京タワー": "塔である。", "大阪": "[[東京タワー]]"}, "ja"))
    links = kgtopic.link(["きのう東京タワーと大阪に行った"], kgtopic.load_dump("ja", "ja.xml"))
    assert links["mention"].tolist() == ["東京タワー", "大阪"]


def test_names_are_found_however_their_letters_are_written():
    Path("de.xml").write_text(export({"Gießen": "Eine Stadt. [[Category:Städte]]"}, "de"))
    snapshot = kgtopic.load_dump("de", "de.xml")
    assert len(kgtopic.link(["Heute in #GIESSEN"], snapshot, threshold=0.05)) == 1
    assert kgtopic.search_roots(snapshot, "städte")["root"].tolist() == ["Städte"]


def test_an_old_or_ignorant_snapshot_is_said_to_be_so(cli):
    Path("en.nt").write_text(labelled("Averil"))
    kgtopic.load_dump("old", "en.nt", date="2016-01-01")
    texts = [f"We saw Keravel and Ondine near Zürnau on day {n}" for n in range(30)]
    pl.DataFrame({"text": texts, "date": "2026-03-01"}).write_csv("posts.csv")
    messages = cli("link", "posts.csv")[2]
    assert "10 years older" in messages
    assert "dump fetch 2025-12-01" in messages
    assert "links only 0%" in messages


def test_stop_words_are_spacys_and_stems_snowballs():
    from spacy.lang.es.stop_words import STOP_WORDS

    spanish = language_named("es")
    assert set(spanish.stop_words) == STOP_WORDS | {"rt"}
    counts = word_counts(tokenise(["los jugadores ganaron porque corren"]), spanish)
    stems = Stemmer.Stemmer("spanish").stemWords(["jugadores", "ganaron", "corren"])
    assert sorted(counts.names_of(counts.keys)) == sorted(stems)


def test_every_language_that_can_be_detected_can_be_read():
    import pycld2

    for code in {code for _, code in pycld2.LANGUAGES if code.isalpha()} - {"en"}:
        assert word_counts(tokenise(["xyzzyq"]), language_named(code)).matrix.sum() == 1
    assert Languages.of(pl.Series(["qwx", "12", None])).main.code == "en"


@given(st.lists(st.text("台風大雨試合タワー", min_size=2, max_size=8), min_size=1, max_size=4))
def test_unspaced_words_are_pairs_of_characters(texts):
    counts = word_counts(tokenise(texts), language_named("ja"))
    pairs = CountVectorizer(
        analyzer="char", ngram_range=(2, 2), vocabulary=counts.names_of(counts.keys)
    )
    assert (pairs.transform(texts) != counts.matrix).nnz == 0
    assert counts.matrix.sum() == sum(len(text) - 1 for text in texts)


def test_hashtags_match_by_full_case_folding():
    texts = pl.Series(["#İstanbul #istanbul #ISTANBUL", "#Straße #STRASSE", "#ΟΔΟΣ #οδος #οδοσ"])
    assert pl.select(hashtags_in(pl.lit(texts))).to_series().list.len().to_list() == [1, 1, 1]
    assert without_hashtags(texts, ["straße"])[1].strip() == ""
    letters = pl.Series([chr(code) for code in range(0x100, 0x530) if chr(code).isalpha()])
    upper = pl.Series([letter.casefold() for letter in letters])
    assert pl.select(folded(pl.lit(letters)) == folded(pl.lit(upper))).to_series().all()


def test_a_bert_without_onnx_runs_as_transformers_runs_it():
    need(why_not_installed("transformers"))
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 4}
    config = transformers.BertConfig(
        vocab_size=3, num_hidden_layers=2, initializer_range=1.0, **sizes
    )
    (bert := transformers.BertModel(config).eval()).save_pretrained("bert")
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "rain": 1, "goal": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save("bert/tokenizer.json")
    mean = bert(torch.tensor([[1, 2, 2]])).last_hidden_state.mean(dim=1)
    expected = torch.nn.functional.normalize(mean).detach().numpy()
    np.testing.assert_allclose(open_encoder("bert").encode(["rain goal goal"]), expected, atol=1e-4)


def test_the_default_encoder_is_multilingual_for_other_languages():
    need(why_no_encoder())
    kgtopic.train(posts_in("es")).save("m")
    model = kgtopic.load_model("m")
    assert model.encoder.name == defaults.MULTILINGUAL_ENCODER
    assert model.predict(["Heavy snow and wind", "A football cup"])["label"].tolist() == [
        "tiempo",
        "deporte",
    ]
