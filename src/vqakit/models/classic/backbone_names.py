"""The backbones that have a name of their own. Folders store the name, so its meaning is fixed."""

#: Patches of the picture itself.
PIXELS = "pixels"
SHALLOW_CNN = "shallow-cnn"

#: A timm model and, after the colon, the layer that gives the features.
BACKBONES = {
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "vit_base_patch14_dinov2.lvd142m",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet152": "resnet152.tv_in1k",
    "vgg16-fc7": "vgg16.tv_in1k:pre_logits",
    "vgg19-conv5_4": "vgg19.tv_in1k:features.34",
    "vgg19-pool5": "vgg19.tv_in1k:features.36",
    "vgg19-fc6": "vgg19.tv_in1k:pre_logits.act1",
    "vgg19-fc7": "vgg19.tv_in1k:pre_logits",
    "vgg19-fc8": "vgg19.tv_in1k:head",
}
