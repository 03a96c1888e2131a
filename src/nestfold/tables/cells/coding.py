"""What a file says about the values of a column, beyond the values themselves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nestfold.tables.cells.missing import without_zero_fraction
from nestfold.tables.cells.numerals import parse_number
from nestfold.tables.cells.text import as_text


@dataclass(frozen=True)
class Coding:
    categories: bool = False  # declared so, whatever the values look like
    labels: Mapping[str, str] = field(default_factory=dict)  # by code
    missing: Sequence[Sequence[Any]] = ()  # ranges of codes, with both ends

    def label(self, text: str) -> str | None:
        return self.labels.get(text) or self.labels.get(without_zero_fraction(text))

    def means_missing(self, text: str) -> bool:
        number = parse_number(text, ".") or parse_number(text, ",")
        return any(
            text == low if isinstance(low, str) else number and low <= number[0] <= high
            for low, high in self.missing
        )


def distinct_labels(labels: Mapping[Any, str]) -> dict[str, str]:
    """Value labels as text. Codes that share a label stay apart."""
    texts = {as_text(code): as_text(label) for code, label in labels.items() if as_text(label)}
    uses = Counter(texts.values())
    return {code: f"{text} ({code})" if uses[text] > 1 else text for code, text in texts.items()}
