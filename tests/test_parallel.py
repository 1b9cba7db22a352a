import gc
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  Loads BLAS.
from threadpoolctl import threadpool_info, threadpool_limits

from ontograft.runtime import parallel
from ontograft.runtime.parallel import one_blas_thread, thread_map


def blas_threads():
    found = (own for own in threadpool_info() if "numpy" in own["filepath"])
    return {own["num_threads"] for own in found if own["user_api"] == "blas"}


def test_overlapping_work_keeps_one_blas_thread_until_the_last_ends():
    with threadpool_limits(2, "blas"):
        first, second = thread_map(abs, [1, 2]), thread_map(abs, [3, 4])
        assert (next(first), next(second), list(first)) == (1, 3, [2])
        assert blas_threads() == {1}
        assert list(second) == [4]
        assert blas_threads() == {2}


def test_another_thread_than_the_first_may_lift_the_limit():
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as last:
        before = blas_threads()
        first.submit(one_blas_thread.__enter__).result()
        last.submit(one_blas_thread.__enter__).result()
        first.submit(one_blas_thread.__exit__).result()
        assert blas_threads() == {1}
        last.submit(one_blas_thread.__exit__).result()
        assert blas_threads() == before


def test_many_new_objects_grow_old_at_once_and_frozen_ones_stay_frozen(monkeypatch):
    monkeypatch.setattr(parallel, "_MANY_NEW_OBJECTS", 100)
    gc.unfreeze()  # A command that an earlier test ran may have frozen some.

    def make():
        with parallel.no_garbage_collection():
            return [[number] for number in range(1000)]

    made = make()
    assert gc.isenabled() and not gc.get_freeze_count()
    assert any(old is made for old in gc.get_objects(generation=2))
    gc.freeze()
    try:
        make()
        assert gc.get_freeze_count()
    finally:
        gc.unfreeze()
