#!/usr/bin/env bash
# Builds a copy of pyminer under ThreadSanitizer, and runs every model's threaded tests on it.
# It needs Linux, GCC, and pyminer installed with the extra `test`. Further arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
site=$PWD/build/thread/site
isa=$(python -c 'from pyminer._native import ISA; print(ISA)')
rm -rf "$site"
python -m pip install -q --no-deps --target "$site" . \
    -C build-dir=build/thread/objects -C cmake.define.PYMINER_SANITIZE=thread \
    -C "cmake.define.PYMINER_ISAS=$isa"

# Without `site`, Python finds that copy, and not an editable install. Libraries that were built
# without the sanitizer hide their locks from it, so only our own memory accesses are checked.
cd "$site"
ln -s "$OLDPWD"/{tests,examples,conftest.py,pyproject.toml} .
PYTHONPATH=$(python -c 'import site; print(*site.getsitepackages(), sep=":")') \
    OPENBLAS_NUM_THREADS=1 TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1 ignore_interceptors_accesses=1" \
    setarch -R env LD_PRELOAD="$(c++ -print-file-name=libtsan.so) $(c++ -print-file-name=libstdc++.so)" \
    python -S -m pytest -q --capture=sys -p no:cacheprovider tests/contract/test_threads.py \
    tests/contract/test_repeatable.py -k "test_threads or (thread_count and 8)" "$@"
