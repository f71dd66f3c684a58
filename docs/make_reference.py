"""Write reference.md from the docstrings: `python docs/make_reference.py`."""

import inspect
from pathlib import Path
from typing import Any

import kgtopic
from kgtopic.models.model import Model
from kgtopic.studies.outcome import Outcome

OPENING = """# Python reference

Made from the docstrings by [make_reference.py](make_reference.py). The examples run in
[the demo's folder](tutorial.md), after `import kgtopic`. For an overview, see [Python](python.md).
"""


def entry(name: str, item: Any, *, is_called: bool = True) -> str:
    """A heading, the parameters with their defaults, the docstring, and its example."""
    text, prompt, example = inspect.cleandoc(item.__doc__).partition(">>>")
    parts = [f"## {name}", text.strip()]
    if is_called:
        signature = inspect.signature(item)
        parameters = [
            p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
        ]
        parts.insert(1, f"`{name}{inspect.Signature(parameters)}`")
    if example:
        parts.append(f"```pycon\n{prompt}{example}\n```")
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    """The whole page."""
    entries = [
        entry(name, getattr(kgtopic, name), is_called=name != "KgtopicError")
        for name in sorted(kgtopic.__all__, key=str.lower)
    ]
    entries.append(entry("Model", Model, is_called=False))
    entries += [
        entry(f"Model.{name}", method) for name, method in vars(Model).items() if name[0] != "_"
    ]
    return "\n".join([OPENING, *entries, entry("Outcome", Outcome, is_called=False)])


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
