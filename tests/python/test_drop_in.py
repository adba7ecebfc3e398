import copy
import pickle
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from checks import mean_error

import cudasift


def columns(keypoints):
    return np.array([(*each.pt, each.size, each.response, each.angle) for each in keypoints])


def assert_parity(ours, theirs):
    """As docs/algorithm.md defines it."""
    a, b = columns(ours[0]), columns(theirs[0])
    free, pairs = np.ones(len(b), bool), []
    for row, (x, y, size, response, angle) in enumerate(a):
        is_near = free & (np.hypot(b[:, 0] - x, b[:, 1] - y) <= 0.05)
        is_near &= (np.abs(b[:, 2:4] - (size, response)) <= 0.01 * b[:, 2:4]).all(axis=1)
        is_near &= np.abs((b[:, 4] - angle + 180) % 360 - 180) <= 1
        if is_near.any():
            pairs.append((row, is_near.argmax()))
            free[is_near.argmax()] = False
    assert len(pairs) >= 0.995 * max(len(a), len(b))
    assert ours[1].dtype == theirs[1].dtype
    rows, partners = np.transpose(pairs)
    differences = ours[1][rows].astype(int) - theirs[1][partners]
    assert (np.abs(differences).max(axis=1) <= 2).mean() >= 0.99


def register(sift, first, second):
    (a, a_rows), (b, b_rows) = (sift.detectAndCompute(image, None) for image in (first, second))
    cv2.setRNGSeed(0)
    nearest = cv2.FlannBasedMatcher({"algorithm": 1}, {"checks": 4096}).knnMatch(a_rows, b_rows, 2)
    good = [best for best, second in nearest if best.distance < 0.7 * second.distance]
    points = np.array([(a[match.queryIdx].pt, b[match.trainIdx].pt) for match in good])
    return cv2.findHomography(points[:, 0], points[:, 1], cv2.USAC_MAGSAC)[0]


def test_a_cv2_program_finds_the_same_homography(device, graffiti):
    turn = np.array([[0.9, 0.2, -20], [-0.15, 0.85, 110], [1e-4, 0, 1]])
    pair = graffiti[0], cv2.warpPerspective(graffiti[0], turn, (800, 640))
    ours = register(cudasift.SIFT_create(device=device), *pair)
    assert mean_error(ours, register(cv2.SIFT_create(), *pair)) < 0.1


@pytest.mark.parametrize(
    "arguments", [(), (1500,), (0, 4, 0.03, 8, 1.4, cv2.CV_8U, False), (0, 3, 0.04, 10, 1.6, False)]
)
def test_has_parity_under_cv2s_arguments(device, graffiti, arguments):
    grey = graffiti[0]
    colour, mask = np.dstack([grey, grey[::-1], grey]), np.tri(*grey.shape, 400, np.uint8)
    ours, theirs = cudasift.SIFT_create(*arguments, device=device), cv2.SIFT_create(*arguments)
    for image in (grey, None), (colour, mask):
        assert_parity(ours.detectAndCompute(*image), theirs.detectAndCompute(*image))
    found = theirs.detect(grey)
    assert_parity(ours.compute(grey, found), theirs.compute(grey, found))


def test_results_have_cv2s_types(image):
    def shapes(value):
        if isinstance(value, tuple) and not (value and isinstance(value[0], cv2.KeyPoint)):
            return tuple(map(shapes, value))
        return value if isinstance(value, (int, str)) else type(value)

    flat, found = np.zeros_like(image), cv2.SIFT_create().detect(image)
    for call in (
        lambda sift: sift.detectAndCompute(image, None),
        lambda sift: sift.detectAndCompute(flat, mask=None),
        lambda sift: sift.detect(cv2.UMat(image)),
        lambda sift: sift.detect([image, flat]),
        lambda sift: sift.compute(image, []),
        lambda sift: sift.compute([image, image], [found, found]),
        lambda sift: (sift.descriptorSize(), sift.descriptorType(), sift.defaultNorm()),
        lambda sift: (sift.getDefaultName(), sift.empty(), sift.getNOctaveLayers()),
    ):
        assert shapes(call(cudasift.SIFT_create())) == shapes(call(cv2.SIFT_create()))


def test_settings_are_changed_stored_and_copied(image, tmp_path):
    sift = cudasift.SIFT_create(sigma=1.5)
    sift.setNFeatures(20)
    with pytest.raises(cv2.error, match="sigma"):
        sift.setSigma(-1)
    sift.write(str(tmp_path / "sift.yml"))
    stored = cudasift.SIFT_create()
    stored.read(str(tmp_path / "sift.yml"))
    for same in sift, stored, copy.copy(sift), pickle.loads(pickle.dumps(sift)):
        assert same.getSigma() == 1.5
        assert len(same.detect(image)) == len(cv2.SIFT_create(20, sigma=1.5).detect(image))


def test_errors_are_cv2s(image):
    for wrong in None, image.astype(np.float32), image[:0]:
        with pytest.raises(cv2.error, match="image is empty, or its depth"):
            cudasift.SIFT_create().detectAndCompute(wrong, None)
    with pytest.raises(cv2.error, match="mask is 240x10"):
        cudasift.SIFT_create().detect(image, image[:10])
    with pytest.raises(cv2.error, match="enable_precise_upscale"):
        cudasift.SIFT_create(enable_precise_upscale=True)
    with pytest.raises(cv2.error, match="descriptorType is 6"):
        cudasift.SIFT_create(descriptorType=cv2.CV_64F)


def test_the_rest_of_the_package_takes_cv2s_results(device, graffiti):
    (a, a_rows), (b, b_rows) = (cv2.SIFT_create().detectAndCompute(i, None) for i in graffiti[:2])
    matches = cudasift.match(a_rows, b_rows, device=device)
    assert mean_error(cudasift.fit(a, b, matches, device=device).matrix, graffiti[2]) < 2

    extractor = cudasift.Extractor(device)
    ours = extractor.extract(graffiti[0])
    other = extractor.extract(graffiti[1])
    matches = cudasift.match(ours, other, device=device)
    listed = cudasift.fit(ours.to_cv_keypoints(), other.to_cv_keypoints(), matches, device=device)
    np.testing.assert_array_equal(
        listed.matrix, cudasift.fit(ours, other, matches, device=device).matrix
    )
    described = extractor.describe(graffiti[0], ours.to_cv_keypoints())
    np.testing.assert_array_equal(described, extractor.describe(graffiti[0], ours))


def test_the_panorama_example_finds_the_cameras_turn(graffiti):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/panorama.py"))
    wall = cv2.cvtColor(graffiti[0], cv2.COLOR_GRAY2BGR)
    from_wall = np.linalg.inv([[600, 0, 400], [0, 600, 320], [0, 0, 1]])
    camera = np.array([[600, 0, 200], [0, 600, 200], [0, 0, 1]])
    turns = [cv2.Rodrigues(np.array([0.05 * n, 0.2 * n, 0]))[0] for n in (-1, 0, 1)]
    views = [cv2.warpPerspective(wall, camera @ turn @ from_wall, (400, 400)) for turn in turns]

    cameras = example["find_cameras"](views)
    assert [each.focal for each in cameras] == pytest.approx([600] * 3, rel=0.02)
    np.testing.assert_allclose(cameras[2].R.T @ cameras[1].R, turns[2], atol=0.01)
    assert 600 < example["blend"](views, cameras).shape[1] < 700
