"""Classifies images with a .tflite model. This is the subject, and runs on the target.

Each line of input is the path of an image file, and each reply is a line of JSON. The size, the
colours and the type of the input are read from the model.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from tflite_runtime.interpreter import Interpreter  # type: ignore[import-not-found]

MODES = {1: "L", 3: "RGB"}  # by the number of channels
Range = tuple[float, float]  # the values that stand for black and for white


class ImageInput:
    """A model's input tensor, and how an image becomes one."""

    def __init__(self, details: dict[str, Any], pixel_range: Range | None) -> None:
        self.index = details["index"]
        self._shape = [int(size) for size in details["shape"]]
        self._channels_first = False
        match self._shape:
            case [1, height, width]:
                channels = 1
            case [1, height, width, 1 | 3 as channels]:
                pass
            case [1, 1 | 3 as channels, height, width]:
                self._channels_first = True
            case _:
                raise ValueError(f"its input has the shape {self._shape}, which is no image's")
        self._size, self._mode = (width, height), MODES[channels]
        scale, zero_point = details["quantization"]
        self._values = pixel_values(details["dtype"], scale, zero_point, pixel_range)

    def read(self, path: str) -> NDArray[Any]:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            pixels = np.atleast_3d(np.asarray(upright.convert(self._mode).resize(self._size)))
        if self._channels_first:
            pixels = pixels.transpose(2, 0, 1)
        return self._values.take(pixels).reshape(self._shape)


def pixel_values(
    dtype: type[Any], scale: float, zero_point: int, pixel_range: Range | None
) -> NDArray[Any]:
    """What the model is given for each pixel value, from 0 to 255."""
    if np.issubdtype(dtype, np.floating):
        black, white = pixel_range or (0, 1)
        return np.linspace(black, white, 256).astype(dtype)
    scale = scale or 1  # an integer input that is not quantised
    limits = np.iinfo(dtype)
    if pixel_range:
        values = np.linspace(*pixel_range, 256) / scale + zero_point
    else:
        # A converter fits the scale to the inputs that it saw, which run from black to white.
        values = np.linspace(limits.min, limits.max, 256)
    return values.round().clip(limits.min, limits.max).astype(dtype)


class Classifier:
    """A model with one image as its input, and a score for each class as its output."""

    def __init__(self, model: Path, labels: list[str], pixel_range: Range | None) -> None:
        # With model_path the file is mapped, and cutting it short would be a SIGBUS.
        self._interpreter = Interpreter(model_content=model.read_bytes())
        self._interpreter.allocate_tensors()
        self._input = ImageInput(self._interpreter.get_input_details()[0], pixel_range)
        self._output = self._interpreter.get_output_details()[0]
        classes = int(np.prod(self._output["shape"]))
        if classes < 2:
            raise ValueError("its output is one number, and not a score for each class")
        self._labels = labels or [str(number) for number in range(classes)]
        if len(self._labels) != classes:
            raise ValueError(f"it has {classes} classes, but there are {len(labels)} labels")

    def classify(self, path: str) -> dict[str, str | float]:
        self._interpreter.set_tensor(self._input.index, self._input.read(path))
        start = time.perf_counter()
        self._interpreter.invoke()
        seconds = time.perf_counter() - start
        scores = self._interpreter.get_tensor(self._output["index"]).ravel()
        best = int(scores.argmax())
        scale, zero_point = self._output["quantization"]
        return {
            "label": self._labels[best],
            "score": round((float(scores[best]) - zero_point) * (scale or 1), 3),
            "invoke_ms": round(seconds * 1000, 3),
        }


def read_labels(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [line.strip() for line in lines if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("labels", type=Path, nargs="?", help="a name for each class, one a line")
    parser.add_argument("--range", type=float, nargs=2, metavar=("BLACK", "WHITE"))
    options = parser.parse_args()
    try:
        labels = read_labels(options.labels) if options.labels else []
        classifier = Classifier(options.model, labels, options.range)
    except (OSError, ValueError, RuntimeError) as error:
        sys.exit(f"cannot use {options.model}: {error}")
    print("READY", flush=True)
    for line in sys.stdin:
        try:
            reply = classifier.classify(line.rstrip("\n"))
        except (OSError, ValueError) as error:
            reply = {"error": str(error)}
        print(json.dumps(reply, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
