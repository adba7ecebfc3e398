"""The jobs on a folder give what the program gives."""

import json
import os
import signal

import cv2
import numpy as np
import pytest
from checks import database_rows

import cudasift


def test_writes_the_programs_database_and_goes_on_with_its_options(scenes, program, tmp_path):
    ours, theirs = tmp_path / "ours.db", tmp_path / "theirs.db"
    cudasift.colmap(scenes, ours, device="cpu", max_features=300, pairs="none", ratio=0.75)
    scene = cudasift.colmap(scenes, ours, device="cpu")
    program("colmap", scenes, "-o", theirs, "--device=cpu", "--max-features=300", "--ratio=0.75")
    assert database_rows(ours) == database_rows(theirs)
    assert scene.features == 6 * 300
    with pytest.raises(OSError, match="--max-features 300, not 200"):
        cudasift.colmap(scenes, ours, max_features=200)


def test_tells_the_programs_pairs_and_groups(scenes, program, device):
    scene = cudasift.pairs(scenes, device=device, max_features=300)
    assert scene.groups == [["é/0.png", "é/1.png", "é/2.png"], ["9.png", "10.png"], ["lone.png"]]
    printed = program("pairs", scenes, "--json", f"--device={device}", "--max-features=300")
    expected = {"pairs": [pair._asdict() for pair in scene.pairs], "groups": scene.groups}
    assert json.loads(printed.stdout) == expected


def test_nothing_to_reconstruct_and_bad_options_raise(scenes, tmp_path):
    (tmp_path / "list").write_text("lone.png\n9.png\n")
    with pytest.raises(RuntimeError, match="nothing to reconstruct"):
        cudasift.colmap(scenes, tmp_path / "a.db", image_list=tmp_path / "list")
    with pytest.raises(TypeError, match="no option 'neighbors'"):
        cudasift.pairs(scenes, neighbors=3)
    with pytest.raises(ValueError, match="pairs is 'some'"):
        cudasift.pairs(scenes, pairs="some")
    with pytest.raises(OSError, match="absent"):
        cudasift.pairs(tmp_path / "absent")


def test_extracts_a_folder_and_warns_of_a_bad_file(scenes, tmp_path):
    (scenes / "bad.jpg").write_text("Not a picture.")
    with pytest.warns(RuntimeWarning, match="bad.jpg"):
        summary = cudasift.extract_folder(scenes, tmp_path / "out", max_features=50)
    assert summary.features == dict.fromkeys(scenes.rglob("*.png"), 50)
    assert len(summary.errors) == 1
    expected = cudasift.extract(scenes / "9.png", max_features=50).descriptors
    np.testing.assert_array_equal(np.load(tmp_path / "out/9.png.npy")["descriptor"], expected)

    (scenes / "bad.jpg").unlink()
    again = cudasift.extract_folder([scenes], tmp_path / "out", max_features=50, skip_done=True)
    assert again == ({}, [])


def test_ctrl_c_cancels_a_job_that_then_goes_on(graffiti, tmp_path):
    for n in range(24):
        cv2.imwrite(str(tmp_path / f"{n}.png"), graffiti[0][8 * n : 8 * n + 400, :600])
    options = {"device": "cpu", "threads": 1, "max_features": 2000, "pairs": "all"}
    seen = []

    def interrupt(stage, done, total):
        seen.append((stage, done, total))
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        cudasift.colmap(tmp_path, tmp_path / "a.db", progress=interrupt, **options)
    assert seen[0][::2] == ("extraction", 24)
    assert len(database_rows(tmp_path / "a.db")["matches"]) < 24 * 23 // 2
    assert len(cudasift.colmap(tmp_path, tmp_path / "a.db", **options).pairs) == 24 * 23 // 2
