"""Steps that fail once. They live in a module of their own, which workers import."""

import os
from pathlib import Path


def _is_first_time(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def raise_once(marker, value):
    if _is_first_time(marker):
        raise RuntimeError("a passing fault")
    return value


def die_once(marker, value):
    if _is_first_time(marker):
        os._exit(1)
    return value
