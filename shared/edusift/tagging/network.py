"""The small neural network that both finds noun phrases and ranks them."""

from dataclasses import dataclass

import numpy as np

from edusift.tagging.words import Bytes, Floats

# BLAS hands larger products to threads, which then spin and take cores from other workers.
_BLOCK_ROWS = 32


@dataclass(frozen=True, slots=True)
class Network:
    """One hidden layer of rectified units."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, inputs: Floats | Bytes) -> Floats:
        """A row of logits for each row of inputs."""
        rows, width = inputs.shape
        blocks = np.empty((-(-rows // _BLOCK_ROWS), _BLOCK_ROWS, width), np.float32)
        blocks.reshape(-1, width)[:rows] = inputs
        blocks.reshape(-1, width)[rows:] = 0
        units = blocks @ self.hidden
        units += self.hidden_bias
        np.maximum(units, 0, out=units)
        logits: Floats = (units @ self.output).reshape(-1, len(self.output_bias))[:rows]
        return logits + self.output_bias
