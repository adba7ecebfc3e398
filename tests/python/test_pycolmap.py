"""Our databases beside COLMAP 4, which converts whatever it opens."""

import shutil

import cv2
import numpy as np
import pytest
from checks import assert_like_colmap, database_rows

import cudasift

pycolmap = pytest.importorskip("pycolmap")


def load_for_mapping(path):
    with pycolmap.Database.open(path) as database:
        return pycolmap.DatabaseCache.create(database, pycolmap.DatabaseCacheOptions())


@pytest.mark.parametrize("maker", ["cudasift", "colmap"])
def test_both_take_turns_on_one_database(graffiti, tmp_path, maker):
    photos, database = tmp_path / "photos", tmp_path / "scene.db"
    photos.mkdir()

    def add(number):
        view = graffiti[0][20 * number : 20 * number + 300, :400]
        cv2.imwrite(str(photos / f"{number}.png"), view)

    if maker == "colmap":
        pycolmap.Database.open(database).close()
    add(0)
    add(1)
    cudasift.colmap(photos, database, device="cpu")
    add(2)
    pycolmap.extract_features(database, photos, device=pycolmap.Device.cpu)
    # The mapper loads it at once: every image has its frame.
    shutil.copy(database, tmp_path / "copy.db")
    assert load_for_mapping(tmp_path / "copy.db").num_images() == 2

    before = database_rows(database)
    add(3)
    assert len(cudasift.colmap(photos, database, device="cpu").pairs) == 6
    for table, rows in database_rows(database).items():
        assert set(rows) >= set(before[table])
    assert load_for_mapping(database).num_images() == 4
    with pycolmap.Database.open(database) as opened:
        geometry = opened.read_two_view_geometry(1, 4)
    assert geometry.config == pycolmap.TwoViewGeometryConfiguration.PLANAR_OR_PANORAMIC
    np.testing.assert_allclose(geometry.H @ [200, 150, 1], [200, 90, 1], atol=0.2)

    (photos / "2.png").unlink()
    assert len(cudasift.colmap(photos, database, device="cpu", prune=True).pairs) == 3
    assert load_for_mapping(database).num_images() == 3


def test_features_become_rows_like_colmaps_own(graffiti, tmp_path):
    keypoints, descriptors = cudasift.extract(graffiti[0], root_sift=True).to_pycolmap()
    with pycolmap.Database.open(tmp_path / "scene.db") as database:
        camera = pycolmap.Camera(
            model="SIMPLE_PINHOLE", width=800, height=640, params=[800, 400, 320]
        )
        image = database.write_image(
            pycolmap.Image(name="a", camera_id=database.write_camera(camera))
        )
        database.write_keypoints(image, keypoints)
        database.write_descriptors(image, descriptors)
        stored = database.read_keypoints(image), database.read_descriptors(image).data / 512
    assert_like_colmap(graffiti[0], *stored)
