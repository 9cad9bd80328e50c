import pytest

from pyminer._blas import serial_blas


@pytest.fixture(autouse=True)
def _serial_oracles():
    """On a busy machine, the threads of LAPACK make small matrices a hundred times slower."""
    with serial_blas():
        yield
