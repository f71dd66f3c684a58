"""`kgtopic demo`: the commands of the whole job, run on synthetic data."""

import contextlib
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from kgtopic.cli import options
from kgtopic.cli.commands import build_parser, command
from kgtopic.cli.printing import say
from kgtopic.files import output_folder

STEPS = {
    "Load three dated dumps.": [
        "dump load demo-2008 dumps/2008 --date 2008-01-01",
        "dump load demo-2010 dumps/2010 --date 2010-01-01",
        "dump load demo-2012 dumps/2012 --date 2012-01-01",
    ],
    "See what a later one knows that an earlier does not.": [
        "dump diff demo-2010 demo-2012",
        "dump diff demo-2010 demo-2012 'Ondine (cyclone)'",
    ],
    "Link the posts, and build features. kgtopic.toml names the posts and each topic's roots.": [
        "link --dump demo-2010 -o links.jsonl",
        "build-features --dump demo-2010 --train 2010 -o features",
    ],
    "Train the paper's SVMs on 2010, and test on later years. The snapshot is chosen by date.": [
        "evaluate --protocol paper --train 2010 --test 2011 2012 --models BoW Res_SFF Cls_SFF "
        "Cls_SFG All_Joint -o out"
    ],
    "Ask what a dump of the right date is worth, with roots proposed from the posts of 2010.": [
        "roots propose --train 2010 -o roots.toml",
        "evaluate --protocol paper --train 2010 --test 2011 2012 --topics roots.toml "
        "--dump demo-2008 demo-2010 demo-2012 --refresh --models BoW Cls_SFG -o dumps-compared",
    ],
    "Train a classifier to keep, label posts with it, and ask it why.": [
        "train --train 2010 --no-encoder -o demo.model",
        "predict demo.model -o predictions.csv",
        "explain demo.model 'Worried about Keravel tonight'",
    ],
    "Score it year by year, pick posts to label, and fold in new labels.": [
        "score demo.model -o scores",
        "sample demo.model -n 4",
        "update demo.model -o updated.model",
    ],
    "Chart each topic's share of the posts.": ["trends demo.model --by year -o trends"],
}

ON_YOUR_OWN_DATA = """\
On your own posts (a table with text, date and label, or a platform's export):

  kgtopic dump fetch 3.9
  kgtopic evaluate posts.csv --train 2013 --test 2014 2015 -o out
  kgtopic train posts.csv -o topics.model
  kgtopic predict topics.model new-posts.csv -o predictions.csv"""


@command("demo", options.output("DIR", "kgtopic-demo"))
def demo(arguments: Namespace) -> None:
    """Run the whole job on small synthetic data."""
    from kgtopic.demo.files import write_demo

    folder = output_folder(arguments.output or "kgtopic-demo").resolve()
    write_demo(folder)
    say(f"Wrote synthetic dumps and posts to {folder}. Their scores say nothing of real data.")
    say(f"To repeat a step, first: cd {shlex.quote(str(folder))}; export KGTOPIC_HOME=snapshots")
    parser = build_parser()
    with contextlib.chdir(folder), _snapshots_in(folder / "snapshots"):
        for purpose, commands in STEPS.items():
            say(f"\n# {purpose}")
            for line in commands:
                say(f"$ kgtopic {line}")
                step = parser.parse_args(shlex.split(line))
                step.handler(step)
    say(f"\nOpen {folder / 'out' / 'report.html'} in a browser.\n\n{ON_YOUR_OWN_DATA}")


@contextlib.contextmanager
def _snapshots_in(folder: Path) -> Iterator[None]:
    """Synthetic snapshots must never be among those that real posts are given by date."""
    before = os.environ.get("KGTOPIC_HOME", "")
    os.environ["KGTOPIC_HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["KGTOPIC_HOME"] = before
