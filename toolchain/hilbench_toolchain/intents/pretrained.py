"""The pretrained encoders, from the Hugging Face hub or a folder, pinned by hash."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.numpy import load_file

from hilbench_base.cache import cached
from hilbench_base.errors import BenchError, UsageError
from hilbench_toolchain.intents.encoder import Encoder, Floats, Layer, Linear, Norm
from hilbench_toolchain.intents.languages import Language
from hilbench_toolchain.intents.unigram import SCORE_BITS, Unigram
from hilbench_toolchain.intents.vocabulary import END, START, UNKNOWN, Vocabulary
from hilbench_toolchain.intents.wordpiece import WordPiece
from hilbench_toolchain.public_data import check_sha256

_PUBLISHER = "sentence-transformers"
_HEAD_SIZE = 32
_SPECIAL_UNITS = {"<unk>": UNKNOWN, "<s>": START, "</s>": END, "<pad>": "[PAD]", "<mask>": "[MASK]"}
_UNKNOWN_PENALTY = 10  # below the lowest score, as in SentencePiece


def load_pretrained(language: Language, folder: Path | None) -> tuple[Encoder, Vocabulary]:
    """The encoder, and the unit that each row of its embeddings stands for."""
    vocabulary = load_vocabulary(language, folder)
    tensors = load_file(_fetch(language, "model.safetensors", folder))
    layers = sum(name.endswith("attention.self.query.weight") for name in tensors)
    # Every request is one segment, so that segment's embedding joins the positions.
    segment = tensors["embeddings.token_type_embeddings.weight"][0]
    encoder = Encoder(
        embeddings=tensors["embeddings.word_embeddings.weight"],
        positions=tensors["embeddings.position_embeddings.weight"] + segment,
        embedding_norm=Norm(
            tensors["embeddings.LayerNorm.weight"], tensors["embeddings.LayerNorm.bias"]
        ),
        head_size=_HEAD_SIZE,
        layers=[_layer(tensors, f"encoder.layer.{number}") for number in range(layers)],
    )
    return encoder, vocabulary


def load_vocabulary(language: Language, folder: Path | None) -> Vocabulary:
    if "vocab.txt" in language.sha256:
        lines = _fetch(language, "vocab.txt", folder).read_text(encoding="utf-8")
        return WordPiece(lines.removesuffix("\n").split("\n"))
    pairs = json.loads(_fetch(language, "tokenizer.json", folder).read_bytes())["model"]["vocab"]
    units = [_SPECIAL_UNITS.get(unit, unit) for unit, _ in pairs]
    scores = [score for _, score in pairs]
    scores[units.index(UNKNOWN)] = min(scores) - _UNKNOWN_PENALTY
    return Unigram(units, [round(score * 2**SCORE_BITS) for score in scores])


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


def _fetch(language: Language, name: str, folder: Path | None) -> Path:
    """A download is copied to the bench's cache, so `hilbench cache export` takes it to a lab."""
    sha256 = language.sha256[name]
    if folder:
        try:
            check_sha256(folder / name, sha256)
        except UsageError as error:
            raise UsageError(
                f"{error}. For {language.name}, --encoder must be a copy of {language.encoder}; "
                "--language chooses the other one"
            ) from None
        return folder / name

    def copy(draft: Path) -> None:
        downloaded = _download(language, name)
        check_sha256(downloaded, sha256)
        shutil.copyfile(downloaded, draft / "content")

    path = cached("data", sha256, copy) / "content"
    check_sha256(path, sha256)
    return path


def _download(language: Language, name: str) -> Path:
    repository = f"{_PUBLISHER}/{language.encoder}"
    local_copy = try_to_load_from_cache(repository, name, revision=language.revision)
    if isinstance(local_copy, str):
        return Path(local_copy)
    try:
        return Path(hf_hub_download(repository, name, revision=language.revision))
    # The hub client lets through the errors of whichever HTTP library its version uses, which
    # share no base class.
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise BenchError(
            f"cannot download {name} of {repository} from the Hugging Face hub ({cause}); "
            f"try again, or pass --encoder with a folder that holds {' and '.join(language.sha256)}"
        ) from None
