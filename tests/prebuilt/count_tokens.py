"""Counts the tokens in the transcripts that ten_calls.rs saves, with the local model's tokenizer."""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer


def main(transcripts: Path) -> None:
    tokenizer = Tokenizer.from_pretrained("ibm-granite/granite-4.0-350m").compile()
    print("| Way | Cycles | Input tokens | Output tokens |")
    for way, cycles in json.loads(transcripts.read_text(encoding="utf-8")).items():
        sent, received = (
            sum(len(tokenizer.tokenize("\n".join(cycle[side]), add_special_tokens=False)) for cycle in cycles)
            for side in ("input", "output")
        )
        print(f"| {way} | {len(cycles)} | {sent:,} | {received:,} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
