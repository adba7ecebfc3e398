"""Presets, shapes and recipes, from Python and through the program's files."""

import contextlib
import json
import pickle
import sqlite3

import cv2
import numpy as np
import pytest
from checks import assert_same, database_rows, need_module

import cudasift


def test_a_preset_is_overridden_by_other_options(image, device):
    features = cudasift.extract(image, preset="quality", max_features=50, device=device)
    assert features.shapes.shape == (50, 2, 2)
    assert features.recipe == (True, False)
    np.testing.assert_allclose(np.linalg.det(features.shapes), 1, atol=1e-4)
    assert cudasift.extract(image, preset="quality", affine_shapes=False).shapes is None
    assert_same(cudasift.extract(image, preset="opencv"), cudasift.extract(image))
    with pytest.raises(ValueError, match="opencv, colmap, quality, steep"):
        cudasift.extract(image, preset="best")


@pytest.mark.parametrize("preset", ["quality", "steep"])
def test_every_call_gives_the_shapes(image, device, preset):
    image = image[:90, :120]
    extractor = cudasift.Extractor(device, preset=preset)
    features = extractor.extract(image)
    assert_same(extractor.extract_batch([image, image])[1], features)
    np.testing.assert_array_equal(extractor.detect(image).shapes, features.shapes)
    with cudasift.Dispatcher(device, preset=preset) as dispatcher:
        assert_same(dispatcher.submit(image).result(), features)
    array = image if device == "cpu" else need_module("torch").tensor(image, device=device)
    assert_same(extractor.extract(array), features)
    padded = extractor.extract_async([array, array])[1]
    assert not padded.shapes[len(features) :].any()
    for result in (padded.trim(), cudasift.stack([features[:3], features])[1].trim()):
        assert_same(pickle.loads(pickle.dumps(result)), features)
        assert result.recipe == features.recipe


def test_tilted_views_are_matched_past_their_twins(image, device):
    view = cv2.resize(image, None, fx=0.25, fy=1, interpolation=cv2.INTER_AREA)
    a, b = (cudasift.extract(each, preset="steep", device=device) for each in (image, view))
    matches = cudasift.match(a, b, device=device)
    fit = cudasift.fit(a, b, matches, "affine", device=device)
    np.testing.assert_allclose(fit.matrix[:2, :2], np.diag([0.25, 1]), atol=0.01)
    by_rows = cudasift.match(a.descriptors, b.descriptors, device=device)
    assert len(np.unique(a.xy[matches.indices[:, 0]] // 8, axis=0)) > len(
        np.unique(a.xy[by_rows.indices[:, 0]] // 8, axis=0)
    )
    listed = cudasift.Matcher("cpu").match_pairs_async([a, b], [(0, 1)])[0].trim()
    np.testing.assert_array_equal(listed.rows, matches.rows)


def test_two_kinds_of_descriptor_are_not_matched(image):
    plain, root = cudasift.extract(image), cudasift.extract(image, root_sift=True)
    with pytest.raises(ValueError, match=r"query has plain SIFT .* train has RootSIFT"):
        cudasift.match(plain, root)
    with pytest.raises(ValueError, match="RootSIFT"):
        cudasift.stack([plain, root])


@pytest.mark.parametrize("preset", ["opencv", "colmap", "quality", "steep"])
def test_files_keep_the_shapes_and_the_recipe(image, program, tmp_path, preset):
    source, ours, theirs = tmp_path / "a.png", tmp_path / "b.npy", tmp_path / "a.png.npy"
    cv2.imwrite(str(source), image[:90, :120])
    options = ["--max-features", 200, "--preset", preset, "--device", "cpu", "--draw"]
    assert program("extract", source, "-o", tmp_path, *options).returncode == 0
    features = cudasift.extract(source, preset=preset, max_features=200, device="cpu")
    assert_same(cudasift.load(theirs), features)
    features.save(ours)
    assert np.load(ours).dtype == np.load(theirs).dtype
    assert np.load(ours)["descriptor"].shape == (len(features), 128)
    is_root = preset != "opencv" or None
    assert cudasift.load(theirs).recipe == (is_root, preset == "steep")

    report = json.loads(program("match", ours, theirs, "--json").stdout)
    assert report["matches"] == len(cudasift.match(features, features))
    refusal = program("match", ours, source, "--preset", preset, "--no-root-sift").stderr
    assert (b"RootSIFT" in refusal) == bool(is_root)


def test_a_database_holds_the_shapes_in_six_columns(scenes, program, tmp_path):
    ours, theirs = tmp_path / "ours.db", tmp_path / "theirs.db"
    scene = cudasift.colmap(scenes, ours, preset="quality", max_features=300, device="cpu")
    assert [len(group) for group in scene.groups] == [3, 2, 1]
    options = ["--max-features", 300, "--preset", "quality", "--device", "cpu"]
    assert program("colmap", scenes, "-o", theirs, *options).returncode == 0
    assert database_rows(ours) == database_rows(theirs)
    assert program("colmap", scenes, "-o", theirs).returncode == 0, "the stored options apply"

    with contextlib.closing(sqlite3.connect(ours)) as database:
        query = "SELECT data FROM keypoints JOIN images USING (image_id) WHERE name = '9.png'"
        rows = np.frombuffer(database.execute(query).fetchone()[0], "float32").reshape(-1, 6)
    features = cudasift.extract(scenes / "9.png", preset="quality", max_features=300, device="cpu")
    radians = np.radians(features.keypoints[:, 3])
    axis = features.keypoints[:, 2, None] / 2 * np.column_stack([np.cos(radians), np.sin(radians)])
    np.testing.assert_allclose(
        rows[:, [2, 4]], np.einsum("nij,nj->ni", features.shapes, axis), atol=1e-3
    )
    pytest.importorskip("pycolmap")
    np.testing.assert_allclose(features.to_pycolmap()[0], rows, atol=1e-3)


def test_the_program_points_to_steep_and_scores_a_folder(image, program, tmp_path):
    first, second = tmp_path / "img1.png", tmp_path / "img2.png"
    cv2.imwrite(str(first), image)
    cv2.imwrite(str(second), cv2.resize(image, None, fx=0.2, fy=1, interpolation=cv2.INTER_AREA))
    np.savetxt(tmp_path / "H1to2p", [[0.2, 0, -0.4], [0, 1, 0], [0, 0, 1]])
    assert b"--preset steep" in program("match", first, second).stdout
    for preset, homographies in (("opencv", 0), ("steep", 1)):
        report = program("bench", tmp_path, "--only", "quality", "--preset", preset, "--json")
        total = json.loads(report.stdout)["quality"][-1]
        assert total["homographies"] == homographies
        assert (total["correct"] > 30) == bool(homographies)
