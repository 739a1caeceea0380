"""Our network against transformers'."""

import numpy as np
import pytest
import torch
from PIL import Image

from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.reading import Reader
from vqakit.models.blip.torch_engine import TorchEngine
from vqakit.models.blip.weights import load_network
from vqakit.models.blip.words import Words

QUESTIONS = ["What is this?", "Is this cat's shirt red, or is it not?"]


@pytest.mark.parametrize("size", ["tiny", pytest.param("published", marks=pytest.mark.pretrained)])
@torch.no_grad()
def test_float32_logits_are_those_of_transformers(size, tiny_folder, photo):
    from transformers import BlipForQuestionAnswering, BlipImageProcessorPil

    checkpoint = find_checkpoint("blip" if size == "published" else str(tiny_folder))
    words, side = Words(checkpoint.tokenizer, 64), checkpoint.sizes.image_side
    picture = Image.open(photo)
    questions = [words.question(question) for question in QUESTIONS]
    answer = (words.answer_start, *words.choice("red cat"))
    prefixes = [answer[1:length] for length in range(1, len(answer) + 1)]

    reader = Reader(TorchEngine(load_network(checkpoint)), words, checkpoint.sizes)
    ours, _ = reader.read(reader.see(picture), QUESTIONS)._write([prefixes] * len(questions))

    oracle = BlipForQuestionAnswering.from_pretrained(checkpoint.weights.parent).eval()
    processor = BlipImageProcessorPil(size={"height": side, "width": side})
    seen = oracle.vision_model(**processor(picture, return_tensors="pt"))[0]
    theirs = []
    for question in questions:
        read = oracle.text_encoder(torch.tensor([question]), encoder_hidden_states=seen)[0]
        logits = oracle.text_decoder(torch.tensor([answer]), encoder_hidden_states=read).logits
        theirs.append(logits[0].log_softmax(-1))
    np.testing.assert_allclose(ours, torch.cat(theirs), atol=2e-3)
