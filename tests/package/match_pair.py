"""Matches two PGM files with the installed package, and checks the result against the truth."""

import sys
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import cudasift


def read_pgm(path):
    contents = Path(path).read_bytes()
    width, height = map(int, contents.split(maxsplit=3)[1:3])
    return np.frombuffer(contents[-width * height :], np.uint8).reshape(height, width)


a, b = (cudasift.extract(read_pgm(path)) for path in sys.argv[1:3])
fit = cudasift.homography(a, b, cudasift.match(a, b))
truth = np.array(ElementTree.parse(sys.argv[3]).find(".//data").text.split(), float).reshape(3, 3)
ours, true = (matrix @ [400, 320, 1] for matrix in (fit.b_from_a, truth))
error = np.linalg.norm(ours / ours[2] - true / true[2])
print(f"{fit.inliers.sum()} inliers, {error:.2f} px off, CUDA: {cudasift.built_with_cuda()}")
assert error < 3
assert cudasift.__version__ == metadata.version("cudasift")
assert Path(cudasift.__file__).with_name("py.typed").exists()
