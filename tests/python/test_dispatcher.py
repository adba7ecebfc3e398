import concurrent.futures
import contextlib
import subprocess
import sys
import weakref

import numpy as np
import pytest
from checks import assert_same

import cudasift


def test_map_gives_the_lone_extractors_results_in_order(device, image):
    offsets = range(0, 100, 7)
    with cudasift.Dispatcher([device, device], lanes=2, threads=1, max_features=50) as pool:
        results = list(pool.map(image[:, offset:].copy() for offset in offsets))
        assert sum(report.images for report in pool.report()) == len(offsets)
        assert {
            (each.device, each.lanes, each.stripes, each.failure) for each in pool.report()
        } == {(device, 2, 0, None)}
    for offset, features in zip(offsets, results, strict=True):
        assert_same(features, cudasift.extract(image[:, offset:], device=device, max_features=50))
    with pytest.raises(RuntimeError, match="closed"):
        pool.submit(image)


def test_a_bad_image_fails_only_its_own_future(image):
    with cudasift.Dispatcher() as pool:
        bad, good = pool.submit(image, image.T), pool.submit(image)
    assert good.done()
    assert_same(good.result(), cudasift.extract(image))
    with pytest.raises(ValueError, match="mask"):
        bad.result()


def test_keeps_an_image_alive_until_it_is_done(graffiti, image):
    with cudasift.Dispatcher("cpu", threads=1) as pool:
        slow = pool.submit(np.tile(graffiti[0], (2, 2)))
        copy = image.copy()
        alive = weakref.ref(copy)
        waiting = pool.submit(copy)
        del copy
        assert alive() is not None
        with pytest.raises(concurrent.futures.TimeoutError):
            waiting.result(timeout=0)
        pool.cancel()
        with pytest.raises(concurrent.futures.CancelledError):
            waiting.result()
        with contextlib.suppress(concurrent.futures.CancelledError):  # If it had not begun.
            slow.result()
        pool.submit(image)
        assert alive() is None


def test_the_interpreter_may_end_with_images_in_flight():
    code = """
import cudasift, numpy
pool = cudasift.Dispatcher()
for seed in range(4):
    pool.submit(numpy.random.default_rng(seed).integers(0, 256, (300, 300), numpy.uint8))
"""
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert (outcome.returncode, outcome.stderr) == (0, b"")


def test_a_future_gives_its_result_again(image):
    with cudasift.Dispatcher("cpu") as pool:
        future = pool.submit(image)
    for _ in range(2):
        assert_same(future.result(), cudasift.extract(image, device="cpu"))
