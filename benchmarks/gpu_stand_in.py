"""Make a BLIP of the real size with random weights, for timing where the real ones cannot be had.

python -m benchmarks.gpu_stand_in OUT_FOLDER [--like FOLDER_WITH_ITS_CONFIG_AND_TOKENIZER]

Plain random weights never end an answer. These answer with one word, as BLIP mostly does.
"""

import argparse
from pathlib import Path

import torch
from transformers import BlipConfig, BlipForQuestionAnswering, BlipProcessor

from vqakit.models.blip.checkpoint import DEFAULT_ID

_ZIPF_POWER = 1.5  # gives the likeliest word a probability of about 0.4
_END_LOGIT = 30


@torch.no_grad()
def stand_in(config: BlipConfig) -> BlipForQuestionAnswering:
    torch.manual_seed(0)
    config.vision_config.initializer_range = 0.02
    network = BlipForQuestionAnswering(config).eval()
    text, body = config.text_config, network.text_decoder.bert
    head = network.text_decoder.cls.predictions
    positions = body.embeddings.position_embeddings.weight
    positions[1:] = positions[1].clone()

    # The end token's weights point from the state before any word to the state after one.
    prefixes = torch.randint(text.vocab_size, (64, 2))
    prefixes[:, 0] = text.bos_token_id
    questions = torch.randn(len(prefixes), 8, text.hidden_size)
    states = body(prefixes, encoder_hidden_states=questions, is_decoder=True)[0]
    before, after = head.transform(states).mean(0)
    towards = (after - before) * _END_LOGIT / (after - before).square().sum()
    head.decoder.weight[text.sep_token_id] = towards
    ranks = torch.randperm(text.vocab_size) + 1
    wanted = -_ZIPF_POWER * ranks.log()
    head.decoder.bias.copy_(wanted - head.decoder.weight @ before)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--like", default=DEFAULT_ID)
    arguments = parser.parse_args()
    stand_in(BlipConfig.from_pretrained(arguments.like)).save_pretrained(arguments.out)
    BlipProcessor.from_pretrained(arguments.like).save_pretrained(arguments.out)


if __name__ == "__main__":
    main()
