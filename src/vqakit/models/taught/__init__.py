"""A BLIP that `vqa teach` has taught a domain: the base model, and a lesson beside it."""
