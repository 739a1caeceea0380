"""OpenVINO, imported so that it reports nothing."""

from vqakit.privacy import switch_off_telemetry

switch_off_telemetry()

import openvino  # noqa: E402

__all__ = ["openvino"]
