import pytest
import timm
import torch
from safetensors.torch import save_file

from vqakit import VqaError
from vqakit.images import read_image
from vqakit.models.classic.backbone_names import BACKBONES
from vqakit.models.classic.backbones import FrozenBackbone, build_backbone


@pytest.mark.parametrize(
    ("name", "grid", "shape"),
    [
        ("vgg19-fc7", 0, (1, 4096)),
        ("vgg19-fc8", 0, (1, 1000)),
        ("vgg19-conv5_4", 14, (196, 512)),
        ("vgg19-pool5", 14, (49, 512)),
        ("resnet152", 0, (1, 2048)),
        ("dinov2-small", 8, (64, 384)),
        ("swin_tiny_patch4_window7_224", 7, (49, 768)),
    ],
)
def test_shapes_of_features(name, grid, shape):
    with torch.device("meta"):  # VGG's random weights would take seconds to draw
        assert build_backbone(name, "random", 224, grid).shape == shape


def test_every_name_is_one_of_timm_s():
    assert all(timm.get_pretrained_cfg(name.partition(":")[0]) for name in BACKBONES.values())


def test_weights_from_a_file_give_timm_s_own_features(tmp_path):
    model = timm.create_model("test_resnet").eval()
    save_file(model.state_dict(), tmp_path / "weights.safetensors")
    backbone = build_backbone("test_resnet", str(tmp_path / "weights.safetensors"), 64, 2)
    pixels = torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    expected = model.forward_features((pixels.permute(0, 3, 1, 2) / 255 - 0.5) / 0.5)
    torch.testing.assert_close(backbone(pixels), expected.flatten(2).mT)


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        ("resnet", "random", "dinov2-small"),
        ("test_resnet:nowhere", "random", "nowhere"),
        ("test_resnet", "absent.bin", "pretrained, random or a file"),
    ],
)
def test_a_wrong_backbone_is_refused(name, weights, message):
    with pytest.raises(VqaError, match=message):
        build_backbone(name, weights, 64, 0)


@pytest.mark.pretrained
def test_the_default_backbone_in_bfloat16_stays_close_to_float32(photo):
    backbone = build_backbone("dinov2-small", "pretrained", 224, 8)
    pixels = backbone.preprocessing.resize(read_image(photo))[None]
    full, fast = (
        torch.from_numpy(FrozenBackbone(backbone, "cpu", dtype)(pixels)).float()
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert torch.cosine_similarity(full, fast, dim=2).min() > 0.98
