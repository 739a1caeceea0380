"""OpenVINO, imported so that it reports nothing."""

import os

from vqakit.privacy import switch_off_telemetry

switch_off_telemetry()
# OpenVINO does not read oneDNN's cap on instructions, and fails when its own differs.
if _cap := os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", _cap)

import openvino  # noqa: E402

__all__ = ["openvino"]
