"""The device and its mixed precision, and data parallelism through Accelerate."""

import atexit
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
import torch.distributed.nn  # Imported once there is a process group, it would keep that alive.
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, reduce
from torch import Tensor

from ontograft.encoding.backends import requested_precision

T = TypeVar("T")


def training_precision() -> torch.dtype:
    """The type that autocast computes in: 16 bits where the device has them, or as requested."""
    requested = requested_precision()
    if requested != "auto":  # Nothing is trained in int8.
        return torch.bfloat16 if requested == "bf16" else torch.float32
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # Emulated bf16 is many times slower than fp32, and oneDNN may be kept from the instructions.
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    usable = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if usable else torch.float32


def _destroy_process_group() -> None:
    """A thread of the process group that outlives Python aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


class Devices:
    """This process's device, and its communication with the others.

    The processes divide each batch's texts and gather all the vectors, so that any number of
    them computes the same step.
    """

    def __init__(self) -> None:
        state = PartialState(cpu=not torch.cuda.is_available())
        self.device = state.device
        self.rank = state.process_index
        self.count = state.num_processes
        self.is_main = self.rank == 0
        if self.count > 1:
            atexit.register(_destroy_process_group)
        self.precision = training_precision()

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, enabled=mixed)

    def on_main(self, compute: Callable[[], T]) -> T:
        """Call in the main process only, and give every process the answer."""
        if self.count == 1:
            return compute()
        return broadcast_object_list([compute() if self.is_main else None])[0]

    def embed_sharded(self, items: Sequence[T], embed: Callable[[Sequence[T]], Tensor]) -> Tensor:
        """Every item's vector, with gradients for the ones that this process computed."""
        if self.count == 1:
            return embed(items)
        own = embed(items[self.rank :: self.count])
        local = own.new_zeros(len(items), own.shape[1])
        local[self.rank :: self.count] = own
        gathered = reduce(local.detach(), "sum")
        return gathered + (local - local.detach())  # The second term is zero, but has gradients.

    def sum_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Give every process the sum of all their gradients (an all-reduce)."""
        if self.count > 1:
            for p in parameters:
                p.grad = reduce(p.grad, "sum")
