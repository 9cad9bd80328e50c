"""Fuzzes `pyminer.load`, and the first queries on whatever it loaded.

`python -m fuzz.models [minutes]` runs for that much processor time, 10 by default, and prints its
counts. An input picks the small saved model of a contract case, and alters its bytes, or else its
header and arrays so that the checksums stay right. A finding is kept as crash-<hash> or
timeout-<hash>, and `python -m fuzz.models FILE` runs it again.
"""

import copy
import faulthandler
import os
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import atheris
import numpy as np

from pyminer._lazy import FAMILIES

_LOADER = [f"pyminer.{name}" for name in ("_persistence", "_packing", "_mapped", "_state")]
with atheris.instrument_imports(include=[*_LOADER, *(f"pyminer.{name}" for name in FAMILIES)]):
    import pyminer
    from tests.contract import altering
    from tests.contract.cases import CASES, fitted, small_data
    from tests.contract.guards import Interrupted, Listener

DTYPES = ("i1", "i4", "i8", "u4", "u8", "f2", "f4", "f8", "?", ">i8", "c8", "U1", "M8[s]")


def alter_bytes(content, source):
    content = bytearray(content)
    for _ in range(source.ConsumeIntInRange(1, 4)):
        # The zip directory is at the end, and the first array's header at the start.
        at = source.ConsumeIntInRange(-min(1500, len(content)), min(300, len(content)))
        content[at : at + source.ConsumeIntInRange(0, 4)] = source.ConsumeBytes(2)
    return bytes(content)


def alter_array(array, source):
    match source.ConsumeIntInRange(0, 4):
        case 0:
            return source.PickValueInList(list(altering.CHANGES))(array)
        case 1:
            return array.astype(source.PickValueInList(list(DTYPES)))
        case 2:
            return np.concatenate([array, array], axis=None if array.ndim == 0 else -1)
    number = source.PickValueInList([*altering.NUMBERS, source.ConsumeIntInRange(-2, 300)])
    return altering.with_cell(number, source.ConsumeIntInRange(0, max(array.size - 1, 0)))(array)


def alter_contents(header, arrays, source):
    header, arrays = copy.deepcopy(header), dict(arrays)
    for _ in range(source.ConsumeIntInRange(1, 3)):
        if arrays and source.ConsumeIntInRange(0, 2):
            name = source.PickValueInList(list(arrays))
            try:
                arrays[name] = alter_array(arrays[name], source)
            except (
                ValueError,
                TypeError,
                RuntimeError,
            ):  # an earlier change made it text, or the like
                continue
        else:
            container, key = source.PickValueInList(list(altering.places(header)))
            others = [{"array": name} for name in arrays]
            container[key] = copy.deepcopy(source.PickValueInList([*altering.VALUES, *others]))
    return altering.to_bytes(header, arrays)


def main(argument="10"):
    warnings.simplefilter("ignore")
    folder, counts, saved = tempfile.TemporaryDirectory(), Counter(), []
    path = Path(folder.name, "model")
    for case in (case for case in CASES if case.saves):
        pyminer.save(fitted(case, small=True)[0], path)
        saved.append((case, path.read_bytes(), altering.read(path), small_data(case)))
    is_replay = os.path.isfile(argument)
    start, minutes = time.process_time(), float("inf" if is_replay else argument)

    def try_one(data):
        source = atheris.FuzzedDataProvider(data)
        case, content, contents, more = source.PickValueInList(saved)
        if is_replay:
            print(case.name, flush=True)
            faulthandler.enable()  # here, since libFuzzer has set its own handlers by now
        if source.ConsumeIntInRange(0, 4) == 4:
            path.write_bytes(alter_bytes(content, source))
        else:
            path.write_bytes(alter_contents(*contents, source))
        try:  # altered parameters may ask for long work, which Ctrl-C must stop
            with Listener(stop_after=2):
                counts["loaded" if altering.load_and_use(case, path, more) else "refused"] += 1
        except Interrupted:
            counts[f"stopped {case.name}"] += 1
        seconds = time.process_time() - start
        if seconds > 60 * minutes or counts.total() % 1000 == 0:
            print(f"{seconds:.0f} s, {len(saved)} cases: {dict(counts)}", flush=True)
        if seconds > 60 * minutes:
            folder.cleanup()
            os._exit(0)  # libFuzzer itself can only count wall time

    options = [
        "-max_len=64",
        "-len_control=0",
        "-timeout=1200",
        "-rss_limit_mb=4096",
        "-report_slow_units=1200",
    ]
    atheris.Setup([sys.argv[0], *options, *[argument] * is_replay], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
