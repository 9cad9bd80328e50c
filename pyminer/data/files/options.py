"""The options that every data class takes for files."""

from dataclasses import dataclass
from typing import TypedDict

from pyminer._checks import check_bool, check_choice, check_int

FORMATS = (
    *("csv", "tsv", "text", "lines", "jsonl", "parquet", "xlsx"),
    *("npy", "libsvm", "mtx", "spmf", "adjlist"),
)


class FileKeywords(TypedDict, total=False):
    format: str | None
    sep: str | None
    header: bool | None
    skip: int
    encoding: str | None
    label_type: type | None
    decimal: str | None
    dayfirst: bool | None
    quotes: bool | None
    sheet: str | int | None


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """None means that the file's name or content decides. See docs/data.md."""

    format: str | None = None
    sep: str | None = None
    header: bool | None = None
    skip: int = 0
    encoding: str | None = None
    label_type: type | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    quotes: bool | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.sep is not None and not (
            isinstance(self.sep, str) and self.sep and set(self.sep).isdisjoint('"\r\n')
        ):
            raise ValueError(f"sep must be the text between two cells, got {self.sep!r}")
        for name in ("header", "dayfirst", "quotes"):
            if getattr(self, name) is not None:
                check_bool(name, getattr(self, name))
        check_choice("decimal", self.decimal, (None, ".", ","))
        if not isinstance(self.sheet, str | None):
            check_int("sheet", self.sheet, 0)
        check_int("skip", self.skip, 0)
        if self.label_type not in (None, int, str):
            raise ValueError(f"label_type must be int or str, got {self.label_type!r}")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"encoding {self.encoding!r} is not known") from None
