"""A model in words."""

from typing import Any

from kgtopic.errors import counted, listed
from kgtopic.metrics import macro_f1
from kgtopic.models.pipeline import Pipeline
from kgtopic.text.detection import language_name

MIN_HELD_OUT = 30


def held_out_f1(model: Pipeline) -> float | None:
    """Macro-F1 on training posts that were held out in blocks of time."""
    validation = model.validation
    if validation is None or len(validation.truth) < MIN_HELD_OUT:
        return None
    present = validation.truth.any(axis=0)
    return macro_f1(model.chosen(validation.scores)[:, present], validation.truth[:, present])


def described_model(model: Pipeline) -> dict[str, str]:
    """Each fact by name, and last the `methods` paragraph."""
    about, f1 = model.about, held_out_f1(model)
    snapshot, encoder = about["snapshot"], "none"
    if model.encoder:
        identity, (file, digest) = model.encoder.identity, model.encoder.identity.files[0]
        encoder = f"{identity.name} ({file or 'ONNX'} at {identity.revision or digest})"
    sizes = zip(model.topics, about["posts_by_topic"], strict=True)
    facts = {
        "model": model.name,
        "options": listed(f"{name}={value}" for name, value in about.get("options", {}).items()),
        "labels": "one for each post"
        if model.is_exclusive
        else f"any that score {model.threshold}",
        "topics": listed((f"{topic} ({size:,})" for topic, size in sizes), 50),
        "language": listed(map(language_name, model.languages)),
        "posts": f"{about['posts']:,}",
        "dates": " to ".join(about["dates"]) or "none",
        "updates": listed(counted(size, "post") for size in about.get("updates", [])),
        "snapshot": f"{snapshot['name']} of {snapshot['date']} ({snapshot['identity']})"
        if snapshot
        else "none",
        "encoder": encoder,
        "held-out macro-F1": "not known" if f1 is None else f"{f1:.3f}",
        "kgtopic": about["kgtopic"],
        "seed": "not recorded" if about["seed"] is None else str(about["seed"]),
    }
    sentences: list[Any] = [
        f"Posts were sorted into {counted(len(model.topics), 'topic')} by the model "
        f"`{model.name}` of kgtopic {about['kgtopic']}, "
        f"trained on {counted(about['posts'], 'post')}"
        + (f" dated {facts['dates']}." if about["dates"] else "."),
        model.hidden_hashtags
        and "Their labels came from hashtags, which were hidden from the model.",
        about.get("codebook") and "The model made its own labels from descriptions of the topics.",
        about.get("updates") and f"Of those, {sum(about['updates']):,} came in later updates.",
        snapshot and f"Names were linked to the snapshot {facts['snapshot']}.",
        about["snapshot_postdates_training"] and "That snapshot is later than the training posts.",
        model.encoder and f"The sentence encoder was {encoder}.",
        f1 is not None and f"On training posts held out in blocks of time, macro-F1 was {f1:.2f}.",
        about["seed"] is not None and f"The random seed was {about['seed']}.",
    ]
    return facts | {"methods": " ".join(filter(None, sentences))}
