"""BLIP (Li et al., arXiv:2201.12086), the pretrained model."""
