"""Times Python's calls beside the same calls in C++: bench_overhead.py PROGRAM IMAGE..."""

import itertools
import json
import statistics
import subprocess
import sys
import time

import cupy
import cv2
import torch

import cudasift

SECONDS = 0.1
ROUNDS = 5  # The host's speed drifts, so C++ and Python take turns.
FRAMES = 4  # They take turns, as in the C++ benchmark.


def median_microseconds(work):
    for _ in range(2 * FRAMES):
        result = work()
    times, end = [], time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        result = work()  # Like a caller, it keeps the last result during the next call.
        times.append(time.perf_counter() - start)
    del result
    return 1e6 * statistics.median(times)


def time_enqueued(extractor, image, capacity, upload, stream):
    frames = itertools.cycle([upload(image) for _ in range(FRAMES)])

    def work():
        result = extractor.extract_async(next(frames), capacity=capacity)
        stream.synchronize()
        return result

    return median_microseconds(work)


def measure(path, in_cpp):
    image, extractor = cv2.imread(path, cv2.IMREAD_GRAYSCALE), cudasift.Extractor("cuda")
    capacity = in_cpp["features"] * 5 // 4 + 1
    tensor, array = torch.from_numpy(image).cuda(), cupy.asarray(image)
    return {
        "C++ enqueued": 1000 * in_cpp["device_ms"],
        "PyTorch enqueued": time_enqueued(
            extractor, tensor, capacity, torch.clone, torch.cuda.current_stream()
        ),
        "CuPy enqueued": time_enqueued(
            extractor, image, capacity, cupy.asarray, cupy.cuda.get_current_stream()
        ),
        "PyTorch waiting": median_microseconds(lambda: extractor.extract(tensor)),
        "CuPy waiting": median_microseconds(lambda: extractor.extract(array)),
        "C++ waiting": 1000 * in_cpp["waiting_ms"],
        "NumPy waiting": median_microseconds(lambda: extractor.extract(image)),
    }


program, *paths = sys.argv[1:]
arguments = ["--only=extraction", "--no-opencv", "--json", "--device=cuda", f"--seconds={SECONDS}"]
rounds = {path: [] for path in paths}
for _ in range(ROUNDS):
    report = json.loads(subprocess.check_output([program, "bench", *paths, *arguments]))
    for path, row in zip(paths, report["images"], strict=True):
        rounds[path].append(measure(path, row))
print(f"Microseconds from the call to the finished result, on {report['device']}")
for path, times in rounds.items():
    medians = {name: statistics.median(each[name] for each in times) for name in times[0]}
    print(
        path,
        *(f"{name}: {value:.0f}" for name, value in medians.items()),
        sep=" | ",
    )
