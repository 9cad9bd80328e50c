"""How models and data classes show themselves, as text and in notebooks."""

import html
from typing import Any

PREVIEW_ROWS = 5
_CELL_CHARACTERS = 80


class Summarized:
    """Prints as `<heading: summary>`. A notebook adds the first rows of the main table."""

    def _heading(self) -> str:
        return type(self).__name__

    def _summary(self) -> str | None:
        """A few facts that cost nothing to find, or None while there are none."""
        raise NotImplementedError

    def _preview(self) -> Any:
        """A table whose first PREVIEW_ROWS rows are worth seeing, if they are quick to get."""
        return None

    def __repr__(self) -> str:
        summary = self._summary()
        return self._heading() if summary is None else f"<{self._heading()}: {summary}>"

    def _repr_html_(self) -> str:
        heading, summary = f"<code>{html.escape(self._heading())}</code>", self._summary()
        if summary is None:
            return heading
        table = self._preview()
        rows = "" if table is None else _as_html(table)
        # Without these classes, a notebook would typeset labels between dollar signs as formulas.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><p>{heading}: {html.escape(summary)}</p>{rows}</div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Spell "1 rule" or "2,000 rules"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal does not obey escapes in a user's label."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def spell(cell: Any) -> str:
    """A cell of a table, for people to read."""
    if isinstance(cell, list | tuple):
        return ", ".join(map(spell, cell))
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e4 <= abs(cell) < 1e15 else f"{cell:.4g}"
    return "" if cell is None else printable(str(cell))


def _as_html(table: Any) -> str:
    import narwhals.stable.v2 as nw

    def row(tag: str, cells: Any) -> str:
        texts = map(spell, cells)
        short = (t if len(t) <= _CELL_CHARACTERS else t[:_CELL_CHARACTERS] + "…" for t in texts)
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in short) + "</tr>"

    frame = nw.from_native(table, eager_only=True).head(PREVIEW_ROWS)
    body = "".join(row("td", cells) for cells in frame.iter_rows())
    return f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"
