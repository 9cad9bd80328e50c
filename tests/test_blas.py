from threadpoolctl import ThreadpoolController

from pyminer._blas import serial_blas


def test_blocks_that_overlap_keep_the_limit_and_then_restore_it():
    libraries = ThreadpoolController().select(user_api="blas")

    def threads():
        return [library["num_threads"] for library in libraries.info()]

    with libraries.limit(limits=2):
        before, first, second = threads(), serial_blas(), serial_blas()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == [1] * len(before)
        assert threads() == before
