import contextlib
import importlib
import os
import sqlite3

import cv2
import numpy as np
import pytest

DOTS = np.tile(np.pad(np.full((2, 2), 255, np.uint8), 1), (40, 40))
"""Far more features than a default reservation has room for."""


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("CUDASIFT_REQUIRE_GPU") == "1" else pytest.skip)(reason)


def need_module(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return skip_or_fail(f"{name} is not installed")


def assert_same(actual, expected):
    actual, expected = actual.to_numpy(), expected.to_numpy()
    for field in ("keypoints", "descriptors", "octaves", "shapes"):
        np.testing.assert_array_equal(getattr(actual, field), getattr(expected, field), strict=True)


def mean_error(b_from_a, truth):
    """In pixels, over the middle of the graffiti."""
    points = np.array([[[200.0, 150], [600, 150], [600, 500], [200, 500]]])
    ours, true = (cv2.perspectiveTransform(points, matrix) for matrix in (b_from_a, truth))
    return np.linalg.norm(ours - true, axis=2).mean()


def database_rows(path):
    tables = ("cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries")
    with contextlib.closing(sqlite3.connect(path)) as database:
        return {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


def assert_like_colmap(image, keypoints, descriptors):
    """Rows of x, y, scale and radians, with unit descriptors, beside pycolmap's own."""
    pycolmap = pytest.importorskip("pycolmap")
    extractor = pycolmap.FeatureExtractor.create(device=pycolmap.Device.cpu)
    found, described = extractor.extract_from_uint8_array(image)
    theirs = np.array([(k.x, k.y, k.compute_scale(), k.compute_orientation()) for k in found])
    # Partners are found by their descriptors alone, so that every column is put to the test.
    cosines = descriptors @ (described.data / np.linalg.norm(described.data, axis=1)[:, None]).T
    is_shared = cosines.max(axis=1) > 0.99
    assert is_shared.mean() > 0.5
    gaps = keypoints[is_shared] - theirs[cosines.argmax(axis=1)[is_shared]]
    assert np.abs(np.median(gaps, axis=0)).max() < 0.02
    assert np.percentile(np.abs(gaps), 80, axis=0).max() < 0.15
