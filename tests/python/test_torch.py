import copy
import math

import numpy as np
import pytest
from checks import assert_like_colmap, assert_same, need_module

import cudasift


@pytest.fixture
def torch():
    return need_module("torch")


@pytest.fixture
def images(torch, device, graffiti):
    return torch.from_numpy(np.stack(graffiti[:2])[:, None]).to(device) / 255


def assert_same_dicts(torch, actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-6, atol=1e-6)


def test_gives_the_strongest_feature_of_each_pixel(images, device, graffiti):
    result = cudasift.torch.SIFT(max_features=1000)({"image": images})
    assert result["image_size"].tolist() == [[800, 640]] * 2
    assert result["mask"].all()
    assert not result["status"].eq(cudasift.Status.OVERFLOW).any()
    assert result["descriptors"].norm(dim=2).sub(1).abs().max() < 1e-5
    assert result["oris"].abs().max() <= math.pi

    every = cudasift.extract(images[1, 0], white_level=1, contrast_threshold=0.02, device=device)
    strongest = {}
    for x, y, _, _, response in sorted(every.keypoints.tolist(), key=lambda row: -row[4]):
        strongest.setdefault((int(x + 0.5), int(y + 0.5)), response)
    assert sorted(result["keypoint_scores"][1].tolist())[::-1] == list(strongest.values())[:1000]
    assert set(map(tuple, result["keypoints"][1].int().tolist())) == set(list(strongest)[:1000])


def test_masks_the_rows_that_an_image_cannot_fill(torch, images):
    small = images[..., :100, :120].clone()
    small[1] = 0
    result = cudasift.torch.SIFT()(small)
    count = int(result["mask"][0].sum())
    assert 20 < count < 4096
    assert result["mask"][0, :count].all()
    assert not result["mask"][1].any()
    assert torch.equal(result["descriptors"].any(dim=2), result["mask"])


def test_takes_colour_bytes_and_bfloat16(torch, images, device):
    sift, grey = cudasift.torch.SIFT(max_features=200), images[..., :200, :300]
    colour = (torch.cat([grey, grey.flip(2), grey.flip(3)], 1) * 255).round().byte()
    expected = cudasift.extract(colour[1], channels="rgb", device=device).keypoints[:, 4].max()
    assert sift(colour)["keypoint_scores"][1].max() == expected
    assert_same_dicts(torch, sift(grey.bfloat16()), sift(grey.bfloat16().float()))
    half = grey[0, 0].bfloat16()
    assert_same(cudasift.extract(half), cudasift.extract(half.float()))


def test_its_conventions_are_colmaps(torch, images, graffiti):
    result = cudasift.torch.SIFT(max_features=2000)(images[:1])
    rows = torch.column_stack([result[name][0] for name in ("keypoints", "scales", "oris")])
    assert_like_colmap(graffiti[0], rows.cpu().numpy(), result["descriptors"][0].cpu().numpy())

    hloc = {name: array[0].cpu() for name, array in cudasift.torch.to_hloc(result).items()}
    rows = np.column_stack([hloc["keypoints"], hloc["scales"], hloc["oris"].deg2rad()])
    assert_like_colmap(graffiti[0], rows, hloc["descriptors"].numpy().T)


def test_kornia_sees_our_features_in_the_frames(torch, images):
    kornia = pytest.importorskip("kornia")
    result = cudasift.torch.SIFT(max_features=300)(images)
    frames, _, descriptors = cudasift.torch.to_kornia(result)
    expected = kornia.feature.laf_from_center_scale_ori(
        result["keypoints"] - 0.5,
        6 * result["scales"][..., None, None],
        -result["oris"].rad2deg()[..., None],
    )
    torch.testing.assert_close(frames, expected, rtol=1e-4, atol=1e-3)
    patches = kornia.feature.extract_patches_from_pyramid(images, frames, 41)
    first, second = map(kornia.feature.SIFTDescriptor(41).to(images.device), patches)
    ours = (descriptors[0] @ descriptors[1].T).max(dim=1)
    is_same_match = (first @ second.T).argmax(dim=1) == ours.indices
    assert is_same_match[ours.values > 0.95].float().mean() > 0.8


def test_compiles_whole_and_is_copied(torch, images):
    sift = cudasift.torch.SIFT(max_features=300)
    compiled = torch.compile(copy.deepcopy(sift), fullgraph=True, backend="aot_eager")
    for batch in images, images[:1, :, :300, :400].requires_grad_():
        assert_same_dicts(torch, compiled(batch), sift(batch))
    torch.library.opcheck(torch.ops.cudasift.extract, (images, '{"max_features": 50}', 50))


def test_is_captured_in_a_graph(torch, gpu, graffiti):
    first, second = (torch.from_numpy(each)[None, None].to(gpu) for each in graffiti[:2])
    sift, graph = cudasift.torch.SIFT(max_features=300), torch.cuda.CUDAGraph()
    expected = sift(second)
    with torch.cuda.graph(graph):
        result = sift(first)
    first.copy_(second)
    graph.replay()
    assert_same_dicts(torch, result, expected)


def test_bad_input_is_named(torch):
    with pytest.raises(ValueError, match=r"shape \(1, 9, 9\); it must be \(B, 1 or 3, H, W\)"):
        cudasift.torch.SIFT()(torch.zeros(1, 9, 9))
    with pytest.raises(ValueError, match="max_features is 0"):
        cudasift.torch.SIFT(max_features=0)
    with pytest.raises(TypeError, match="the nearest is 'max_features'"):
        cudasift.torch.SIFT(max_feature=10)
