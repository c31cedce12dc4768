"""Sentence embeddings for the default model's teacher, kept on disk between runs."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation
from xxhash import xxh3_128_digest

ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128


class Encoder:
    """all-MiniLM-L6-v2 in 8 bits, which embeds each passage once for a `work` folder."""

    def __init__(self, work: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        weights = hf_hub_download(ENCODER, "onnx/model_quantized.onnx")
        self._network = onnxruntime.InferenceSession(weights, options)
        self._tokeniser = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json")).compile()
        self._cache = sqlite3.connect(work / "embeddings.sqlite", isolation_level=None)
        self._cache.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
        )

    def embed(self, passages: Sequence[str]) -> NDArray[np.float32]:
        """Return one row of length 1 for each passage."""
        return np.stack([self._look_up(passage) for passage in passages])

    def close(self) -> None:
        self._cache.close()

    def _look_up(self, passage: str) -> NDArray[np.float32]:
        key = xxh3_128_digest(passage.encode())
        for (saved,) in self._cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
            return np.frombuffer(saved, np.float32)
        vector = self._encode(passage)
        self._cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
        return vector

    def _encode(self, passage: str) -> NDArray[np.float32]:
        # One at a time: 8-bit scales are chosen per batch, so neighbours would change the result.
        tokens = self._tokeniser.encode(passage, padding=None, truncation=Truncation(MAX_TOKENS))
        ids = np.array([tokens.ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        vector: NDArray[np.float32] = self._network.run(None, feed)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)
