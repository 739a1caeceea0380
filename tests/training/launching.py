"""Two processes on this machine, as users start them."""

import os
import socket
import subprocess
import sys
from pathlib import Path

LAUNCHERS = {
    "torchrun": "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port",
    "accelerate": "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port",
}


def launch(launcher, module, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *LAUNCHERS[launcher].split(), port, "-m", module, *arguments]
    return subprocess.run(
        list(map(str, command)),
        cwd=Path(__file__).parents[2],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
