"""Each command's arguments and help. The work is in the module of the same name.

That module is imported only when its command runs, so that `--help` is quick. Typer shows each
command's docstring as its help.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cobweb.cli import terminal
from cobweb.cli.help import Command, CommandGroup
from cobweb.cli.options import FileOptions, ReplayOptions, TreeOptions, with_shared_options
from cobweb.files.options import ReadOptions

CLOSED_PIPE = 141  # as a shell reports a program that SIGPIPE ended

app = typer.Typer(cls=CommandGroup, add_completion=False, pretty_exceptions_enable=False)

File = Annotated[
    str,
    Argument(
        metavar="FILE", help="CSV, Excel, Parquet, JSON, JSON Lines or ARFF; - for standard input."
    ),
]
ModelPath = Annotated[
    str, Argument(metavar="MODEL", help="A file saved by learn or cluster --model.")
]
ModelOrGroups = Annotated[
    str, Argument(metavar="MODEL", help="A saved model, or a file of groups alone.")
]
Groups = Annotated[
    int | None,
    Option("-k", min=1, metavar="N", help="How many groups. By default, it is chosen."),
]
SavedGroups = Annotated[
    int | None,
    Option("-k", min=1, metavar="N", help="How many groups. By default, as cluster saved them."),
]
NoGuard = Annotated[
    bool, Option("--no-guard", help="Put no apostrophe before CSV text that starts as a formula.")
]
ShowRows = Annotated[
    bool, Option("--rows", help="Show single rows and rare values too, for your own use.")
]


def _path(help: str) -> Any:
    return Option(metavar="F", help=help)


GroupedRows = Annotated[
    str | None, _path("Write each row with its group: .csv .xlsx .parquet .jsonl, or -.")
]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command, which ends quietly if the pipe that it prints to is closed."""

    @functools.wraps(function)
    def ending_quietly(**arguments: Any) -> None:
        try:
            function(**arguments)
        except BrokenPipeError:
            terminal.abandon_output_if_stuck()
            raise typer.Exit(CLOSED_PIPE) from None

    return app.command(cls=Command)(with_shared_options(ending_quietly))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import distributions

        versions = (found.version for found in distributions(name="cobweb-clustering"))
        terminal.say(f"cobweb {next(versions, '(a checkout that is not installed)')}")
        raise typer.Exit


@app.callback()
def cobweb(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the groups in a table, and describe them in words. Start with: cobweb cluster FILE"""


@command
def cluster(
    file: File,
    read_options: ReadOptions,
    options: TreeOptions,
    k: Groups = None,
    max_groups: Annotated[
        int | None, Option(min=1, metavar="N", help="The most groups to choose. By default, 100.")
    ] = None,
    min_share: Annotated[
        float | None,
        Option(min=0, max=1, metavar="S", help="A chosen group's least share of rows, as in 0.05."),
    ] = None,
    depth: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Levels of groups to print; by default, 2. If given, --out has subgroups too.",
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COL", help="Hide a column, then compare the groups with it.")
    ] = None,
    out: GroupedRows = None,
    model: Annotated[
        str | None, _path("Save the tree and its groups, for the other commands.")
    ] = None,
    html: Annotated[str | None, _path("Write a page for exploring the groups.")] = None,
    report: Annotated[str | None, _path("Write a workbook that compares the groups: .xlsx")] = None,
    profile: Annotated[str | None, _path("Write a table of every group by every column.")] = None,
    sql: Annotated[str | None, _path("Write SQL that gives a row's group in a database.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the groups as JSON.")] = False,
    force: Annotated[bool, Option("--force", help="Let --model replace a file.")] = False,
    rows: ShowRows = False,
    no_guard: NoGuard = False,
) -> None:
    """Divide a table's rows into groups and subgroups, and describe each."""
    from cobweb.cli.cluster import Outputs, run

    outputs = Outputs(
        out, model, html, report, profile, sql, depth, as_json, force, rows, not no_guard
    )
    run(file, read_options, options, k, max_groups, min_share, label, outputs)


@command
def learn(
    file: File,
    read_options: ReadOptions,
    options: TreeOptions,
    model: Annotated[str, _path("The model to create, or to go on with.")],
    save_every: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How often to save while following a pipe.")
    ] = 30,
    force: Annotated[
        bool, Option("--force", help="Let --ignore remove a column from the model for good.")
    ] = False,
) -> None:
    """Add a table's rows to a model. A pipe is followed live."""
    from cobweb.cli.learn import run

    run(file, read_options, options, model, save_every, force)


@command
def forget(
    file: File,
    read_options: ReadOptions,
    options: FileOptions,
    model: Annotated[str, _path("The model to take the rows out of.")],
) -> None:
    """Take a table's rows out of a model, as if they had never been learned."""
    from cobweb.cli.forget import run

    run(file, read_options, options, model)


@command
def classify(
    file: File,
    read_options: ReadOptions,
    options: FileOptions,
    model: Annotated[str, _path("The model to classify with.")],
    k: SavedGroups = None,
    depth: Annotated[
        int, Option(min=1, metavar="N", help="Give each row's subgroup too, N levels down.")
    ] = 1,
    out: GroupedRows = None,
    no_guard: NoGuard = False,
) -> None:
    """Put a table's rows into a model's groups. Without --out, print a line of JSON for each."""
    from cobweb.cli.classify import run

    run(file, read_options, options, model, k, depth, out, guard_formulas=not no_guard)


@command
def compare(
    file: File,
    read_options: ReadOptions,
    options: FileOptions,
    model: Annotated[str, _path("The model whose groups to compare with.")],
    as_json: Annotated[bool, Option("--json", help="Print the changes as JSON.")] = False,
    rows: ShowRows = False,
) -> None:
    """Show what has changed between a model's groups and a later table."""
    from cobweb.cli.compare import run

    run(file, read_options, options, model, as_json, rows)


@command
def rename(
    model: ModelOrGroups,
    names: Annotated[
        list[str], Argument(metavar="N=NAME...", help="As in 0=Regulars or 2.1=Students.")
    ],
) -> None:
    """Give a model's groups and subgroups names of your own."""
    from cobweb.cli.rename import run

    run(model, names)


@command
def impute(
    file: File,
    read_options: ReadOptions,
    options: TreeOptions,
    out: Annotated[str, _path("Where to write the rows: .csv .xlsx .parquet .jsonl, or -.")],
    model: Annotated[str | None, _path("Guess from this model, and not from the table.")] = None,
    no_guard: NoGuard = False,
) -> None:
    """Fill a table's holes with the likeliest values."""
    from cobweb.cli.impute import run

    run(file, read_options, options, out, model, guard_formulas=not no_guard)


@command
def predict(
    file: File,
    read_options: ReadOptions,
    options: TreeOptions,
    out: Annotated[str, _path("Where to write the rows: .csv .xlsx .parquet .jsonl, or -.")],
    column: Annotated[
        str | None, Option(metavar="COL", help="The column to predict. By default, the target.")
    ] = None,
    model: Annotated[str | None, _path("Guess from this model, and not from the table.")] = None,
    no_guard: NoGuard = False,
) -> None:
    """Guess a column for every row, with a probability or an interval."""
    from cobweb.cli.predict import run

    run(file, read_options, options, column, out, model, guard_formulas=not no_guard)


@command
def odd(
    file: File,
    read_options: ReadOptions,
    options: TreeOptions,
    n: Annotated[int, Option("-n", min=1, metavar="N", help="How many rows to list.")] = 20,
    model: Annotated[str | None, _path("Judge by this model, and not by the table.")] = None,
    carried: Annotated[bool, Option("--carried", help="Judge carried columns too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the rows as JSON.")] = False,
) -> None:
    """List the rows to check, each with the cell that looks wrong."""
    from cobweb.cli.odd import run

    run(file, read_options, options, n, model, carried, as_json)


@command
def show(
    model: ModelOrGroups,
    depth: Annotated[int, Option(min=0, metavar="N", help="Levels to show.")] = 2,
    rows: ShowRows = False,
) -> None:
    """Print a model's groups, or else the top of its tree, in words."""
    from cobweb.cli.show import run

    run(model, depth, rows)


@command
def export(
    model: ModelPath,
    out: Annotated[
        str, Argument(metavar="OUT", help=".html .xlsx .dot .svg .png .pdf .json .graphml")
    ],
    k: SavedGroups = None,
    depth: Annotated[int | None, Option(min=1, metavar="N", help="Levels to include.")] = None,
    rows: ShowRows = False,
) -> None:
    """Write a model's tree as a page, a picture or a graph, or its groups as a report."""
    from cobweb.cli.export import run

    run(model, out, k, depth, rows)


@command
def replay(
    file: File,
    out: Annotated[str, Argument(metavar="OUT", help="The page to write: .html")],
    read_options: ReadOptions,
    options: ReplayOptions,
    rows: Annotated[
        int, Option(metavar="N", help="How many of the first rows, up to 1,000.")
    ] = 200,
    label: Annotated[
        str | None, Option(metavar="COL", help="Hide a column, and colour the leaves by it.")
    ] = None,
) -> None:
    """Write a page that shows, step by step, how the first rows are learned."""
    from cobweb.cli.replay import run

    run(file, out, read_options, options, rows, label)


@command
def compile() -> None:
    """Compile the whole kernel now, so that no later run waits for it."""
    from cobweb.cli.compile import run

    run()
