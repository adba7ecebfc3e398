import gc
import multiprocessing
import pickle
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from checks import assert_same

import cudasift
from cudasift._inputs import frame


def test_saves_what_the_program_writes(device, image, program, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), image)
    options = "--layers=4 --sigma=1.4 --max-features=99 --keep=largest --root-sift --no-doubling"
    program("extract", tmp_path / "a.png", "-o", tmp_path, "--device", device, *options.split())
    features = cudasift.extract(
        image,
        device=device,
        layers=4,
        sigma=1.4,
        max_features=99,
        keep="largest",
        root_sift=True,
        double_image=False,
    )
    features.save(tmp_path / "python.npy")
    expected = np.load(tmp_path / "a.png.npy")
    assert len(expected) == 99
    np.testing.assert_array_equal(np.load(tmp_path / "python.npy"), expected, strict=True)


def test_gives_opencvs_keypoints(device, image):
    features = cudasift.extract(image, device=device)
    assert features.keypoints.dtype == np.float32
    assert features.keypoints.shape == (len(features), 5)
    assert features.descriptors.dtype == np.uint8

    def table(keypoints, shift):
        return np.array(
            [
                (
                    k.pt[0] - shift,
                    k.pt[1] - shift,
                    k.size,
                    k.angle / 20,
                    100 * k.response,
                    k.octave % 65536,
                )
                for k in keypoints
            ]
        )

    ours, theirs = (
        table(features.to_cv_keypoints(), 0),
        table(cv2.SIFT.create().detect(image), 0.25),
    )
    nearest = np.abs(theirs[:, None] - ours).max(axis=2).min(axis=1)
    assert np.mean(nearest < 0.05) > 0.99


def test_any_strided_view_gives_the_result_of_its_copy(device, image):
    extractor = cudasift.Extractor(device)
    colour = np.dstack([image, image[::-1], image[:, ::-1], image])
    random = np.random.default_rng(1)
    for _ in range(30):
        rows, columns = (
            slice(random.integers(80, 100), None, random.choice([1, 1, 2, -1])) for _ in "yx"
        )
        view = colour[
            rows, columns, [0, slice(1), slice(3), slice(4), slice(2, None, -1)][random.integers(5)]
        ]
        view = view.swapaxes(0, 1) if random.random() < 0.2 else view
        assert_same(*[extractor.extract(each, channels="rgb") for each in (view, view.copy())])


def test_reads_any_array_in_host_memory(image):
    expected = cudasift.extract(image)
    for protocol in (["__array_interface__"], ["__dlpack__", "__dlpack_device__"]):
        foreign = types.SimpleNamespace(**{name: getattr(image, name) for name in protocol})
        assert_same(cudasift.extract(foreign), expected)


def test_reads_each_order_of_colours(device, image):
    bgr = np.dstack([image, image[::-1], image[:, ::-1]])
    expected = cudasift.extract(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), device=device)
    rgba = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA)
    bgra = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    for pixels, channels in [(bgr, "bgr"), (bgr[..., ::-1], "rgb"), (rgba, "rgba"), (bgra, "bgr")]:
        assert_same(cudasift.extract(pixels, channels=channels, device=device), expected)


@pytest.mark.parametrize("dtype", ["uint16", ">u2", "float16", "float32", "float64"])
def test_reads_each_type(image, dtype):
    image.flags.writeable = False
    features = cudasift.extract(image.astype(dtype), white_level=np.float32(255), device="cpu")
    assert_same(features, cudasift.extract(image, device="cpu"))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_a_mask_keeps_the_features_on_its_non_zero_pixels(device, image, dtype):
    mask = np.zeros(image.shape, dtype)
    mask[:, :100] = 256 if dtype is np.int64 else 1
    everything = cudasift.extract(image, device=device)
    assert_same(
        cudasift.extract(image, mask, device=device), everything[everything.keypoints[:, 0] < 99.5]
    )


def test_detects_and_describes_apart(device, image):
    extractor = cudasift.Extractor(device)
    expected, detected = extractor.extract(image), extractor.detect(image)
    assert detected.descriptors.shape == (len(expected), 0)
    np.testing.assert_array_equal(extractor.describe(image, detected), expected.descriptors)
    by_size = extractor.describe(image, expected.keypoints[:, :4].astype(float))
    assert np.mean((by_size == expected.descriptors).all(axis=1)) > 0.9


def test_float_descriptors_hold_the_values_of_the_bytes(device, image):
    expected = cudasift.extract(image, device=device).descriptors.astype(np.float32)
    extractor = cudasift.Extractor(device, float_descriptors=True)
    features = cudasift.extract(image, device=device, float_descriptors=True)
    results = [
        features.descriptors,
        extractor.describe(image, features),
        extractor.extract_batch([image, image])[1].descriptors,
    ]
    if device == "cpu":
        results.append(extractor.extract_async([image, image])[1].trim().descriptors)
    for descriptors in results:
        np.testing.assert_array_equal(descriptors, expected, strict=True)


def test_a_flat_image_gives_empty_arrays(device):
    features = cudasift.extract(np.zeros((1, 1), np.uint8), device=device)
    assert (features.keypoints.shape, features.descriptors.shape) == ((0, 5), (0, 128))
    assert features.to_cv_keypoints() == []
    assert cudasift.homography(features, features, cudasift.match(features, features)) is None


def test_results_outlive_their_extractor_and_pickle(image):
    features = cudasift.Extractor("cpu").extract(image)
    copy = pickle.loads(pickle.dumps(features))
    gc.collect()
    cudasift.extract(image[::-1], device="cpu")
    assert_same(features, copy)


def test_enqueuing_pads_an_image_or_a_batch(image):
    extractor = cudasift.Extractor("cpu")
    images = np.stack([image, image[::-1], 0 * image])
    expected = [extractor.extract(each) for each in images]
    for batch in (images, images[..., None], list(images)):
        padded = extractor.extract_async(batch, capacity=1000)
        assert padded.descriptors.shape == (3, 1000, 128)
        assert padded.count.tolist() == [len(each) for each in expected]
        for one, features in zip(padded, expected, strict=True):
            assert_same(one.trim(), features)
            assert not one.keypoints[len(features) :].any()
            assert not one.descriptors[len(features) :].any()

    masks = [np.ones_like(image), np.zeros_like(image), None]
    assert extractor.extract_async(images, masks).count.tolist() == [len(expected[0]), 0, 0]
    small = extractor.extract_async(image, capacity=7)
    assert (small.count, small.found, small.status) == (
        7,
        len(expected[0]),
        cudasift.Status.TRUNCATED,
    )


GREY = np.zeros((20, 30), np.uint8)


@pytest.mark.parametrize(
    ("pixels", "arguments", "error", "naming"),
    [
        (None, {}, TypeError, "image is a NoneType"),
        ([[0]], {}, TypeError, "image is a list"),
        (GREY.astype(int), {}, TypeError, "int64"),
        (GREY, {"white_level": 9, "black_level": 9}, ValueError, "white_level"),
        (GREY[:0], {}, ValueError, "height is 0"),
        (GREY[0], {}, ValueError, r"shape \(30,\)"),
        (np.broadcast_to(np.uint8(0), (100_000, 100_000)), {}, ValueError, "limit"),
        (np.dstack([GREY] * 2), {}, ValueError, "channels last"),
        (np.stack([GREY] * 5), {"channels": "rgb"}, ValueError, "channels last"),
        (np.dstack([GREY] * 3), {}, ValueError, "'rgb' or channels='bgr'"),
        (np.dstack([GREY] * 3), {"channels": "rgba"}, ValueError, "3 channels"),
        (GREY, {"channels": "hsv"}, ValueError, "hsv"),
        (GREY, {"mask": GREY.T}, ValueError, "mask is 20x30"),
        (GREY, {"mask": GREY[:0, :0]}, ValueError, "mask"),
        (GREY, {"layers": 0}, ValueError, "layers is 0"),
        (GREY, {"layers": 2.5}, TypeError, "layers is 2.5"),
        (GREY, {"keep": "some"}, ValueError, "some"),
        (GREY, {"nfeatures": 5}, TypeError, "nfeatures"),
        (GREY, {"device": "tpu"}, ValueError, "tpu"),
        (GREY, {"device": "cuda:99"}, cudasift.DeviceUnavailable, "cuda:99"),
    ],
)
def test_bad_input_is_named(pixels, arguments, error, naming):
    with pytest.raises(error, match=naming):
        cudasift.extract(pixels, **arguments)


def test_threads_may_share_an_extractor(device, image):
    extractor = cudasift.Extractor(device)
    images = [image[:, offset:] for offset in range(16)]
    with ThreadPoolExecutor(4) as threads:
        shared = threads.map(extractor.extract, images)
        one_line = threads.map(lambda each: cudasift.extract(each, device=device), images)
    cudasift.free_memory()
    for each, first, second in zip(images, shared, one_line, strict=True):
        assert_same(first, extractor.extract(each))
        assert_same(second, first)


def test_releases_the_gil(graffiti):
    extractor = cudasift.Extractor("cpu", threads=1)
    worker = threading.Thread(target=extractor.extract, args=[np.tile(graffiti[0], (2, 2))])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The worker then keeps the GIL until it gives it up itself.
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_makes_objects_of_its_own(image):
    expected = cudasift.extract(image, device="cpu")
    inherited = [cudasift.Extractor("cpu")]

    def child():
        assert_same(cudasift.extract(image, device="cpu"), expected)
        with pytest.raises(RuntimeError, match="fork"):
            inherited.pop().extract(image)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_how_to_get_a_gpu(gpu, image):
    cudasift.extract(image, device=gpu)

    def child():
        with pytest.raises(RuntimeError, match="spawn"):
            cudasift.extract(image)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_imports_numpy_alone():
    others = {"cupy", "cv2", "ray", "torch", "typing_extensions"}
    code = f"import sys, cudasift; print({others} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_channels_first_is_one_colour_image(image):
    extractor = cudasift.Extractor("cpu")
    planes = np.stack([image, image[::-1], image[:, ::-1]])
    expected = extractor.extract(np.dstack(planes), channels="rgb")
    assert_same(extractor.extract_async(planes, channels="rgb").trim(), expected)
    assert_same(extractor.extract(planes, channels="rgb"), expected)
    assert_same(extractor.extract_async(planes[None], channels="rgb")[0].trim(), expected)
    assert extractor.extract_async(planes).count.shape == (3,)


def test_reversed_channels_are_read_in_place(image):
    bgr = np.dstack([image, image[::-1], image[:, ::-1]])
    rgb = bgr[..., ::-1]
    assert np.shares_memory(frame(rgb, None, {"channels": "rgb"}).arrays[0], bgr)
    expected = cudasift.extract(rgb.copy(), channels="rgb")
    assert_same(cudasift.extract(rgb, channels="rgb"), expected)
    batch = cudasift.Extractor("cpu").extract_async(
        np.stack([0 * bgr, bgr])[::-1, ..., ::-1], channels="rgb"
    )
    assert_same(batch[0].trim(), cudasift.extract(bgr, channels="bgr", device="cpu"))
    assert batch[1].count == 0


def test_the_waiting_batch_gives_each_lone_result(device, image):
    extractor = cudasift.Extractor(device)
    stack, mask = np.stack([image, image[::-1], 0 * image]), image > 100
    for images, masks in [(stack, mask), ([image[:90], image.T], None)]:
        for features, each in zip(extractor.extract_batch(images, masks), images, strict=True):
            assert_same(features, extractor.extract(each, masks))
