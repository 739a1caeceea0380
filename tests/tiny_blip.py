import string

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
WORDS = ["what", "is", "this", "red", "cat", "shirt", "10", "30", "##s", *"?-:[]'"]


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A BLIP with random weights, as transformers saves it."""
    from transformers import BlipConfig, BlipForQuestionAnswering

    folder = tmp_path_factory.mktemp("tiny-blip")
    vocabulary = [*SPECIAL, *WORDS, *string.ascii_lowercase]
    tokenizer = Tokenizer(
        models.WordPiece({word: n for n, word in enumerate(vocabulary)}, unk_token="[UNK]")
    )
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"))

    tower = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    tower |= {"num_hidden_layers": 1, "initializer_range": 0.3}
    text = {"vocab_size": len(vocabulary) + 2, "max_position_embeddings": 64}
    text |= {"bos_token_id": len(vocabulary), "sep_token_id": 3}
    config = BlipConfig(
        vision_config=tower | {"image_size": 32, "patch_size": 8},
        text_config=tower | text,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    network = BlipForQuestionAnswering(config)
    with torch.no_grad():
        network.text_decoder.cls.predictions.decoder.bias[3] = 4  # so that answers end
    network.save_pretrained(folder)
    return folder
