"""Sphinx settings. The reference pages are made here, from each package's public names."""

from pathlib import Path

import pyminer
from pyminer._lazy import FAMILIES

project = "pyminer"
release = pyminer.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False


def write_reference(folder):
    folder.mkdir(exist_ok=True)
    for package in [pyminer, *(getattr(pyminer, name) for name in (*FAMILIES, "plot"))]:
        title = package.__name__
        lines = [title, "=" * len(title), "", f".. automodule:: {title}", ""]
        for name in package.__all__:
            public = getattr(package, name)
            if isinstance(public, type):
                lines += [f".. autoclass:: {name}", "   :members:"]
                lines += ["   :inherited-members: object, tuple", ""]
            elif callable(public):
                lines += [f".. autofunction:: {name}", ""]
        (folder / f"{title}.rst").write_text("\n".join(lines))


def skip_foreign(app, what, name, member, skip, options):
    """scikit-learn documents its own methods."""
    is_routing = name.startswith("set_") and name.endswith("_request")
    return is_routing or str(getattr(member, "__module__", "")).startswith("sklearn.") or None


def setup(app):
    write_reference(Path(app.srcdir) / "reference")
    app.connect("autodoc-skip-member", skip_foreign)
