"""Running the ONNX files of an export."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from vqakit.cores import usable_cores

SETTINGS = "settings.json"
ON_CPU = ("CPUExecutionProvider",)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


class Session:
    def __init__(self, path: Path, providers: Sequence[str]) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports home, from its import on
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        # Else one session's idle threads spin on the cores that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(path, options, list(providers))
        self._names = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
