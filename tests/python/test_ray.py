"""cudasift.ray, on a cluster of two nodes that this file starts on loopback."""

import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from checks import assert_same, database_rows

import cudasift


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Even with its usage reports off, Ray's head says so to a server, and asks the clouds'
        # metadata addresses where it runs, unless it has no URL and finds a cluster's file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "")
        # At 0, on any system, Ray takes loopback for the machine's address. Read on import.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_TMPDIR", home)
        patch.delenv("RAY_ADDRESS", raising=False)
        ray = pytest.importorskip("ray")
        from ray.cluster_utils import Cluster

        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(
                    num_cpus=1, num_gpus=0, include_dashboard=False, node_ip_address="127.0.0.1"
                )
            ray.init(address=nodes.address)
            yield ray
        finally:
            ray.shutdown()
            nodes.shutdown()


def live_workers(ray, kind="FileWorker"):
    actors = ray._private.state.actors().values()
    return [each for each in actors if each["State"] == "ALIVE" and kind in each["ActorClassName"]]


def test_every_image_is_done_though_a_worker_is_killed(cluster, graffiti, tmp_path):
    from cudasift.ray import extract_folder

    source, output = tmp_path / "in", tmp_path / "out"
    images = {f"day {n % 3}/é{n}.png": graffiti[0][n : n + 400, :600] for n in range(120)}
    for name, pixels in images.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(source / name), pixels)
    (source / "bad.jpg").write_text("Not a picture.")

    def wait_for(condition):
        while not condition():
            assert not job.done(), job.result()
            time.sleep(0.02)

    with ThreadPoolExecutor() as threads:
        job = threads.submit(extract_folder, source, output.as_uri(), max_features=100)
        wait_for(lambda: len(list(output.rglob("*.npy"))) >= 12)
        # Held still, or it might do every image while the other worker is starting.
        victim = live_workers(cluster)[0]["Pid"]
        os.kill(victim, signal.SIGSTOP)
        try:
            wait_for(lambda: len(live_workers(cluster)) == 2)
            workers = live_workers(cluster)
        finally:
            os.kill(victim, signal.SIGKILL)
        assert len(list(output.rglob("*.npy"))) < len(images)
        summary = job.result()

    assert len({each["Address"]["NodeID"] for each in workers}) == 2
    assert list(summary.errors) == ["bad.jpg"]
    assert summary.features == dict.fromkeys(images, 100)
    assert sum(path.is_file() for path in output.glob("[!.]*/*")) == len(images)
    for name in list(images)[::10]:
        expected = cudasift.extract(images[name], device="cpu", max_features=100)
        np.testing.assert_array_equal(
            np.load(output / f"{name}.npy")["descriptor"], expected.descriptors
        )


@pytest.mark.usefixtures("cluster")
def test_files_are_done_or_refused_as_by_the_program(image, program, tmp_path, capsys):
    from cudasift.ray import main

    source = tmp_path / "in"
    (source / ".hidden").mkdir(parents=True)
    good = {
        "A.PNG": image,
        "deep.tiff": image.astype(np.uint16) * 257,
        "colour.bmp": np.dstack([image] * 3),
        "dark.png": image.astype(np.uint16) * 16,
        "float.tiff": image.astype(np.float32),
    }
    bad = {
        "half.jpg": image,
        "half.png": image,
        "empty.jpg": image,
    }
    for name, pixels in (good | bad | {".hidden/a.png": image}).items():
        cv2.imwrite(str(source / name), pixels)
    for name, size in [("half.jpg", 5000), ("half.png", 5000), ("empty.jpg", 0)]:
        os.truncate(source / name, size)
    (source / "notes.txt").write_text("Not a picture.")
    (source / "A.dng").write_bytes((source / "deep.tiff").read_bytes())
    cv2.imwritemulti(str(source / "stack.tif"), [image, image[::-1]])
    done = [*good, "stack.tif/0", "stack.tif/1"]

    assert main([str(source), "-o", str(tmp_path / "ray"), "--root-sift"]) == 1
    errors = capsys.readouterr().err
    assert all(f"cudasift: {name}: " in errors for name in bad)
    program("extract", source, "-o", tmp_path / "program", "--root-sift", "--device=cpu")
    for folder in ("ray", "program"):
        assert len(list((tmp_path / folder).rglob("*.npy"))) == len(done)
    for name in done:
        ours, theirs = (np.load(tmp_path / folder / f"{name}.npy") for folder in ("ray", "program"))
        np.testing.assert_array_equal(ours, theirs, strict=True)

    assert main([str(source), "-o", str(tmp_path / "ray"), "--device=cuda"]) == 1
    assert "no GPU" in capsys.readouterr().err


@pytest.mark.usefixtures("cluster")
def test_masks_apply_and_a_later_run_does_only_what_has_changed(image, tmp_path):
    from cudasift.ray import extract_folder

    source, output = tmp_path / "in", tmp_path / "out"
    masks, half = source / "masks", np.tri(*image.shape, dtype=np.uint8)
    masks.mkdir(parents=True)
    for name in "abcde":
        cv2.imwrite(str(source / f"{name}.png"), image)
    for name in "a.png.png", "b.png", "c.png", "d.png":
        cv2.imwrite(str(masks / name), half)

    def run(**options):
        before = {path: path.stat().st_mtime_ns for path in output.glob("*.npy")}
        summary = extract_folder(source, output, skip_done=True, **({"masks": masks} | options))
        after = {path: path.stat().st_mtime_ns for path in output.glob("*.npy")}
        return summary, "".join(sorted(path.name[0] for path, _ in after.items() - before.items()))

    summary, written = run()
    assert written == "abcd"
    assert "has no mask" in summary.errors.pop("e.png")
    assert not summary.errors
    assert_same(cudasift.load(output / "a.png.npy"), cudasift.extract(image, half, device="cpu"))

    cv2.imwrite(str(source / "b.png"), image[::-1])
    cv2.imwrite(str(masks / "c.png"), 1 - half)
    (output / "d.png.npy").write_bytes(b"")
    again, written = run()
    assert written == "bcd"
    assert again.features["a.png"] == summary.features["a.png"] > 0
    assert run(upright=True)[1] == "abcd"
    assert run(masks=masks / "c.png")[1] == "abcde"


@pytest.mark.parametrize("stage", ["extraction", "matching"])
def test_a_database_is_that_of_one_machine_though_a_worker_is_killed(
    cluster, graffiti, tmp_path, stage
):
    from cudasift.ray import colmap

    source, masks = tmp_path / "in", tmp_path / "masks"
    source.mkdir()
    masks.mkdir()
    for n in range(40):
        cv2.imwrite(str(source / f"{n}.png"), graffiti[0][5 * n : 5 * n + 400, :600])
        cv2.imwrite(str(masks / f"{n}.png.png"), np.tri(400, 600, 200 + n, np.uint8))
    (source / "bad.png").write_bytes((source / "0.png").read_bytes()[:5000])
    cv2.imwrite(str(masks / "bad.png.png"), np.ones((400, 600), np.uint8))
    options = {"masks": masks, "pairs": "similar", "neighbours": 20, "max_features": 1500}
    killed = []

    def kill_one(present, done, total):
        if present == stage and 0 < done < total and not killed:
            killed.extend(live_workers(cluster, "_SceneWorker"))
            os.kill(killed[0]["Pid"], signal.SIGKILL)

    with pytest.warns(RuntimeWarning, match="bad.png"):
        scene = colmap(source, tmp_path / "ray.db", progress=kill_one, **options)
    with pytest.warns(RuntimeWarning, match="bad.png"):
        expected = cudasift.colmap(source, tmp_path / "local.db", device="cpu", **options)
    assert killed
    assert scene == expected
    assert len(scene.groups) == 1
    assert database_rows(tmp_path / "ray.db") == database_rows(tmp_path / "local.db")
