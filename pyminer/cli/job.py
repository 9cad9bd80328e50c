"""What a command reads, and where its result goes."""

from pathlib import Path
from typing import Any

import pyminer
from pyminer.cli.output import print_table


class Job:
    def __init__(
        self,
        files: list[str],
        output: Path | None = None,
        label_type: str | None = None,
        **options: Any,
    ) -> None:
        self.files = [Path("/dev/stdin" if name == "-" else name) for name in files]
        # The keywords for a data class.
        self.options: dict[str, Any] = options | {
            "label_type": {"int": int, "str": str, None: None}[label_type]
        }
        self.output = output
        self._written: set[Path] = set()
        self.will_write_table(output)

    def emit(self, table: Any) -> None:
        """Write a pandas or Arrow table to --output, or else to standard output."""
        if self.output:
            pyminer.write(table, self.output)
        else:
            print_table(table)

    def will_write_table(self, path: Path | None) -> None:
        """Like `will_write`, and the format must be known."""
        from pyminer._paths import split_suffixes
        from pyminer._writer import check_output

        if path is not None and split_suffixes(path)[0] != "txt":  # for commands that copy lines
            check_output(path)
        self.will_write(path)

    def will_write(self, path: Path | None) -> None:
        """Before the work starts, refuse an output that would fail or destroy an input."""
        from pyminer._paths import expand

        if path is None:
            return
        target = path.expanduser().resolve()
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: it must name a file in an existing folder")
        if target in self._written:
            raise ValueError(f"{path} is named twice, but the outputs must be different files")
        if target.exists() and any(map(target.samefile, expand(self.files))):
            raise ValueError(f"{path} is an input, and will not be overwritten")
        self._written.add(target)

    def load(self, path: Path) -> Any:
        """Load a saved model, which no output named so far may replace."""
        if path.expanduser().resolve() in self._written:
            raise ValueError(f"{path} is an input, and will not be overwritten")
        return pyminer.load(path)


def taken(given: dict[str, Any], *names: str) -> dict[str, Any]:
    """Move some of the given options to a dict of their own."""
    return {name: given.pop(name) for name in names if name in given}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
