"""Scores the presets beyond `cudasift bench --only quality`: bench_quality.py DATA

DATA is the folder of CUDASIFT_DATA. It needs `pip install poselib`, and is slow without a GPU.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from bench_geometry import Array, corners_of, pose_error, posed_pairs, transfer

import cudasift

SIZE = (800, 600)


def scenes(data: Path) -> dict[str, Array]:
    """One photograph of each place."""
    files = [*sorted(data.glob("oxford/*/img1.png")), *sorted(data.glob("bench/*"))]
    files += [data / "fountain/0005.jpg", min(data.glob("survey/*"))]
    return {
        str(file): cv2.resize(cudasift.read_image(file), SIZE, interpolation=cv2.INTER_AREA)
        for file in files
    }


def slanted(image: Array, degrees: float, random: np.random.Generator) -> tuple[Array, Array]:
    """A noisy view from three widths away, in any direction and with any roll; and its matrix."""
    tilt, direction, roll = np.radians(degrees), *random.uniform(0, 2 * np.pi, 2)
    axis = np.array([np.cos(direction), np.sin(direction), 0])
    rotation = cv2.Rodrigues(np.array([0, 0, roll]))[0] @ cv2.Rodrigues(tilt * axis)[0]
    distance, (x, y) = 3 * SIZE[0], np.array(SIZE) / 2
    camera = np.array([[distance, 0, x], [0, distance, y], [0, 0, 1]])
    plane = np.column_stack([rotation[:, :2], [0, 0, distance]])
    truth = camera @ plane @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
    finer = np.array([[5, 0, 2], [0, 5, 2], [0, 0, 1]])
    view = cv2.warpPerspective(image, finer @ truth, (5 * SIZE[0], 5 * SIZE[1]), borderValue=110)
    view = cv2.resize(view, SIZE, interpolation=cv2.INTER_AREA)
    view = cv2.GaussianBlur(view, (0, 0), 0.6) + random.normal(0, 3, view.shape)
    return view.clip(0, 255).astype(np.uint8), truth


def steep_pairs(data: Path, first: float, second: float) -> Iterator[tuple[Array, Array, Array]]:
    """Two views of each scene, twice, and where its corners lie in each."""
    random = np.random.default_rng(1)
    for image in [*scenes(data).values()] * 2:
        (a, to_a), (b, to_b) = (slanted(image, degrees, random) for degrees in (first, second))
        yield a, b, np.array([transfer(matrix, corners_of(*SIZE)) for matrix in (to_a, to_b)])


def score_steep(data: Path, variants: dict[str, dict[str, Any]]) -> None:
    for degrees in ((0, 60), (0, 70), (0, 80), (70, 70), (78, 78)):
        pairs = list(steep_pairs(data, *degrees))
        for name, options in variants.items():
            errors = []
            for first, second, (in_a, in_b) in pairs:
                a, b = (cudasift.extract(image, **options) for image in (first, second))
                fit = cudasift.fit(a, b, cudasift.match(a, b))
                apart = transfer(fit.matrix, in_a) - in_b if fit else np.full((1, 2), np.inf)
                errors.append(np.linalg.norm(apart, axis=1).mean())
            good = np.sum(np.array(errors) < 3)
            print(f"{degrees} degrees, {name}: {good} of {len(pairs)} within 3 px")


def count_false_models(data: Path, preset: str) -> None:
    features = {name: cudasift.extract(each, preset=preset) for name, each in scenes(data).items()}
    models = ("translation", "rigid", "similarity", "affine", "homography", "fundamental")
    pairs = list(itertools.permutations(features, 2))
    found = []
    for names, model in itertools.product(pairs, (*models, "essential")):
        a, b = (features[name] for name in names)
        camera = (800, 800, 400, 300) if model == "essential" else None
        if fit := cudasift.fit(a, b, cudasift.match(a, b), model, camera=camera):
            found.append((*names, model, int(fit.inliers.sum())))
    print(f"{preset}: {len(found)} models on {len(pairs)} unrelated pairs", *found[:9], sep="\n  ")


def score_poses(data: Path, name: str, **options: Any) -> None:
    errors = []
    for pair in posed_pairs(data, **options):
        fit = cudasift.fit(
            pair.a, pair.b, pair.matches, "essential", camera=pair.frame, threshold=1
        )
        errors.append(pose_error(pair, (fit.rotation, fit.translation)) if fit else np.inf)
    scores = (100 * np.fmax(1 - np.array(errors) / limit, 0).mean() for limit in (1, 5))
    print(f"Poses, {name}: AUC {{:.1f}} at 1 degree and {{:.1f}} at 5".format(*scores))


def main(data: Path) -> None:
    for count in (2000, 7000):
        # So low a threshold lets each image reach the count.
        plain = {"root_sift": True, "contrast_threshold": 0.005, "max_features": count}
        score_poses(data, f"{count} of RootSIFT", **plain)
        score_poses(data, f"{count} of quality", preset="quality", max_features=count)
    presets = ("opencv", "quality", "steep")
    score_steep(data, {preset: {"preset": preset} for preset in presets})
    for preset in presets:
        count_false_models(data, preset)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
