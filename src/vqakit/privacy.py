"""Keeping dependencies from reporting home."""

import os
import sys


def switch_off_telemetry() -> None:
    """Call before importing OpenVINO, which reports its own import, or using the hub or Ray."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if constants := sys.modules.get("huggingface_hub.constants"):  # has already read the variable
        vars(constants)["HF_HUB_DISABLE_TELEMETRY"] = True
