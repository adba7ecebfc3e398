import copy
import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from checks import assert_same, need_module

import cudasift


def test_load_is_the_inverse_of_save(image, tmp_path):
    extractor, path = cudasift.Extractor("cpu"), tmp_path / "a.npy"
    whole = extractor.extract(image)
    for features in whole, whole[:0], whole[:1], extractor.detect(image):
        features.save(path)
        assert_same(cudasift.load(path), features)


def test_load_reads_released_files_whole():
    folder = Path(os.environ.get("CUDASIFT_DATA") or pytest.skip("needs CUDASIFT_DATA"))
    files = list((folder / "released/features").rglob("*.npy"))
    assert files
    for file in files:
        cudasift.load(file).save(again := io.BytesIO())
        assert np.load(io.BytesIO(again.getvalue())).tobytes() == np.load(file).tobytes()


def test_load_names_a_file_that_holds_something_else(image, tmp_path):
    path = tmp_path / "a.npy"
    cudasift.extract(image).save(path)
    cut_short = path.read_bytes()[:-1]
    np.save(path, image)
    for contents in b"", b"text", cut_short, path.read_bytes():
        path.write_bytes(contents)
        with pytest.raises(OSError, match=r"a\.npy: not a whole array of features"):
            cudasift.load(path)


def test_the_strongest_are_those_of_a_cap(image):
    features = cudasift.extract(image, device="cpu")
    assert_same(features.strongest(30), cudasift.extract(image, device="cpu", max_features=30))
    assert_same(features.strongest(10**6), features)
    np.testing.assert_array_equal(features.xy, features.keypoints[:, :2])


def test_features_know_their_images_size(image):
    extractor, small = cudasift.Extractor("cpu"), image[:90, :100]
    with cudasift.Dispatcher("cpu") as pool:
        for features in (
            extractor.extract(small)[:3].to_numpy(),
            extractor.extract_batch([image, small])[1],
            extractor.extract_async(small).trim(),
            extractor.extract_async(np.stack([small] * 3))[2].trim(),
            pool.submit(small).result(),
        ):
            assert features.image_size == (100, 90)


def test_one_image_of_a_batch_pickles_alone(image):
    batch = cudasift.Extractor("cpu", max_features=100).extract_async([image] * 8)
    pickled = pickle.dumps(batch[3])
    assert len(pickled) < 2 * batch[3].descriptors.nbytes
    assert_same(pickle.loads(pickled).trim(), batch[3].trim())


def test_features_have_no_gaps(image):
    extractor = cudasift.Extractor("cpu", affine_shapes=True)
    for features in extractor.extract(image), extractor.extract_async(image).trim():
        for array in features.keypoints, features.descriptors, features.octaves, features.shapes:
            assert array.flags.c_contiguous


def test_jax_takes_features_on_the_card(gpu, image, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    torch, jax = need_module("torch"), pytest.importorskip("jax")
    extractor, pixels = cudasift.Extractor(gpu), torch.from_numpy(image).to(gpu)
    for features in extractor.extract(pixels), extractor.extract_async(pixels).trim():
        for array in features.keypoints, features.descriptors, features.octaves:
            np.testing.assert_array_equal(jax.numpy.from_dlpack(array), array.cpu())


def test_tensors_of_one_block_are_saved_by_torch(gpu, image):
    torch = need_module("torch")
    pixels = torch.from_numpy(np.stack([image] * 8)).to(gpu)
    features = cudasift.Extractor(gpu, max_features=100).extract_async(pixels)[3]
    matches = cudasift.Matcher(gpu).match_async(features, features)
    fit = cudasift.Estimator(gpu).fit_async(features, features, matches)
    torch.save((features, matches, fit), file := io.BytesIO())
    assert file.tell() < 3 * features.descriptors.nbytes
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert_same(loaded[0].trim(), features.trim())
    assert torch.equal(loaded[1].rows, matches.rows)
    assert torch.equal(loaded[2].record, fit.record)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copied_object_keeps_its_options(image, copied):
    features = copied(cudasift.Extractor("cpu", max_features=40)).extract(image)
    assert len(features) == 40
    others = features[20:]
    assert len(copied(cudasift.Matcher("cpu", max_distance=1)).match(features, others)) == 20
    fit = copied(cudasift.Estimator("cpu", model="rigid")).fit(features, features)
    assert copied(fit).model == "rigid"


def test_an_unknown_option_names_the_nearest(image):
    with pytest.raises(TypeError, match="'nfeatures'; the nearest is 'max_features'"):
        cudasift.extract(image, nfeatures=10)
    with pytest.raises(TypeError, match="'channel'; the nearest is 'channels'"):
        cudasift.Extractor("cpu").extract(image, channel="rgb")
