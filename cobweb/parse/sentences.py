"""Texts as unit vectors, by a sentence model from the Hugging Face hub or a folder.

The model is read in the layout of sentence-transformers (Reimers and Gurevych, 2019), and run by
ONNX Runtime. Only settings and weights are fetched, never code or pickles, and only once a text
needs them.
"""

import functools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine.parallel import core_count
from cobweb.errors import CobwebError
from cobweb.parse.default_model import DEFAULT_MODEL
from cobweb.support.progress import progress_bar
from cobweb.support.validation import importing

States = NDArray[np.float32]  # [text, token, dimension]


_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_FETCHED = [
    *("*config*.json", "modules.json", "tokenizer.json"),
    *(f"{file}*" for file in _ONNX_FILES),  # large weights are in a second file
]
_MOST_TOKENS = 512  # of a text, for a model that does not say
_BATCH_TOKENS = 512
_MANY_TEXTS = 100  # take long enough to need a progress bar

# By the names that sentence-transformers has used for them. Lengths do not matter here.
_POOLINGS: dict[str, Callable[[States], Any]] = {
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len": lambda states: states.mean(axis=1),
    "max": lambda states: states.max(axis=1),
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
}


def embed(texts: Sequence[str], name: str = DEFAULT_MODEL) -> NDArray[np.float32]:
    """[text, dimension]: unit vectors, each of which depends on its own text alone.

    There must be a text. Equal ones are embedded once.
    """
    model = sentence_model(name)
    distinct = list(dict.fromkeys(texts))
    vectors: dict[str, NDArray[np.float32]] = {}
    with progress_bar("embedding", is_wanted=len(distinct) >= _MANY_TEXTS) as show:
        for places, tokens in _batches(model.tokens_of(distinct)):
            batch = [distinct[place] for place in places]
            vectors.update(zip(batch, model.vectors_of(tokens), strict=True))
            show(len(vectors) / len(distinct))
    return np.array([vectors[text] for text in texts])


def _batches(tokens: Sequence[NDArray[Any]]) -> Iterator[tuple[list[int], NDArray[np.int64]]]:
    """Texts of one length need no padding, which would cost time and change the rounding."""
    by_length = defaultdict(list)
    for place, text in enumerate(tokens):
        by_length[len(text)].append(place)
    for length, places in by_length.items():
        size = max(_BATCH_TOKENS // length, 1)
        for start in range(0, len(places), size):
            batch = places[start : start + size]
            yield batch, np.array([tokens[place] for place in batch], np.int64)


class SentenceModel:
    """A tokenizer, an encoder and a way to pool its states, as a model's folder sets them."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        self._encode = _encoder_in(folder)
        self._pool = _pooling_in(folder)
        settings = _read_settings(folder / "sentence_bert_config.json")
        self._lowers_case = settings.get("do_lower_case", False)
        prompts = _read_settings(folder / "config_sentence_transformers.json")
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")

        limits = [
            _read_settings(folder / "tokenizer_config.json").get("model_max_length"),
            _read_settings(folder / "config.json").get("max_position_embeddings"),
        ]
        limit = settings.get("max_seq_length") or min(filter(None, limits), default=_MOST_TOKENS)
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=limit)
        self._tokenizer = tokenizer.compile()

    def tokens_of(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        tokens = []
        for text in texts:
            prompted = (self._prompt + text).encode(errors="replace").decode()  # lone surrogates
            encoding = self._tokenizer.encode(prompted.lower() if self._lowers_case else prompted)
            tokens.append(np.array(encoding.ids, np.int32))
        return tokens

    def vectors_of(self, tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        pooled = self._pool(self._encode(tokens)).astype(np.float32)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))


@functools.lru_cache(maxsize=2)
def sentence_model(name: str) -> SentenceModel:
    """The model in this folder, or else the one of this name on the hub."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its makers
    with importing("embed"):
        import huggingface_hub  # noqa: F401
        import onnxruntime  # noqa: F401
        import tokenizers  # noqa: F401
    folder = Path(name) if Path(name).is_dir() else _download(name)
    try:
        return SentenceModel(folder)
    except Exception as error:  # each library has errors of its own for a damaged file
        raise CobwebError(f"the sentence model {name!r} cannot be used: {error}") from error


def _download(name: str) -> Path:
    """The folder in the hub's cache. The hub is asked only for what is not there."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    with suppress(OSError, HFValidationError):
        return Path(snapshot_download(name, allow_patterns=_FETCHED, local_files_only=True))
    try:
        return Path(snapshot_download(name, allow_patterns=_FETCHED))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise CobwebError(
            f"the sentence model {name!r} is neither a folder nor a model that you may read on the "
            f"Hugging Face hub, such as {DEFAULT_MODEL}"
        ) from error
    except Exception as error:  # the hub's client lets those of its HTTP library through
        raise CobwebError(
            f"the sentence model {name!r} is no folder, and could not be fetched from the Hugging "
            "Face hub; check its name and the network, or name a folder that holds it"
        ) from error


def _read_settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _pooling_in(folder: Path) -> Callable[[States], Any]:
    """A model that lists no modules is pooled by the mean."""
    modes = ["mean"]
    for module in _read_settings(folder / "modules.json"):
        step = module["type"].rpartition(".")[2]
        if step == "Pooling":
            settings = json.loads((folder / module["path"] / "config.json").read_bytes())
            flags = [key for key, is_on in settings.items() if "mode_" in key and is_on]
            modes = np.ravel(settings.get("pooling_mode", flags)).tolist()
        elif step not in ("Transformer", "Normalize"):
            raise ValueError(f"its {step} module is not supported")
    mode = " and ".join(modes).removeprefix("pooling_mode_")
    mode = mode.removesuffix("_tokens").removesuffix("_token")
    if mode not in _POOLINGS:
        raise ValueError(f"its pooling by {mode} is not supported")
    return _POOLINGS[mode]


def _encoder_in(folder: Path) -> Callable[[NDArray[np.int64]], States]:
    from onnxruntime import InferenceSession, SessionOptions

    paths = [folder / file for file in _ONNX_FILES if (folder / file).is_file()]
    if not paths:
        raise ValueError(
            f"it has no {' or '.join(_ONNX_FILES)}; export it to ONNX, or name a model that has "
            f"one, such as {DEFAULT_MODEL}"
        )
    options = SessionOptions()
    options.intra_op_num_threads = core_count()
    session = InferenceSession(paths[0], options, providers=["CPUExecutionProvider"])
    wanted = [argument.name for argument in session.get_inputs()]

    def encode(tokens: NDArray[np.int64]) -> States:
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.indices(tokens.shape)[1],
        }
        states: States = session.run(None, {name: inputs[name] for name in wanted})[0]
        return states

    return encode
