"""What happens to a whole process: a kill, a full disk, `ulimit -v`, a fork, and its exit."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest

import pyminer
from pyminer._model import querying
from pyminer.graph import PageRank
from pyminer.streams import BloomFilter
from pyminer.submodular import OnlineGreedy

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and Linux's limits"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    child.kill()
    return child.exitcode


def python(code, before=":"):
    command = ["sh", "-c", f'{before}; exec "$0" -c "$1"', sys.executable, code]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture
def saved(tmp_path):
    pyminer.save(BloomFilter(10).fit(["old"]), tmp_path / "model")
    return tmp_path / "model"


def test_a_kill_during_save_leaves_the_old_file(saved, monkeypatch):
    def write_and_die(stream, array, **options):
        stream.write(bytes(1 << 20))
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(np.lib.format, "write_array", write_and_die)
    assert in_child(lambda: pyminer.save(BloomFilter(10).fit(["new"]), saved)) == -signal.SIGKILL
    assert pyminer.load(saved).query(["old", "new"]).tolist() == [True, False]


def test_a_full_disk_leaves_the_old_file_and_no_other(saved):
    def save_too_much():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # writes then fail likewise
        with pytest.raises(OSError, match="too large"):
            pyminer.save(BloomFilter(10**6).fit(["new"]), saved)

    assert in_child(save_too_much) == 0
    assert list(saved.parent.iterdir()) == [saved]
    assert "old" in pyminer.load(saved)


@pytest.mark.parametrize("trick", ["compression", "an array's header"])
def test_a_small_file_that_claims_much_memory_is_refused(saved, trick):
    with zipfile.ZipFile(saved) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr("header.npy", members["header.npy"])
        with new.open("array0.npy", "w") as member:
            size = 3 << 20 if trick == "compression" else 2**40
            header = {"descr": "|u1", "fortran_order": False, "shape": (size,)}
            np.lib.format.write_array_header_1_0(member, header)
            member.write(bytes(size if trick == "compression" else 8))
    refusal = (MemoryError, "memory_limit") if trick == "compression" else (ValueError, "longer")
    with pyminer.config_context(memory_limit="1MB"), pytest.raises(refusal[0], match=refusal[1]):
        pyminer.load(saved)


def test_a_child_forked_during_an_update_can_update():
    model, is_inside, may_end = OnlineGreedy(3, k=1), threading.Event(), threading.Event()

    def waiting(items):
        is_inside.set()
        return may_end.wait()

    thread = threading.Thread(target=model.partial_fit, args=([waiting],))
    thread.start()
    is_inside.wait()
    status = in_child(lambda: model.partial_fit([len]))
    may_end.set()
    thread.join()
    assert status == 0


def test_a_query_sees_one_fit_throughout():
    model = PageRank().fit([(1, 2)])

    @querying
    def during_a_fit(view):
        model.fit([(1, 2), (2, 3)])
        return len(view.nodes_)

    assert (during_a_fit(model), len(model.nodes_)) == (2, 3)


def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_kernel():
    done = python("""
import sys, threading, time
from pyminer.graph import Node2Vec

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

sys.modules["slow exit"], edges = SlowExit(), [(1, 2), (2, 1)]
Node2Vec(n_walks=1).fit(edges)
threading.Thread(target=Node2Vec(n_walks=10**7).fit, args=(edges,), daemon=True).start()
time.sleep(0.3)
""")
    assert (done.returncode, done.stderr) == (0, "")


def test_memory_limit_follows_ulimit():
    code = "import pyminer; pyminer.streams.BloomFilter(3 * 10**9).add(1)"
    done = python(code, before="ulimit -v 3000000; export OPENBLAS_NUM_THREADS=1")
    assert "MemoryError" in done.stderr
    assert "memory_limit is" in done.stderr
