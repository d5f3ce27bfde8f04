"""Writes a small int8 model that reads printed digits, and images to test it on, to a folder.

It stands in for your own model. The convolution's filters are random, and the last layer is fitted
by least squares, so training takes a second and needs only NumPy.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from tflite_file import Graph  # type: ignore[import-not-found]

LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SIDE, KERNEL, POOL, FILTERS = 28, 5, 4, 16
CONVOLVED = SIDE - KERNEL + 1
POOLED = CONVOLVED // POOL
FONTS = [
    ImageFont.truetype(Path(get_data_path(), "fonts/ttf", f"DejaVu{name}.ttf"), size)
    for name in ("Sans", "Sans-Bold", "Serif", "SansMono")
    for size in (40, 44, 48)
]


def draw(digit: int, random: np.random.Generator) -> Image.Image:
    """A colour picture that is larger than the model's input, as a camera's would be."""
    paper, ink = tuple(random.integers(190, 256, 3)), tuple(random.integers(0, 70, 3))
    image = Image.new("RGB", (2 * SIDE, 2 * SIDE), paper)
    centre = tuple(SIDE + random.integers(-3, 4, 2))
    font = FONTS[random.integers(len(FONTS))]
    ImageDraw.Draw(image).text(centre, str(digit), ink, font, anchor="mm")
    return image.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR, fillcolor=paper)


def features(image: Image.Image, filters: NDArray[np.float64]) -> NDArray[np.float64]:
    pixels = np.asarray(image.convert("L").resize((SIDE, SIDE))) / 255
    windows = sliding_window_view(pixels, (KERNEL, KERNEL))
    convolved = np.tensordot(windows, filters, axes=([2, 3], [1, 2])).clip(min=0)
    return np.ravel(convolved.reshape(POOLED, POOL, POOLED, POOL, FILTERS).max(axis=(1, 3)))


def train(random: np.random.Generator) -> bytes:
    """The bytes of a .tflite file."""
    filters = random.normal(size=(FILTERS, KERNEL, KERNEL))
    filters -= filters.mean(axis=(1, 2), keepdims=True)  # so that they see edges, and not the paper
    digits = list(range(len(LABELS))) * 100
    seen = np.array([features(draw(digit, random), filters) for digit in digits])
    wanted = 8 * np.eye(len(LABELS))[digits]
    weights = np.linalg.solve(seen.T @ seen + 100 * np.eye(seen.shape[1]), seen.T @ wanted).T

    graph = Graph([1, SIDE, SIDE, 1], scale=1 / 255, zero_point=-128)
    graph.convolve(filters[..., None], [1, CONVOLVED, CONVOLVED, FILTERS], largest=seen.max())
    graph.max_pool(POOL, [1, POOLED, POOLED, FILTERS])
    graph.fully_connect(weights, largest=np.abs(seen @ weights.T).max())
    graph.softmax()
    return bytes(graph.to_bytes())


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(train(random))
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    for digit, label in enumerate(LABELS):
        (folder / "images" / label).mkdir(parents=True, exist_ok=True)
        for name in ("a.png", "b.png", "c.png", "d.jpg", "e.jpg"):
            draw(digit, random).save(folder / "images" / label / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
