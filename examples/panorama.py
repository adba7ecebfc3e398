"""Stitches a panorama with cv2 from cudasift's features: panorama.py OUTPUT IMAGE..."""

import sys
from typing import Any

import cv2
import numpy as np

import cudasift


def find_cameras(images: list[Any]) -> Any:
    features = [
        cudasift.extract(image, channels="bgr", max_features=2000).to_cv_image_features(index)
        for index, image in enumerate(images)
    ]
    matches = cv2.detail.BestOf2NearestMatcher().apply2(features)
    is_found, cameras = cv2.detail.HomographyBasedEstimator().apply(features, matches, None)
    if is_found:
        for camera in cameras:
            camera.R = camera.R.astype(np.float32)
        is_found, cameras = cv2.detail.BundleAdjusterRay().apply(features, matches, cameras)
    if not is_found:
        sys.exit("the images do not form one panorama")
    return cameras


def blend(images: list[Any], cameras: Any) -> Any:
    warper = cv2.PyRotationWarper("spherical", np.median([camera.focal for camera in cameras]))
    parts = []
    for image, camera in zip(images, cameras, strict=True):
        view = camera.K().astype(np.float32), camera.R
        whole = np.full(image.shape[:2], 255, np.uint8)
        corner, pixels = warper.warp(image, *view, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
        _, mask = warper.warp(whole, *view, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        parts.append((pixels.astype(np.int16), mask, corner))
    corners, sizes = [part[2] for part in parts], [part[1].shape[::-1] for part in parts]
    blender = cv2.detail.FeatherBlender()
    blender.prepare(cv2.detail.resultRoi(corners=corners, sizes=sizes))
    for part in parts:
        blender.feed(*part)
    return blender.blend(None, None)[0].clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    photographs = [cv2.imread(name) for name in sys.argv[2:]]
    cv2.imwrite(sys.argv[1], blend(photographs, find_cameras(photographs)))
