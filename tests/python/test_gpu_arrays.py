"""PyTorch and CuPy arrays on the GPU. A missing library counts as a missing GPU does."""

import gc
import weakref

import numpy as np
import pytest
from checks import DOTS, assert_same, mean_error, need_module

import cudasift

HALF_A_SECOND_IN_CYCLES = 10**9


class Torch:
    def __init__(self):
        self.module = need_module("torch")
        self.array_type = self.module.Tensor

    def upload(self, array):
        return self.module.from_numpy(np.ascontiguousarray(array)).cuda()

    def side_stream(self):
        self.module.cuda.synchronize()
        return self.module.cuda.stream(self.module.cuda.Stream())

    def hold_stream(self):
        """Returns a function that tells whether the current stream is still held."""
        self.module.cuda._sleep(HALF_A_SECOND_IN_CYCLES)
        event = self.module.cuda.current_stream().record_event()
        return lambda: not event.query()


class Cupy:
    def __init__(self):
        self.module = need_module("cupy")
        self.array_type = self.module.ndarray
        self.spin = self.module.RawKernel(
            """extern "C" __global__ void spin(long long cycles) {
                 for (const long long start = clock64(); clock64() - start < cycles;) {}
               }""",
            "spin",
        )

    def upload(self, array):
        return self.module.asarray(np.ascontiguousarray(array))

    def side_stream(self):
        self.module.cuda.Device().synchronize()
        return self.module.cuda.Stream(non_blocking=True)

    def hold_stream(self):
        self.spin((1,), (1,), (np.int64(HALF_A_SECOND_IN_CYCLES),))
        event = self.module.cuda.get_current_stream().record()
        return lambda: not event.done


@pytest.fixture(params=[Torch, Cupy])
def library(request, gpu):
    return request.param()


def test_arrays_stay_in_their_library(library, graffiti):
    a, b = (cudasift.extract(library.upload(image)) for image in graffiti[:2])
    matches = cudasift.match(a, b)
    fit = cudasift.homography(a, b, matches)
    neighbours = cudasift.Matcher().neighbours(a, b)
    for array in (a.keypoints, a.descriptors, matches.distances, fit.inliers, *neighbours):
        assert isinstance(array, library.array_type)
    assert_same(a, cudasift.extract(graffiti[0]))
    on_host = a.to_numpy(), b.to_numpy()
    assert matches.rows.tolist() == cudasift.match(*on_host).rows.tolist()
    assert neighbours.indices.tolist() == cudasift.Matcher().neighbours(*on_host).indices.tolist()
    assert mean_error(np.array(fit.b_from_a.tolist()), graffiti[2]) < 3


def test_float_descriptors_stay_on_the_gpu(library, image):
    expected = cudasift.extract(image, float_descriptors=True)
    extractor = cudasift.Extractor(float_descriptors=True)
    pixels = library.upload(image)
    features = extractor.extract(pixels)
    assert isinstance(features.descriptors, library.array_type)
    assert_same(features, expected)
    assert_same(extractor.extract_async([pixels, pixels])[1].trim(), expected)
    assert extractor.describe(pixels, features).tolist() == expected.descriptors.tolist()


def test_written_just_before_and_read_just_after_on_a_side_stream(library, image):
    extractor = cudasift.Extractor()
    expected = extractor.extract(image)
    source, pixels = library.upload(image), library.upload(0 * image)

    def enqueue():
        pixels[...] = source
        padded = extractor.extract_async(pixels, capacity=1000)
        pixels[...] = 0
        return padded.descriptors + 0, padded.count + 0

    with library.side_stream():
        for _ in range(3):  # Allocation and the loading of kernels may wait, so they come first.
            enqueue()[1].item()
        is_held = library.hold_stream()
        descriptors, count = enqueue()
        assert is_held()
        assert count.item() == len(expected)
        assert descriptors[: len(expected)].tolist() == expected.descriptors.tolist()
        assert not descriptors[len(expected) :].any()


def test_waiting_calls_follow_the_current_stream_and_no_other(library, image):
    expected = cudasift.extract(image)
    source, pixels = library.upload(image), library.upload(0 * image)
    held, free = library.side_stream(), library.side_stream()
    with cudasift.Dispatcher(lanes=1) as pool:
        pool.submit(source).result()
        with free:
            cudasift.extract(source)
        with held:
            pixels[...] = 0
            is_held = library.hold_stream()
        with free:
            unhindered = cudasift.extract(source)
            assert is_held()
        with held:
            pixels[...] = source
            future = pool.submit(pixels)
            late = cudasift.extract(pixels)
            for features in (unhindered, late, future.result()):
                assert_same(features, expected)


def test_an_input_lives_while_its_work_is_in_flight(library, image):
    extractor = cudasift.Extractor()
    pixels, other = library.upload(image), library.upload(image)
    alive = weakref.ref(pixels)
    with library.side_stream():
        extractor.extract_async(other).trim()
        library.hold_stream()
        padded = extractor.extract_async(pixels)
        del pixels
        gc.collect()
        assert alive() is not None
        assert_same(padded.trim(), extractor.extract(image))
        extractor.extract_async(other)
        assert alive() is None


def test_views_masks_batches_and_given_keypoints(library, image):
    extractor = cudasift.Extractor()
    planes = np.stack([image, image[::-1], image[:, ::-1]])
    mask = image[5:, 3:] > 100
    on_gpu = library.upload(planes)
    colour = [each.swapaxes(0, 1).swapaxes(1, 2)[5:, 3:] for each in (planes, on_gpu)]
    expected = extractor.extract(colour[0], mask, channels="rgb")
    for each in (mask, library.upload(mask)):
        assert_same(extractor.extract(colour[1], each, channels="rgb"), expected)
    detected = extractor.detect(colour[1], mask, channels="rgb")
    for keypoints in (detected, expected):
        described = extractor.describe(colour[1], keypoints, channels="rgb")
        assert described.tolist() == expected.descriptors.tolist()
    for padded, plane in zip(extractor.extract_async(on_gpu[:, 5:, 3:]), planes, strict=True):
        assert_same(padded.trim(), extractor.extract(plane[5:, 3:]))
    flat = extractor.extract(library.upload(0 * image))
    assert cudasift.homography(flat, flat, cudasift.match(flat, flat)) is None


def test_a_dense_image_loses_no_feature(library):
    expected = cudasift.extract(DOTS)
    extractor = cudasift.Extractor()
    with pytest.raises(RuntimeError, match="reserve"):
        extractor.extract_async(library.upload(DOTS)).trim()
    for _ in range(2):
        assert_same(extractor.extract(library.upload(DOTS)), expected)


def test_each_waiting_call_has_its_own_count(library, image):
    extractor = cudasift.Extractor()
    images = [image, 0 * image, image[:90], image[::-1]]
    expected = [extractor.extract(each) for each in images]
    on_gpu = [library.upload(each) for each in images]
    order = np.random.default_rng(1).integers(len(images), size=200)
    results = [extractor.extract(on_gpu[index]) for index in order]
    for index, features in zip(order, results, strict=True):
        assert_same(features, expected[index])
    assert len(extractor.detect(on_gpu[0])) == len(expected[0])


def test_arrays_in_the_wrong_place_are_named(library, image):
    with pytest.raises(ValueError, match="are on cuda:0; this call needs them on cpu"):
        cudasift.extract(library.upload(image), device="cpu")
    with pytest.raises(ValueError, match="are on cpu; this call needs them on cuda:0"):
        cudasift.Extractor().extract_async(image)


def test_a_cpu_tensor_gives_numpy(image):
    tensor = need_module("torch").tensor(image).float().requires_grad_()
    features = cudasift.extract(tensor, white_level=255)
    assert isinstance(features.descriptors, np.ndarray)
    assert_same(features, cudasift.extract(image.astype(np.float32), white_level=255))


def test_many_pairs_stay_on_the_gpu(library, graffiti):
    sets = cudasift.Extractor().extract_async(library.upload(np.stack(graffiti[:2])), capacity=5000)
    pairs = library.upload(np.array([[0, 1], [1, 0]]))
    matcher, verifier = cudasift.Matcher(), cudasift.Verifier()
    matches = matcher.match_pairs_async(sets, pairs)
    fits = verifier.verify_pairs_async(sets, pairs, matches, [(800, 800, 400, 320)] * 2)
    guided = matcher.match_pairs_async([sets[0].trim(), sets[1].trim()], pairs, guide=fits)
    assert isinstance(fits.plane, library.array_type)

    lone = matcher.match(sets[1], sets[0])
    assert matches[1].trim().rows.tolist() == lone.rows.tolist()
    fit = verifier.verify(sets[1], sets[0], lone, camera=(800, 800, 400, 320)).fit
    assert fits[1].trim().matrix.tolist() == fit.matrix.tolist()
    assert (
        guided[1].trim().rows.tolist() == matcher.match(sets[1], sets[0], guide=fit).rows.tolist()
    )
    assert mean_error(np.array(fits[0].verification().plane.tolist()), graffiti[2]) < 3


@pytest.mark.usefixtures("gpu")
def test_a_pipeline_is_captured_in_pytorchs_graph(graffiti):
    library = Torch()
    torch = library.module
    extractor, matcher = cudasift.Extractor(), cudasift.Matcher()
    estimator = cudasift.HomographyEstimator()
    pair = library.upload(np.stack([graffiti[0], graffiti[0]]))

    def enqueue():
        a, b = extractor.extract_async(pair, capacity=8000)
        return estimator.homography_async(a, b, matcher.match_async(a, b))

    enqueue().trim()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fit = enqueue()
    pair[1] = library.upload(graffiti[1])
    graph.replay()
    assert mean_error(fit.trim().b_from_a.cpu().numpy(), graffiti[2]) < 3


@pytest.mark.usefixtures("gpu")
def test_a_reservation_has_room_for_max_features(graffiti):
    torch = Torch().module
    image = graffiti[0][:240, :320].copy()
    pixels = torch.from_numpy(image).cuda()
    extractor = cudasift.Extractor(max_features=4000)
    extractor.reserve(320, 240)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        padded = extractor.extract_async(pixels)
    extractor.extract(torch.from_numpy(np.tile(DOTS, (2, 2))[:240]).cuda())
    graph.replay()
    assert_same(padded.trim(), cudasift.extract(image))


def test_describing_works_in_stripes_within_the_limit(library, image):
    tall = np.tile(image, (30, 4))
    expected = cudasift.extract(tall, max_features=500)
    extractor = cudasift.Extractor(max_features=500, memory_limit=100 << 20)
    assert_same(extractor.extract(library.upload(tall)), expected)
    described = extractor.describe(library.upload(tall), expected)
    assert described.tolist() == cudasift.Extractor().describe(tall, expected).tolist()


def test_the_chain_names_an_overflow_and_swapped_images(library, image):
    extractor = cudasift.Extractor()
    a, b = (extractor.extract_async(library.upload(each)) for each in (DOTS, image))
    matches = cudasift.Matcher().match_async(a, b)
    with pytest.raises(RuntimeError, match="reserve"):
        cudasift.HomographyEstimator().homography_async(a, b, matches).trim()
    whole, part = b.trim(), b.trim()[::2]
    with pytest.raises(ValueError, match="swapped"):
        cudasift.homography(part, whole, cudasift.match(whole, part))


@pytest.mark.usefixtures("gpu")
def test_cupy_12_is_asked_for_its_stream_without_a_device(monkeypatch, image):
    cupy = Cupy().module
    current_stream = cupy.cuda.get_current_stream
    monkeypatch.setattr(cupy.cuda, "get_current_stream", lambda: current_stream())
    assert_same(cudasift.extract(cupy.asarray(image)), cudasift.extract(image))
