import cv2
import numpy as np
import pytest
from checks import mean_error

import cudasift


def test_a_real_pair_gives_the_true_homography(device, graffiti):
    a, b = (cudasift.extract(image, device=device) for image in graffiti[:2])
    matches = cudasift.match(a, b, device=device)
    fit = cudasift.homography(a, b, matches, device=device)
    assert mean_error(fit.b_from_a, graffiti[2]) < 3

    in_a, in_b = (f.keypoints[rows, :2] for f, rows in zip((a, b), matches.indices.T, strict=True))
    errors = np.linalg.norm(cv2.perspectiveTransform(in_a[None], fit.b_from_a)[0] - in_b, axis=1)
    np.testing.assert_array_equal(fit.inliers, errors <= 3)
    assert fit.residual == pytest.approx(np.sqrt(np.mean(errors[fit.inliers] ** 2)), abs=1e-3)

    plain = cudasift.homography(
        a.keypoints[:, :2].astype(float), b.keypoints, matches.indices.astype(int), device=device
    )
    np.testing.assert_array_equal(plain.inliers, fit.inliers)


def test_matches_are_those_of_opencvs_brute_force(device, image):
    a, b = (cudasift.extract(each, device=device).descriptors for each in (image, image[::-1]))
    a = np.asfortranarray(a)[::-1]
    pairs = cv2.BFMatcher().knnMatch(a.astype(np.float32), b.astype(np.float32), k=2)
    matcher = cudasift.Matcher(device, ratio=0.9)

    indices, distances = matcher.neighbours(a, b)
    assert indices.tolist() == [[m.trainIdx for m in pair] for pair in pairs]
    np.testing.assert_allclose(distances, [[m.distance for m in pair] for pair in pairs], rtol=1e-6)

    expected = [first for first, second in pairs if first.distance < 0.9 * second.distance]
    actual = matcher.match(a, b).to_cv_matches()
    assert len(expected) > 10
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.queryIdx, ours.trainIdx) == (theirs.queryIdx, theirs.trainIdx)
        assert ours.distance == pytest.approx(theirs.distance)


def test_the_enqueuing_forms_chain_through_their_counts(image):
    extractor, matcher = cudasift.Extractor("cpu"), cudasift.Matcher("cpu", mutual=True)
    estimator = cudasift.HomographyEstimator("cpu", seed=3)
    a, b = extractor.extract_async([image, np.rot90(image)])
    matches = matcher.match_async(a, b)
    fit = estimator.homography_async(a, b, matches)

    expected = matcher.match(a.trim(), b.trim())
    np.testing.assert_array_equal(matches.trim().rows, expected.rows)
    assert (fit.match_count, fit.inlier_count) == (len(expected), fit.inliers.sum())
    np.testing.assert_allclose(fit.b_from_a, [[0, 1, 0], [-1, 0, 239], [0, 0, 1]], atol=0.2)
    assert len(expected[fit.trim().inliers]) == fit.inlier_count


def test_bad_input_is_named():
    descriptors, points = np.zeros((5, 128), np.uint8), np.zeros((5, 2))
    with pytest.raises(ValueError, match="train has float descriptors that are not whole"):
        cudasift.match(descriptors, descriptors.astype(np.float32) + 0.5)
    with pytest.raises(ValueError, match=r"query has descriptors of shape \(5, 64\)"):
        cudasift.match(descriptors[:, :64], descriptors)
    with pytest.raises(ValueError, match="ratio is 2"):
        cudasift.match(descriptors, descriptors, ratio=2)
    with pytest.raises(ValueError, match="b has the shape"):
        cudasift.homography(points, points[:, 0], points.astype(int))
    with pytest.raises(TypeError, match="matches has the type float64"):
        cudasift.homography(points, points, points)


def test_an_overflow_travels_down_the_chain(image):
    extractor, matcher = cudasift.Extractor("cpu"), cudasift.Matcher("cpu")
    estimator = cudasift.HomographyEstimator("cpu")
    a, b = extractor.extract_async([image, image])
    b.counts[:] = 0, 9999, cudasift.Status.OVERFLOW  # The CPU's own lists never overflow.
    matches = matcher.match_async(a, b)
    fit = estimator.homography_async(a, b, matches)
    assert matches.status == fit.status == cudasift.Status.OVERFLOW
    for wait in (matches.trim, fit.trim, lambda: matcher.match(b, a)):
        with pytest.raises(RuntimeError, match="reserve"):
            wait()


def test_matches_that_name_no_row_are_refused(device, image):
    a = cudasift.extract(image, device=device)
    b = a[::2]
    with pytest.raises(ValueError, match=f"of a, which has {len(b)}; are a and b swapped"):
        cudasift.homography(b, a, cudasift.match(a, b, device=device), device=device)
    for row in (-1, len(b), 2**32):
        with pytest.raises(ValueError, match=f"row {row} of b"):
            cudasift.homography(a, b, np.array([[0, 0], [1, row]]), device=device)


def test_the_most_descriptors_are_taken_and_one_more_is_refused(device):
    train = np.zeros((2**24 + 1, 128), np.uint8)
    train[-2] = 200
    matches = cudasift.match(train[-2:-1], train[:-1], device=device)
    assert matches.indices.tolist() == [[0, 2**24 - 1]]
    with pytest.raises(ValueError, match="16777217 rows"):
        cudasift.match(train[:1], train, device=device)
