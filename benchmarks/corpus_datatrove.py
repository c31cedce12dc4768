"""The peer's side of `benchmarks.corpus`, run by the peer's Python: INPUT OUTPUT_FOLDER MODEL."""

import sys
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.filters import FastTextClassifierFilter
from datatrove.pipeline.readers import JsonlReader, ParquetReader, WarcReader
from datatrove.pipeline.writers import JsonlWriter, ParquetWriter


def _flat_row(_writer, document) -> dict:
    """The labels come likeliest first, and the Parquet writer stops when their order changes."""
    return {"text": document.text, "id": document.id, **dict(sorted(document.metadata.items()))}


def main() -> None:
    source, output, model = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    where = {"data_folder": str(source.parent), "glob_pattern": source.name}
    writer = JsonlWriter(output, compression={".gz": "gzip", ".zst": "zstd"}.get(source.suffix))
    if ".warc" in source.suffixes:
        steps = [WarcReader(**where), Trafilatura(deduplicate=False, timeout=30)]
    elif ".wet" in source.suffixes:
        steps = [WarcReader(**where)]
    elif source.suffix == ".parquet":
        steps, writer = [ParquetReader(**where)], ParquetWriter(output, adapter=_flat_row)
    else:
        steps = [JsonlReader(**where)]
    scorer = FastTextClassifierFilter(model, keep_labels=("High", 0), newline_replacement=" ")
    LocalPipelineExecutor([*steps, scorer, writer], tasks=1, logging_dir=f"{output}/logs").run()


if __name__ == "__main__":
    main()
