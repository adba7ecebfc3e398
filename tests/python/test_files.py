"""Image files, which the package reads as the program does."""

import cv2
import numpy as np
import pytest
from checks import assert_same

import cudasift


@pytest.fixture
def files(image, tmp_path):
    holes = np.where(np.arange(image.shape[1]) < 100, 0, 255).astype(np.uint8) + 0 * image
    pictures = {
        "plain.jpg": image,
        "é \udcff.png": image,
        "cutout.png": np.dstack([image, image, image, holes]),
        "twelve.png": image.astype(np.uint16) * 16,
        "signed.tif": image.astype(np.int16) * 8 - 1000,
        "float.tif": np.where(holes, image / 640, np.nan).astype(np.float32),
        "lossless.webp": image,
    }
    (tmp_path / "in").mkdir()
    for name, pixels in pictures.items():
        path = tmp_path / "in" / name
        path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return sorted((tmp_path / "in").iterdir())


def test_paths_and_bytes_give_the_programs_bytes(device, files, program, tmp_path):
    assert program("extract", *files, "-o", tmp_path, "--device", device).returncode == 0
    with cudasift.Dispatcher([device]) as pool:
        for path, mapped in zip(files, pool.map(files), strict=True):
            features = cudasift.extract(path, device=device)
            assert len(features) > 50
            features.save(tmp_path / "saved.npy")
            expected = tmp_path / f"{path.name}.npy"
            assert (tmp_path / "saved.npy").read_bytes() == expected.read_bytes()
            assert_same(mapped, features)
            assert_same(pool.submit(path.read_bytes()).result(), features)
            assert_same(cudasift.extract(str(path), device=device), features)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.int32, np.uint32, np.float32, ">i2"])
def test_deep_arrays_need_no_levels(device, image, dtype):
    expected = cudasift.extract(image.astype(np.uint16) * 4 + 29000, device=device)
    assert len(expected) > 100
    deep = (image.astype(int) * 4 + 29000).astype(dtype)
    assert_same(cudasift.extract(deep, device=device), expected)
    given = cudasift.extract(deep, black_level=29000, white_level=30020, device=device)
    assert_same(given, cudasift.extract(image, device=device))


def test_a_mask_adds_to_the_holes(files, image):
    mask = np.zeros(image.shape, bool)
    mask[:90] = True
    features = cudasift.extract(files[0], mask, device="cpu")
    assert files[0].name == "cutout.png"
    assert features.keypoints[:, 0].min() > 99
    assert features.keypoints[:, 1].max() < 90
    with cudasift.Dispatcher(["cpu"]) as pool:
        assert_same(pool.submit(files[0], mask).result(), features)


def test_pages_and_pixels(image, tmp_path):
    pages = [image, image[::-1].astype(np.uint16) * 257]
    stack = tmp_path / "stack.tif"
    cv2.imwritemulti(str(stack), pages)
    assert cudasift.count_pages(stack) == 2
    for page, pixels in enumerate(pages):
        np.testing.assert_array_equal(cudasift.read_image(stack, page), pixels, strict=True)
        assert_same(cudasift.extract(stack, page=page), cudasift.extract(pixels))
    with pytest.raises(OSError, match=r"stack\.tif: .* page="):
        cudasift.extract(stack)


def test_a_bad_file_or_option_is_named(tmp_path):
    with pytest.raises(OSError, match=r"absent\.jpg: No such file"):
        cudasift.read_image(tmp_path / "absent.jpg")
    with cudasift.Dispatcher(["cpu"]) as pool:
        with pytest.raises(OSError, match="not an image"):
            pool.submit(b"Not a picture.").result()
        with pytest.raises(TypeError, match="no option 'white'"):
            pool.submit("a.png", white=9)
