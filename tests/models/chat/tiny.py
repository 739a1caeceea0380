"""Chat models with random weights, of architectures that differ where it matters."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<pad>", "<bos>", "<eos>", "<image>", "<video>", "<boi>", "<eoi>"]
TEMPLATE = (
    "<bos>{% for part in messages[0].content %}"
    "{{ part.text if part.type == 'text' else 'IMAGE' }}{% endfor %}\nAnswer:"
)
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
TOWER |= {"num_hidden_layers": 2, "initializer_range": 0.3}
VISION = TOWER | {"image_size": 32, "patch_size": 8}
TEXT = TOWER | {"num_key_value_heads": 2, "head_dim": 16, "vocab_size": len(SPECIAL) + 256}
TEXT |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
SQUARE = {"height": 32, "width": 32}


def tokenizer(**named):
    pieces = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        bos_token="<bos>",
        eos_token="<eos>",
        extra_special_tokens={"image_token": "<image>", **named},
    )


def llava():
    """The plain kind."""
    config = hf.LlavaConfig(
        vision_config=VISION | {"model_type": "clip_vision_model"},
        text_config=TEXT | {"model_type": "llama"},
        image_token_index=3,
    )
    return config, hf.LlavaProcessor(
        hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE),
        tokenizer(),
        patch_size=8,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=TEMPLATE.replace("IMAGE", "<image>"),
    )


def qwen2_vl():
    """Positions have three axes, and the picture's size decides the number of its tokens."""
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    config = hf.Qwen2VLConfig(
        vision_config={"depth": 1, "embed_dim": 32, "hidden_size": 32, "num_heads": 2}
        | {"initializer_range": 0.3},
        text_config=TEXT | {"rope_parameters": rope},
        image_token_id=3,
        video_token_id=4,
        vision_start_token_id=5,
        vision_end_token_id=6,
    )
    return config, hf.Qwen2VLProcessor(
        hf.Qwen2VLImageProcessor(size={"shortest_edge": 28 * 28, "longest_edge": 112 * 112}),
        tokenizer(video_token="<video>"),
        hf.Qwen2VLVideoProcessor(),
        chat_template=TEMPLATE.replace("IMAGE", "<boi><image><eoi>"),
    )


def paligemma(template=None):
    """No chat template, and the picture's tokens attend to the question."""
    config = hf.PaliGemmaConfig(
        vision_config=VISION | {"model_type": "siglip_vision_model", "projection_dim": 32},
        text_config=TEXT | {"model_type": "gemma"},
        image_token_index=3,
        projection_dim=32,
        hidden_size=32,
        tie_word_embeddings=False,
    )
    pictures = hf.SiglipImageProcessor(size=SQUARE, image_seq_length=16)
    return config, hf.PaliGemmaProcessor(pictures, tokenizer(), chat_template=template)


def paligemma_with_template():
    return paligemma(TEMPLATE.replace("<bos>", "").replace("IMAGE", "<image>"))


def blip2_t5():
    """An encoder and a decoder, inside a `generate` of its own."""
    text = {"model_type": "t5", "d_model": 32, "d_ff": 32, "d_kv": 16, "num_heads": 2}
    text |= {"num_layers": 1, "vocab_size": TEXT["vocab_size"], "decoder_start_token_id": 0}
    config = hf.Blip2Config(
        vision_config=VISION,
        qformer_config=TOWER,
        text_config=text | {"eos_token_id": 2, "initializer_factor": 3.0},
        num_query_tokens=4,
        image_token_index=3,
    )
    words = hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer().backend_tokenizer, pad_token="<pad>", eos_token="<eos>"
    )
    return config, hf.Blip2Processor(hf.BlipImageProcessor(size=SQUARE), words, num_query_tokens=4)


def save(architecture, folder):
    config, processor = architecture()
    torch.manual_seed(0)
    network = hf.AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():  # only letters and the end are ever likely, so answers are short words
        likely = processor.tokenizer.convert_tokens_to_ids([*"abcde", "<eos>"])
        rows = network.get_output_embeddings().weight
        rows[likely] *= 5
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
