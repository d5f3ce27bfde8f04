"""all-MiniLM-L6-v2 (Apache-2.0), from the Hugging Face hub or a folder, pinned by hash."""

import math
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.numpy import load_file

from hilbench_base.cache import cached
from hilbench_base.errors import BenchError
from hilbench_toolchain.intents.encoder import Encoder, Floats, Layer, Linear, Norm
from hilbench_toolchain.public_data import check_sha256

_REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_SHA256 = {
    "vocab.txt": "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
}
_LAYERS = 6
_HEAD_SIZE = 32


def load_minilm(folder: Path | None) -> tuple[Encoder, list[str]]:
    """The encoder, and the unit that each row of its embeddings stands for."""
    units = _fetch("vocab.txt", folder).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    tensors = load_file(_fetch("model.safetensors", folder))
    # Every request is one segment, so that segment's embedding joins the positions.
    segment = tensors["embeddings.token_type_embeddings.weight"][0]
    encoder = Encoder(
        embeddings=tensors["embeddings.word_embeddings.weight"],
        positions=tensors["embeddings.position_embeddings.weight"] + segment,
        embedding_norm=Norm(
            tensors["embeddings.LayerNorm.weight"], tensors["embeddings.LayerNorm.bias"]
        ),
        head_size=_HEAD_SIZE,
        layers=[_layer(tensors, f"encoder.layer.{number}") for number in range(_LAYERS)],
    )
    return encoder, units


def _layer(tensors: dict[str, Floats], prefix: str) -> Layer:
    def pair(name: str) -> tuple[Floats, Floats]:
        return tensors[f"{prefix}.{name}.weight"], tensors[f"{prefix}.{name}.bias"]

    factor = np.float32(math.log2(math.e) / math.sqrt(_HEAD_SIZE))
    query, key, value = (pair(f"attention.self.{name}") for name in ("query", "key", "value"))
    weights = np.concatenate([query[0] * factor, key[0], value[0]])
    bias = np.concatenate([query[1] * factor, key[1], value[1]])
    return Layer(
        query_key_value=Linear(weights, bias),
        attended=Linear(*pair("attention.output.dense")),
        attention_norm=Norm(*pair("attention.output.LayerNorm")),
        expand=Linear(*pair("intermediate.dense")),
        contract=Linear(*pair("output.dense")),
        output_norm=Norm(*pair("output.LayerNorm")),
    )


def _fetch(name: str, folder: Path | None) -> Path:
    """A download is copied to the bench's cache, so `hilbench cache export` takes it to a lab."""
    if folder:
        check_sha256(folder / name, _SHA256[name])
        return folder / name

    def copy(draft: Path) -> None:
        downloaded = _download(name)
        check_sha256(downloaded, _SHA256[name])
        shutil.copyfile(downloaded, draft / "content")

    path = cached("data", _SHA256[name], copy) / "content"
    check_sha256(path, _SHA256[name])
    return path


def _download(name: str) -> Path:
    local_copy = try_to_load_from_cache(_REPOSITORY, name, revision=_REVISION)
    if isinstance(local_copy, str):
        return Path(local_copy)
    try:
        return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))
    # The hub client lets through the errors of whichever HTTP library its version uses, which
    # share no base class.
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise BenchError(
            f"cannot download {name} of {_REPOSITORY} from the Hugging Face hub ({cause}); "
            f"try again, or pass --encoder with a folder that holds {' and '.join(_SHA256)}"
        ) from None
