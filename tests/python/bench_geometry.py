"""Scores the estimators beside PoseLib's and OpenCV's, on the same matches: bench_geometry.py DATA

DATA is the folder of CUDASIFT_DATA. It needs `pip install poselib`. Each CPU time is one thread's.
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import poselib

import cudasift

DEVICES = ["cpu", *cudasift.cuda_devices()[:1]]
Array = np.ndarray


class Pair(NamedTuple):
    a: cudasift.Features
    b: cudasift.Features
    matches: Array
    truth: Any
    frame: Array  # The camera's matrix for a pose, and A's corners for a homography.

    def ends(self) -> tuple[Array, Array]:
        in_a, in_b = self.a.keypoints[self.matches[:, 0]], self.b.keypoints[self.matches[:, 1]]
        return in_a[:, :2].astype(float), in_b[:, :2].astype(float)


def posed_pairs(data: Path, **options: Any) -> Iterator[Pair]:
    """Each photograph with its next five."""
    for folder in (data / "fountain", data / "courtyard"):
        views = []
        for line in (folder / "cameras.txt").read_text().splitlines():
            name, *numbers = line.split()
            fx, fy, cx, cy, *pose = map(float, numbers)
            features = cudasift.extract(folder / name, **options)
            views.append((features, np.reshape(pose[:9], (3, 3)), np.array(pose[9:])))
        camera = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        for i, (a, rotation_a, translation_a) in enumerate(views):
            for b, rotation_b, translation_b in views[i + 1 : i + 6]:
                rotation = rotation_b @ rotation_a.T
                matches = cudasift.match(a, b, ratio=0.85, symmetric=True).indices
                truth = (rotation, translation_b - rotation @ translation_a)
                yield Pair(a, b, matches, truth, camera)


def corners_of(width: int, height: int) -> Array:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], float)


def transfer(matrix: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points[None], matrix)[0]


def planar_pair(first: Array, second: Array, truth: Array) -> Pair:
    a, b = cudasift.extract(first), cudasift.extract(second)
    return Pair(a, b, cudasift.match(a, b).indices, truth, corners_of(*first.shape[::-1]))


def oxford_pairs(data: Path) -> Iterator[Pair]:
    for folder, k in itertools.product(sorted((data / "oxford").iterdir()), range(2, 7)):
        first, second = (cudasift.read_image(folder / f"img{i}.png") for i in (1, k))
        yield planar_pair(first, second, np.loadtxt(folder / f"H1to{k}p"))


def steep_pairs(data: Path) -> Iterator[Pair]:
    """Photographs, and noisy views of them in which each corner moves by up to 40% of a side."""
    random = np.random.default_rng(1)
    for file in sorted((data / "courtyard").glob("*.jpg")) * 3:
        image = cv2.resize(cudasift.read_image(file), (768, 512), interpolation=cv2.INTER_AREA)
        corners = corners_of(768, 512)
        moved = corners + 2 * (corners.mean(0) - corners) * random.uniform(0, 0.4, (4, 2))
        truth = cv2.getPerspectiveTransform(corners.astype("f"), moved.astype("f"))
        view = cv2.warpPerspective(cv2.GaussianBlur(image, (0, 0), 1), truth, (768, 512))
        noisy = (view + random.normal(0, 6, view.shape)).clip(0, 255).astype(np.uint8)
        yield planar_pair(image, noisy, truth)


def corner_error(pair: Pair, matrix: Array) -> float:
    apart = transfer(matrix, pair.frame) - transfer(pair.truth, pair.frame)
    return np.linalg.norm(apart, axis=1).mean()


def pose_error(pair: Pair, pose: tuple[Array, Array]) -> float:
    (rotation, translation), (true_rotation, true_translation) = pose, pair.truth
    turn = np.linalg.norm(cv2.Rodrigues(rotation @ true_rotation.T)[0])
    across = np.linalg.norm(np.cross(translation, true_translation))
    return np.degrees(max(turn, np.arctan2(across, translation @ true_translation)))


def fundamental_error(pair: Pair, fit: tuple[Array, Array]) -> float:
    matrix, inliers = fit
    a, b = (ends[np.array(inliers, bool).ravel()] for ends in pair.ends())
    _, rotation, translation, *_ = cv2.recoverPose(
        pair.frame.T @ matrix @ pair.frame, a, b, pair.frame, distanceThresh=1e6
    )
    return pose_error(pair, (rotation, translation.ravel()))


def ours(model: str, threshold: float, read: Callable[[Any], Any]) -> dict[str, Callable]:
    def solver(device: str) -> Callable[[Pair], Any]:
        estimator = cudasift.Estimator(device, model=model, threshold=threshold, threads=1)

        def solve(pair: Pair) -> Any:
            camera = pair.frame if model == "essential" else None
            fit = estimator.fit(pair.a, pair.b, pair.matches, camera=camera)
            return fit and read(fit)

        return solve

    return {f"cudasift on {device}": solver(device) for device in DEVICES}


def poselib_pose(pair: Pair) -> tuple[Array, Array]:
    values = pair.frame[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    camera = {"model": "PINHOLE", "width": 0, "height": 0, "params": values}
    pose, _ = poselib.estimate_relative_pose(
        *pair.ends(), camera, camera, {"max_epipolar_error": 1.0}
    )
    return pose.R, pose.t


def poselib_fundamental(pair: Pair) -> tuple[Array, Array]:
    matrix, report = poselib.estimate_fundamental(*pair.ends(), {"max_epipolar_error": 1.0})
    return matrix, report["inliers"]


def poselib_homography(pair: Pair) -> Array:
    return poselib.estimate_homography(*pair.ends(), {"max_reproj_error": 3.0})[0]


def magsac_homography(pair: Pair) -> Array | None:
    return cv2.findHomography(*pair.ends(), cv2.USAC_MAGSAC, 3.0, maxIters=10_000)[0]


def compare(
    title: str, pairs: list[Pair], solvers: dict[str, Callable], error: Callable, *limits: float
) -> None:
    print(f"{title}, {len(pairs)} pairs")
    for name, solve in solvers.items():
        start = time.thread_time()
        fits = [solve(pair) if len(pair.matches) >= 8 else None for pair in pairs]
        milliseconds = 1000 * (time.thread_time() - start) / len(pairs)
        results = zip(pairs, fits, strict=True)
        errors = np.array([np.inf if fit is None else error(pair, fit) for pair, fit in results])
        scores = (
            f"AUC {100 * np.fmax(1 - errors / limit, 0).mean():.1f} with {np.sum(errors <= limit)}"
            f" within {limit}"
            for limit in limits
        )
        print(f"  {name:20}", *scores, f"{milliseconds:.2f} ms a pair", sep="   ", flush=True)


def main(data: Path) -> None:
    cv2.setNumThreads(1)
    solvers = ours("homography", 3, lambda fit: fit.matrix)
    solvers |= {"PoseLib": poselib_homography, "MAGSAC": magsac_homography}
    compare("Homography, Oxford", list(oxford_pairs(data)), solvers, corner_error, 3, 5)
    compare("Homography, steep views", list(steep_pairs(data)), solvers, corner_error, 3, 5)

    pairs = list(posed_pairs(data, root_sift=True, contrast_threshold=0.02, max_features=8000))
    solvers = ours("essential", 1, lambda fit: (fit.rotation, fit.translation))
    compare("Essential", pairs, solvers | {"PoseLib": poselib_pose}, pose_error, 1, 5)
    solvers = ours("fundamental", 1, lambda fit: (fit.matrix, fit.inliers))
    compare(
        "Fundamental", pairs, solvers | {"PoseLib": poselib_fundamental}, fundamental_error, 1, 5
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
