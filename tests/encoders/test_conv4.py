import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from fewshot_studio.encoders import conv4, load_encoder
from fewshot_studio.methods import encoder_for
from tests.support import write_image


def drawing(ink="black", paper="white", corner=20):
    image = Image.new("RGB", (100, 100), paper)
    ImageDraw.Draw(image).line([(corner, 20), (80, 30), (30, 80)], ink, 5)
    return image


@pytest.mark.parametrize(("method", "width"), [("auto", 64), ("relation", 576), ("maml", 784)])
def test_each_method_gets_what_it_reads_whatever_the_ink_or_the_batch(method, width):
    encoder = load_encoder(encoder_for(method, "conv4-omniglot"))
    images = [drawing(), ImageOps.invert(drawing()), drawing("gray", "beige"), drawing(corner=70)]
    batch = np.stack([encoder.prepare(image) for image in images])
    vectors = encoder.encode(batch)
    assert vectors.shape == (4, width) and vectors.dtype == np.float32
    np.testing.assert_allclose(vectors[1:3], vectors[[0, 0]], atol=0.02)
    np.testing.assert_allclose(encoder.encode(batch[3:])[0], vectors[3], atol=1e-5)
    assert np.linalg.norm(vectors[3] - vectors[0]) > 0.2


def test_a_blank_page_has_no_ink():
    assert not conv4.to_pixels(Image.new("RGB", (9, 9), "white"), "drawings").any()


def test_drawings_are_told_from_photos(tmp_path):
    assert conv4.kind_of([drawing(), drawing("white", "black")]) == "drawings"
    assert conv4.kind_of([Image.open(write_image(tmp_path / "a.png"))]) == "photos"


def test_names():
    assert encoder_for("leo", "conv4-omniglot:maml") == "conv4-omniglot:leo"
    assert encoder_for("knn", "conv4-omniglot:maml") == "conv4-omniglot"
    assert encoder_for("leo", "dinov2-small") == "dinov2-small"
    assert not any(
        map(conv4.claims, ["", "conv4", "conv4-omniglot:snail", "facebook/dinov2-small"])
    )
