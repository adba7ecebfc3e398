"""Times the drop-in and the PyTorch module beside their yardsticks, on a GPU.

bench_interfaces.py IMAGE, which must have 1024x768 pixels or more.
"""

import statistics
import sys
import time

import cv2
import numpy as np
import torch

import cudasift


def milliseconds(work):
    times = []
    for _ in range(15):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


image = cudasift.read_image(sys.argv[1])
ours, theirs, features = cudasift.SIFT_create(), cv2.SIFT_create(), cudasift.extract(image)
bgr = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
crops = np.stack([np.roll(image, 50 * i, 1)[:768, :1024] for i in range(16)])
batch = torch.tensor(crops, device="cuda")[:, None] / 255
module = cudasift.torch.SIFT()
extractor = cudasift.Extractor(max_features=4096, contrast_threshold=0.02, root_sift=True)
for name, work in {
    "cv2.SIFT": lambda: theirs.detectAndCompute(image, None),
    "SIFT_create": lambda: ours.detectAndCompute(image, None),
    "its KeyPoints alone": features.to_cv_keypoints,
    "packed colour": lambda: cudasift.extract(bgr, channels="bgr"),
    "reversed colour": lambda: cudasift.extract(bgr[..., ::-1], channels="rgb"),
    "torch.SIFT on 16 crops": lambda: module(batch),
    "the library's batch": lambda: extractor.extract_async(batch[:, 0], white_level=1),
}.items():
    print(f"{name}: {milliseconds(work):.2f} ms")
