"""Run the command, and examples that need no extras, on an installed pyminer in a scratch folder."""

import os
import runpy
import subprocess
import sysconfig
import tempfile
from contextlib import chdir
from pathlib import Path

import pyminer

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

assert Path(pyminer.__file__).is_relative_to(sysconfig.get_path("platlib")), pyminer.__file__
pyminer.show_versions()
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
    command = os.path.join(sysconfig.get_path("scripts"), "pyminer")
    arguments = ["rules", EXAMPLES / "baskets.csv", "--min-support", "0.15"]
    rules = subprocess.check_output([command, *arguments], text=True)
    assert '"[""pasta""]","[""tomatoes""]",4,0.2,0.8,3.2' in rules, rules
    for name in ("deduplicate_corpus", "important_pages"):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
print("The installed pyminer works.")
