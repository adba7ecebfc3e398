"""Every model, verdicts, guided matching and many pairs."""

import cv2
import numpy as np
import pytest
from checks import mean_error

import cudasift

CAMERA = (900.0, 910.0, 500.0, 400.0)
K = np.array([[900.0, 0, 500], [0, 910, 400], [0, 0, 1]])
ROTATION = cv2.Rodrigues(np.array([0.05, -0.2, 0.1]))[0]
TRANSLATION = np.array([0.8, 0.0, 0.6])


@pytest.fixture
def deep_points():
    """Paired points of a scene with depth. The last third are outliers."""
    random = np.random.default_rng(1)
    world = random.uniform([-2, -2, 4], [2, 2, 9], (300, 3))
    a, b = ((seen @ K.T)[:, :2] / seen[:, 2:] for seen in (world, world @ ROTATION.T + TRANSLATION))
    b[200:] = random.uniform(0, 800, (100, 2))
    return a, b + random.normal(0, 0.2, b.shape)


@pytest.fixture
def views(image):
    return [image, np.rot90(image), image[::2, ::2] * 0, image[20:, 30:]]


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine", "homography"])
def test_each_planar_model_finds_a_shift(device, image, model):
    a, b = (cudasift.extract(each, device=device) for each in (image, image[20:, 30:]))
    fit = cudasift.fit(a, b, cudasift.match(a, b, device=device), model=model, device=device)
    assert (fit.model, fit.rotation) == (model, None)
    np.testing.assert_allclose(fit.matrix, [[1, 0, -30], [0, 1, -20], [0, 0, 1]], atol=0.1)


def test_paired_points_give_the_pose(device, deep_points):
    fit = cudasift.fit(*deep_points, model="essential", camera=CAMERA, device=device)
    np.testing.assert_allclose(fit.rotation, ROTATION, atol=3e-3)
    np.testing.assert_allclose(fit.translation, TRANSLATION, atol=1e-2)
    np.testing.assert_allclose(fit.matrix, np.cross(np.eye(3), fit.translation) @ fit.rotation)
    assert fit.inliers[:200].all()
    assert fit.inliers[200:].sum() < 5

    again = cudasift.fit(*deep_points, model="essential", camera_a=K, camera_b=K, device=device)
    np.testing.assert_array_equal(again.matrix, fit.matrix)


def test_the_verdict_follows_what_is_known(device, deep_points):
    with_camera = cudasift.verify(*deep_points, camera=CAMERA, device=device)
    assert (with_camera.verdict, with_camera.fit.model) == ("calibrated", "essential")
    without = cudasift.verify(*deep_points, device=device)
    assert (without.verdict, without.fit.model) == ("uncalibrated", "fundamental")
    outliers = cudasift.verify(*(points[200:] for points in deep_points), device=device)
    assert (outliers.verdict, outliers.fit, outliers.plane) == ("none", None, None)


def test_float_descriptors_match_as_their_bytes_do(device, views):
    matcher = cudasift.Matcher(device)
    expected = matcher.match(*(cudasift.extract(view, device=device) for view in views[:2]))
    a, b = (cudasift.extract(view, device=device, float_descriptors=True) for view in views[:2])
    assert len(expected) > 100
    np.testing.assert_array_equal(matcher.match(a, b).rows, expected.rows)
    listed = cudasift.Matcher("cpu").match_pairs_async([a, b], [(0, 1)])
    np.testing.assert_array_equal(listed[0].trim().rows, expected.rows)

    a.descriptors[...] /= 512
    with pytest.raises(ValueError, match="query has float descriptors that are not whole"):
        matcher.match(a, b)


def test_a_guide_gives_more_right_matches(device, graffiti):
    a, b = (cudasift.extract(image, device=device) for image in graffiti[:2])

    def count_right(matches):
        in_a, in_b = (f.keypoints[i, :2] for f, i in zip((a, b), matches.indices.T, strict=True))
        moved = cv2.perspectiveTransform(in_a[None], graffiti[2])[0]
        return np.sum(np.linalg.norm(moved - in_b, axis=1) < 3)

    plain = cudasift.match(a, b, device=device)
    guided = cudasift.match(a, b, guide=cudasift.fit(a, b, plain, device=device), device=device)
    assert count_right(guided) > 1.3 * count_right(plain)
    assert count_right(guided) > 0.95 * len(guided)
    assert mean_error(cudasift.fit(a, b, guided, device=device).matrix, graffiti[2]) < 3


def test_each_of_many_pairs_gets_its_lone_result(views):
    features = [cudasift.extract(view, device="cpu") for view in views]
    pairs = [(0, 1), (2, 0), (3, 0)]
    matcher = cudasift.Matcher("cpu", symmetric=True)
    estimator = cudasift.Estimator("cpu", model="rigid")
    sets = cudasift.stack(features)
    matches = matcher.match_pairs_async(sets, pairs)
    fits = estimator.fit_pairs_async(sets, pairs, matches)
    guided = matcher.match_pairs_async(features, np.array(pairs), guide=fits)
    verified = cudasift.Verifier("cpu").verify_pairs_async(sets, pairs, matches, [CAMERA] * 4)

    assert fits.inlier_count[1] == guided.count[1] == 0
    verdicts = [verified[i].verification().verdict for i in range(3)]
    assert verdicts == ["planar_or_panoramic", "none", "planar_or_panoramic"]
    for i in (0, 2):
        a, b = (features[each] for each in pairs[i])
        lone = matcher.match(a, b)
        np.testing.assert_array_equal(matches[i].trim().rows, lone.rows)
        fit = estimator.fit(a, b, lone)
        np.testing.assert_array_equal(fits.b_from_a[i], fit.matrix)
        np.testing.assert_array_equal(fits[i].trim().inliers, fit.inliers)
        np.testing.assert_array_equal(guided[i].trim().rows, matcher.match(a, b, guide=fit).rows)


def test_bad_geometry_is_named(deep_points):
    a, b = deep_points
    with pytest.raises(ValueError, match="needs the cameras"):
        cudasift.fit(a, b, model="essential")
    with pytest.raises(ValueError, match="'shear'; it must be one of translation"):
        cudasift.fit(a, b, model="shear")
    with pytest.raises(ValueError, match=r"camera has the shape \(3,\)"):
        cudasift.fit(a, b, model="essential", camera=(1, 2, 3))
    with pytest.raises(ValueError, match="a has 300 points and b has 5"):
        cudasift.fit(a, b[:5])

    matcher, descriptors = cudasift.Matcher("cpu"), np.zeros((3, 5, 128), np.uint8)
    with pytest.raises(TypeError, match="needs features"):
        matcher.match(*descriptors[:2], guide=cudasift.fit(a, a))
    with pytest.raises(ValueError, match="pair 0 names the sets 1 and 3; there are 3"):
        matcher.match_pairs_async(descriptors, [(1, 3)])
    with pytest.raises(TypeError, match="index one of them"):
        matcher.match_pairs_async(descriptors, [(0, 1)]).trim()
    assert matcher.match_pairs_async(descriptors, []).rows.shape == (0, 5, 3)


def test_the_program_saves_the_matches_that_python_finds(program, graffiti, tmp_path):
    files = [tmp_path / "a.png", tmp_path / "b.png"]
    for file, image in zip(files, graffiti[:2], strict=True):
        cv2.imwrite(str(file), image)
    options = ["--device=cpu", "--symmetric", "--save-matches", tmp_path / "matches.npy"]
    assert program("match", *files, *options).returncode == 0
    saved = np.load(tmp_path / "matches.npy")

    a, b = (cudasift.extract(image, device="cpu") for image in graffiti[:2])
    matches = cudasift.match(a, b, device="cpu", symmetric=True)
    query, train = matches.indices.T
    inliers = cudasift.fit(a, b, matches, device="cpu").inliers
    columns = (query, train, *a.keypoints[query, :2].T, *b.keypoints[train, :2].T)
    assert saved.dtype.names == ("query", "train", "xa", "ya", "xb", "yb", "distance", "inlier")
    for name, column in zip(saved.dtype.names, (*columns, matches.distances, inliers), strict=True):
        np.testing.assert_array_equal(saved[name], column)
