import cv2
import numpy as np


def assert_same(actual, expected):
    actual, expected = actual.to_numpy(), expected.to_numpy()
    for field in ("keypoints", "descriptors", "octaves"):
        np.testing.assert_array_equal(getattr(actual, field), getattr(expected, field), strict=True)


def mean_error(b_from_a, truth):
    """In pixels, over the middle of the graffiti."""
    points = np.array([[[200.0, 150], [600, 150], [600, 500], [200, 500]]])
    ours, true = (cv2.perspectiveTransform(points, matrix) for matrix in (b_from_a, truth))
    return np.linalg.norm(ours - true, axis=2).mean()
