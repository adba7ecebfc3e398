import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from checks import skip_or_fail

import cudasift

OPENCV_DOC = Path("/usr/share/doc/opencv-doc/examples/data")


def need_gpu():
    if not cudasift.cuda_devices():
        skip_or_fail("no GPU")
    return "cuda:0"


@pytest.fixture
def gpu():
    return need_gpu()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else need_gpu()


@pytest.fixture(scope="session")
def graffiti():
    """Two views of a wall, and the true homography between them."""
    if data := os.environ.get("CUDASIFT_DATA"):
        folder = Path(data) / "oxford/graf"
        files, truth = [folder / "img1.png", folder / "img3.png"], np.loadtxt(folder / "H1to3p")
    else:
        files = [OPENCV_DOC / "graf1.png", OPENCV_DOC / "graf3.png"]
        storage = cv2.FileStorage(str(OPENCV_DOC / "H1to3p.xml"), cv2.FILE_STORAGE_READ)
        truth = storage.getFirstTopLevelNode().mat()
    return *[cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files], truth


@pytest.fixture
def image(graffiti):
    return graffiti[0][200:380, 300:540].copy()


@pytest.fixture
def scenes(graffiti, tmp_path):
    """A folder with three views of one thing, two of another, and one of a third."""
    wall, folder = graffiti[0], tmp_path / "photos"
    (folder / "é").mkdir(parents=True)
    views = {f"é/{n}.png": wall[10 * n : 10 * n + 260, :340] for n in range(3)}
    views |= {f"{9 + n}.png": wall[340:, 400 + 20 * n : 740 + 20 * n] for n in range(2)}
    for name, pixels in (views | {"lone.png": wall[:300, 440:]}).items():
        cv2.imwrite(str(folder / name), pixels)
    return folder


@pytest.fixture
def program():
    """Runs the C++ program."""
    path = os.environ.get("CUDASIFT_PROGRAM") or pytest.skip("needs CUDASIFT_PROGRAM")
    return lambda *arguments: subprocess.run([path, *map(str, arguments)], capture_output=True)
