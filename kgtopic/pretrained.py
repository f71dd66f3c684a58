"""Pretrained models in PyTorch, which is the extra `ctm`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from kgtopic.errors import KgtopicError, missing_extra

try:
    import torch
    import transformers
except ImportError as error:
    raise missing_extra("ctm", "Running a transformer, for CTM or for images,") from error

__all__ = ["device_named", "loading", "torch", "transformers"]


def device_named(name: str | None = None) -> torch.device:
    """The device asked for; by default a GPU, if there is one."""
    try:
        device = torch.device(
            name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        )
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise KgtopicError(f"Cannot use the device {name}: {str(error).splitlines()[0]}") from error
    return device


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load a pretrained model without the library's reports, and with one message if that fails."""
    logs = transformers.utils.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    logging.getLogger(__name__).info(
        "Loading %s, which is downloaded if this is its first use.", name
    )
    try:
        yield
    except (OSError, ValueError) as error:
        raise KgtopicError(
            f"Cannot load {name} from the hub or from a folder: {str(error).splitlines()[0]}"
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()
