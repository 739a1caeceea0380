"""The classic models: a question encoder, an image encoder, a fusion and a decoder."""
