"""Every command and its arguments."""

from typing import Any

from kgtopic import __version__
from kgtopic.cli import options
from kgtopic.cli.options import (
    BY_DATE,
    MODEL_OPTIONS,
    ROOTS,
    SCHEDULER,
    Options,
    Parser,
    count,
    dump,
    modelling,
    option,
    output,
    posts,
)

_NAME = option("name", metavar="NAME")


def build_parser() -> Parser:
    """The parser of the whole command line."""
    parser = Parser(
        prog="kgtopic",
        description=(
            "Topic classifiers for short posts that last, built on DBpedia as it stood on a date."
        ),
        epilog="New here? Run `kgtopic demo`.",
    )
    parser.add_argument("--version", action="version", version=f"kgtopic {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add(
        commands,
        "demo",
        "demo.demo",
        "run the whole job on small synthetic data",
        output("DIR", "kgtopic-demo"),
    )
    _dump_commands(_group(commands, "dump", "fetch, load and inspect DBpedia dumps"))
    _feature_commands(commands)
    _model_commands(commands)
    _study_commands(commands)
    _enrichment_commands(commands)
    _sparql_commands(_group(commands, "sparql", "list, show and run the SPARQL queries"))
    return parser


def _group(commands: Any, name: str, summary: str) -> Any:
    return commands.add_parser(name, help=summary, description=summary).add_subparsers(
        required=True, metavar="COMMAND"
    )


def _add(commands: Any, name: str, handler: str, summary: str, *arguments: Options) -> None:
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    parser.set_defaults(command=handler)
    for add in arguments:
        add(parser)


def _dump_commands(commands: Any) -> None:
    _add(
        commands,
        "fetch",
        "dumps.fetch",
        "download a release, such as 3.7 or 2022.12.01, and load it",
        _NAME,
        option(
            "--mirror", metavar="URL", help="an address in place of https://downloads.dbpedia.org/"
        ),
        option(
            "--folder", metavar="DIR", help="where the files go (default: beside the snapshots)"
        ),
        option(
            "--page-links",
            action="store_true",
            help="also page links and anchor texts: better links, twice the download",
        ),
        option("--dry-run", action="store_true", help="list the files and their sizes, and stop"),
    )
    _add(
        commands,
        "load",
        "dumps.load",
        "compile dump files into a snapshot",
        _NAME,
        option(
            "paths",
            nargs="+",
            metavar="PATH",
            help="files or folders: nt, ttl, nq, tql or owl; plain, gz or bz2",
        ),
        option(
            "--date",
            metavar="YYYY-MM-DD",
            help="where its knowledge ends; known for DBpedia's releases",
        ),
    )
    _add(commands, "list", "dumps.list_all", "list the snapshots", options.endpoint)
    _add(commands, "info", "dumps.info", "describe a snapshot", _NAME, options.endpoint)
    _add(commands, "check", "dumps.check", "check a snapshot for damage", _NAME)
    _add(commands, "remove", "dumps.remove", "delete a snapshot, but not its dump files", _NAME)
    _add(
        commands,
        "diff",
        "dumps.diff",
        "show how an entity or a topic graph changed between two snapshots",
        option("old", metavar="OLD"),
        option("new", metavar="NEW"),
        option("entity", nargs="?", metavar="ENTITY"),
        *ROOTS,
        options.endpoint,
    )
    _add(
        commands,
        "push",
        "dumps.push",
        "load a snapshot's dump into Virtuoso or Fuseki",
        _NAME,
        options.endpoint,
        option(
            "--bulk-folder",
            metavar="DIR",
            help="Virtuoso: use its bulk loader, through this folder that it may read",
        ),
        option(
            "--server-folder",
            metavar="DIR",
            help="that folder as the server sees it, if in a container",
        ),
    )


def _feature_commands(commands: Any) -> None:
    _add(
        commands,
        "link",
        "features.link",
        "link the names in posts to entities",
        posts,
        dump(),
        output("links.jsonl"),
        options.THRESHOLD,
        SCHEDULER,
    )
    _add(
        commands,
        "weights",
        "features.weights",
        "weigh features by a topic's graph",
        dump(),
        *ROOTS,
        option(
            "--posts", nargs="+", metavar="POSTS", help="list Res for the entities linked in these"
        ),
        output("weights.csv"),
        options.reading,
    )
    _add(
        commands,
        "graph",
        "features.graph",
        "export an entity's meta graph, or a topic graph",
        option("entity", nargs="?", metavar="ENTITY"),
        dump(),
        *ROOTS,
        output(
            "FILE",
            "Turtle on standard output; else by the ending: .ttl, .nt, .rdf, .jsonld, .graphml",
        ),
    )
    _add(
        commands,
        "build-features",
        "features.build",
        "write the posts' feature matrices",
        posts,
        dump(BY_DATE),
        *ROOTS,
        option(
            "--topics",
            metavar="TOML",
            help="several topics' roots (default: those of kgtopic.toml)",
        ),
        option(
            "--weighting",
            choices=["sff", "sfg", "joint"],
            type=str.lower,
            help="default: joint if there are roots, else sff",
        ),
        option(
            "--views",
            nargs="+",
            metavar="VIEW",
            help="some of BoW, Cat, Prop, Res, Cls (default: all)",
        ),
        option(
            "--train",
            metavar="EPOCH",
            help="take the vocabulary from this epoch alone (default: all posts)",
        ),
        options.THRESHOLD,
        output("DIR", "features"),
        SCHEDULER,
    )


def _model_commands(commands: Any) -> None:
    _add(
        commands,
        "train",
        "models.train",
        "train a classifier",
        posts,
        dump(BY_DATE),
        option(
            "--model",
            default="durable",
            metavar="NAME",
            help="durable (default), ctm, tfidf, or one of the paper's, such as Cls_SFG",
        ),
        option(
            "--train",
            "--epoch",
            dest="epoch",
            metavar="EPOCH",
            help="train on this epoch's posts alone",
        ),
        modelling,
        MODEL_OPTIONS,
        option("-o", "--output", required=True, metavar="MODEL", help="the file to write"),
    )
    _add(
        commands,
        "predict",
        "models.predict",
        "label posts with a model",
        option("model", metavar="MODEL"),
        posts,
        dump("the model's own"),
        option("--encoder", metavar="DIR", help="the model's encoder, if its folder has moved"),
        option("--adapt", action="store_true", help="let the new posts inform each other's scores"),
        option(
            "--top", type=count, metavar="N", help="write only each topic's N highest-scoring posts"
        ),
        option("--topic", metavar="NAME", help="with --top: only this topic"),
        output("predictions.csv"),
        SCHEDULER,
    )
    _add(
        commands,
        "explain",
        "models.explain",
        "show the words, entities and graph facts behind a score",
        option("model", metavar="MODEL"),
        option("text", metavar="TEXT"),
        dump("the model's own"),
        option("--encoder", metavar="DIR", help="the model's encoder, if its folder has moved"),
        option("--topic", metavar="NAME", help="the topic to explain (default: the best)"),
    )


def _study_commands(commands: Any) -> None:
    _add(
        commands,
        "evaluate",
        "studies.evaluate",
        "train on one epoch and test on later ones",
        posts,
        option(
            "--train",
            nargs="+",
            required=True,
            metavar="EPOCH",
            help="2011, 2011-Q3, 2011-07, or a range: 2010..2012, ..2020",
        ),
        option("--test", nargs="+", required=True, metavar="EPOCH"),
        dump(BY_DATE),
        option(
            "--protocol",
            choices=["all", "paper"],
            default="all",
            type=str.lower,
            help="all: durable and its baselines on all posts (default); paper: the 19 SVMs",
        ),
        option(
            "--model",
            "--models",
            dest="models",
            nargs="+",
            action="extend",
            metavar="NAME",
            help="only these models",
        ),
        option(
            "--adapt", action="store_true", help="also score durable adapted to each test epoch"
        ),
        option(
            "--disjoint-authors",
            action="store_const",
            const=True,
            help="test only on authors that are new (the default with ctm)",
        ),
        option(
            "--no-rolling",
            action="store_true",
            help="do not also retrain on each test epoch for the next",
        ),
        modelling,
        MODEL_OPTIONS,
        output("DIR", "out"),
    )
    _add(
        commands,
        "longitudinal",
        "studies.longitudinal",
        "label topics by hashtags, and measure decay over time",
        posts,
        dump("for each topic, " + BY_DATE),
        option(
            "--most-positives",
            type=count,
            default=1000,
            metavar="N",
            help="in each split of each topic (default: 1000)",
        ),
        modelling,
        option(
            "--model",
            "--models",
            dest="models",
            nargs="+",
            action="extend",
            metavar="NAME",
            help="only these models",
        ),
        output("DIR", "out"),
        SCHEDULER,
    )
    _add(
        commands,
        "hashtags",
        "studies.hashtags",
        "suggest more hashtags for a topic from a few seeds",
        posts,
        option("--seeds", nargs="+", required=True, metavar="HASHTAG"),
        option("--top", type=count, default=30, metavar="N", help="how many (default: 30)"),
        output("hashtags.csv", "a table"),
    )
    _add(
        commands,
        "parents",
        "studies.parents",
        "propose topics' parents from the category tree",
        dump(),
        option("--topics", metavar="TOML", help="default: those of kgtopic.toml"),
    )


def _enrichment_commands(commands: Any) -> None:
    _add(
        commands,
        "titles",
        "enrichment.titles",
        "fetch the titles of the pages that posts link to",
        posts,
        output("posts.jsonl"),
        option(
            "--allow-private", action="store_true", help="also fetch private and loopback addresses"
        ),
        option(
            "--timeout",
            type=float,
            default=10,
            metavar="SECONDS",
            help="for each link (default: 10)",
        ),
    )
    media = _group(commands, "media", "annotate the images of posts")
    image_model = option(
        "--image-model",
        metavar="NAME",
        help="a hub name or a folder (default: google/vit-base-patch16-224)",
    )
    _add(
        media,
        "annotate",
        "enrichment.annotate",
        "replace the image files in posts' media by what they show",
        posts,
        option(
            "--folder", default=".", metavar="DIR", help="where the image files are (default: here)"
        ),
        option(
            "--categories",
            metavar="FILE",
            help="what `media fit` wrote (default: the image model's own classes)",
        ),
        image_model,
        output("posts.jsonl"),
    )
    _add(
        media,
        "fit",
        "enrichment.fit",
        "fit your own image categories",
        option(
            "folder",
            metavar="DIR",
            help="a folder of images for each category; `none` for images of no category",
        ),
        option(
            "--precision",
            type=float,
            default=0.9,
            help="what each category's threshold is set for (default: 0.9)",
        ),
        image_model,
        option("-o", "--output", required=True, metavar="FILE"),
    )


def _sparql_commands(commands: Any) -> None:
    query = option("query", metavar="QUERY", help="a name from `sparql list`")
    _add(commands, "list", "sparql.list_all", "list the queries")
    _add(commands, "show", "sparql.show", "print a query", query)
    _add(
        commands,
        "run",
        "sparql.run",
        "run a query on a dump, with or without a server",
        query,
        dump(),
        option(
            "--bind",
            action="append",
            default=[],
            metavar="VAR=VALUE",
            help="a parameter, as in entity=Berlin; repeat for more values",
        ),
        option(
            "--format",
            choices=["csv", "json"],
            type=str.lower,
            help="default: by the output's ending, else csv",
        ),
        output("FILE"),
    )
