"""Arrays of samples and labels, from .npy, .npz and IDX files, gzipped or not."""

import gzip
import io
import math
import re
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbench_base.errors import UsageError

MAX_BYTES = 512 << 20
_INPUT_NAMES = ("x", "input", "inputs", "image", "images", "data", "samples", "features")
_LABEL_NAMES = ("y", "label", "labels", "target", "targets", "expected")
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_PARSE_ERRORS = (
    ValueError,
    EOFError,
    MemoryError,
    OverflowError,
    SyntaxError,
    TypeError,
    RuntimeError,
    tokenize.TokenError,
)
_ARCHIVE_ERRORS = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, struct.error)
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK"
_NPY_MAGIC = b"\x93NUMPY"
_REAL_KINDS = "biuf"  # NumPy's letters for bool, signed, unsigned and float
_TEXT_KINDS = "US"


def read_samples(path: Path, key: str | None = None) -> NDArray[Any]:
    """Finite numbers, one sample along the first axis. `key` names the array in an .npz file."""
    samples = _read(path, key, _INPUT_NAMES)
    if samples.dtype.kind not in _REAL_KINDS:
        raise UsageError(
            f"{path}: holds {samples.dtype.name} values, but inputs must be real numbers"
        )
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        first = np.unravel_index(np.isfinite(samples).argmin(), samples.shape)[0]
        raise UsageError(
            f"{path}: sample {first} (counting from 0) holds NaN or infinity; remove it"
        )
    return samples


def read_labels(path: Path, key: str | None = None) -> list[str]:
    """One label a sample, from class numbers, one-hot rows or text."""
    labels = _read(path, key, _LABEL_NAMES)
    rows = labels.reshape(len(labels), -1)
    if labels.dtype.kind in _TEXT_KINDS and rows.shape[1] == 1:
        return [
            (text.decode(errors="replace") if isinstance(text, bytes) else text).strip()
            for text in rows.flat
        ]
    if labels.dtype.kind in _REAL_KINDS:
        if rows.shape[1] == 1 and np.isfinite(rows).all() and (rows % 1 == 0).all():
            return [str(int(number)) for number in rows.flat]
        if np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
            return [str(number) for number in rows.argmax(axis=1)]
    raise UsageError(
        f"{path}: labels must be whole numbers, one-hot rows or text, "
        f"but this is {labels.dtype.name} {labels.shape}"
    )


def _read(path: Path, key: str | None, usual_names: Collection[str]) -> NDArray[Any]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: not a regular file")
    try:
        _check_size(path, path.stat().st_size)
        content = path.read_bytes()
        if content.startswith(_GZIP_MAGIC):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            _check_size(path, len(content))
        if content.startswith(_ZIP_MAGIC):
            content = _member(path, content, key, usual_names)
        elif key is not None:
            raise UsageError(f"{path}: not an .npz file, so it has no array named '{key}'")
        array = _parse(path, content)
    except (*_PARSE_ERRORS, *_ARCHIVE_ERRORS) as error:
        cause = str(error)
        if "allow_pickle" in cause:
            cause = "it holds Python objects, which are never loaded"
        raise UsageError(
            f"{path}: not a usable array ({cause}); save it again as plain numbers"
        ) from None
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror or error})") from None
    if not array.ndim or not array.nbytes:
        raise UsageError(f"{path}: holds no samples (its shape is {array.shape})")
    return array


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(
            f"{path}: larger, unpacked, than the limit of {MAX_BYTES >> 20} MiB; take a sample"
        )


def _member(path: Path, content: bytes, key: str | None, usual_names: Collection[str]) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if key is None:
        likely = [
            name for name in members if set(re.findall("[a-z]+", name.lower())) & set(usual_names)
        ]
        candidates = likely or list(members)
        if len(candidates) != 1:
            raise UsageError(
                f"{path}: name the array to use, by its key: {', '.join(members) or 'it has none'}"
            )
        key = candidates[0]
    if key not in members:
        raise UsageError(f"{path}: no array is named '{key}'; it has {', '.join(members)}")
    _check_size(path, members[key].file_size)
    with archive.open(members[key]) as member:
        return member.read(MAX_BYTES)


def _parse(path: Path, content: bytes) -> NDArray[Any]:
    if content.startswith(_NPY_MAGIC):
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES:
        raise UsageError(f"{path}: not an .npy, .npz or IDX file")
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    values = np.frombuffer(content, _IDX_TYPES[content[2]], offset=4 + 4 * len(shape))
    if len(values) != math.prod(shape):
        raise UsageError(
            f"{path}: declares the shape {shape} but holds {len(values):,} values; copy it again"
        )
    return values.reshape(shape)
