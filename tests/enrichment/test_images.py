import json
from pathlib import Path

import numpy as np
import pytest
from helpers import need, why_not_installed


def test_images_and_gif_frames_become_a_users_categories(cli):
    need(why_not_installed("torch"))
    import transformers
    from PIL import Image

    transformers.set_seed(0)
    config = transformers.ViTConfig(
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=32,
        image_size=16,
        patch_size=8,
        num_labels=40,
    )
    transformers.ViTForImageClassification(config).save_pretrained("vit")
    Path("vit/preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}'
    )
    colours = {"fire": (230, 20, 0), "sea": (0, 40, 220), "none": (20, 200, 20)}
    for name, colour in colours.items():
        Path("images", name).mkdir(parents=True)
        for shade in range(8):
            Image.new("RGB", (20, 20), tuple(c + 3 * shade for c in colour)).save(
                f"images/{name}/{shade}.png"
            )
    frames = [Image.new("RGB", (20, 20), colours[name]) for name in ("none", "sea", "none")]
    frames[0].save("images/clip.gif", save_all=True, append_images=frames[1:])
    assert cli("media", "fit", "images", "--image-model", "vit", "-o", "categories")[0] == 0

    media = [["fire/0.png", "kept"], ["clip.gif"], ["none/0.png"], ["../outside.png", "gone.png"]]
    Path("p.jsonl").write_text(
        "\n".join(json.dumps({"text": "x", "media": items}) for items in media)
    )
    _, output, messages = cli(
        "media", "annotate", "p.jsonl", "--folder", "images", "--categories", "categories"
    )
    assert [json.loads(row)["media"] for row in output.splitlines()] == [
        ["fire", "kept"],
        ["sea"],
        [],
        media[3],
    ]
    assert "is not inside images" in messages


def test_a_threshold_is_set_for_the_precision():
    need(why_not_installed("torch"))
    from kgtopic.enrichment.images import threshold_for

    scores, truth = np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.array([True, True, False, True, False])
    assert [threshold_for(p, scores, truth) for p in (0.9, 0.7)] == pytest.approx([0.75, 0.55])
    assert threshold_for(0.9, scores, ~truth) > 1
