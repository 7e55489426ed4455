"""`cobweb impute`: fill in a table's missing values."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable

from cobweb.cli import terminal
from cobweb.cli.guards import check_paths, writing_rows
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import one_pass, open_for, tell_how_read
from cobweb.cli.model_files import new_or_saved_tree
from cobweb.cli.options import TreeOptions
from cobweb.cli.ranges import RangeMonitor
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format
from cobweb.prediction.filling import Filler
from cobweb.schema.inference import count_missing
from cobweb.support.text import counted


def run(
    file: str,
    read_options: ReadOptions,
    options: TreeOptions,
    out: str,
    model_path: str | None,
    guard_formulas: bool,
) -> None:
    check_paths({"the input": file, "the model": model_path}, {"--out": out})
    output_format(out)
    tree = new_or_saved_tree(model_path, options)
    model = tree.model
    is_new = model_path is None
    # Cells by column.
    filled: Counter[Hashable] = Counter()
    from_formulas: Counter[Hashable] = Counter()
    unlearned: Counter[Hashable] = Counter()
    masked: Counter[Hashable] = Counter()
    answers: Counter[tuple[Hashable, str]] = Counter()  # by column and reason
    with open_for(model, file, read_options, options) as source:
        if is_new:
            learn_file(tree, source)
        ranges = RangeMonitor(model)
        with (
            writing_rows(out, source, guard_formulas) as writer,
            one_pass(source, "Filling", prints=out == "-") as chunks,
        ):
            for chunk in chunks:
                with chunk.naming_lines():
                    filler = Filler(model, chunk.frame, ranges.add)
                    fills = filler.fills()
                writer.write(chunk, fills=[fill for fill in fills if fill.cells])
                for fill in fills:
                    filled[fill.path[0]] += len(fill.rows)
                    masked[fill.path[0]] += fill.masked
                from_formulas.update({c.name: n for c, n in filler.from_formulas.items()})
                left = (holes for holes in filler.holes() if not holes.is_lost)
                answers.update({(holes.column, holes.reason): len(holes.rows) for holes in left})
                unlearned.update(count_missing(model.schema, chunk.frame))
        tell_how_read(model, source, learned=is_new, can_keep=is_new)
    _tell_unfilled(unlearned, masked, identifiers=tree.left_out if is_new else ())
    _tell_kept_words(source)
    ranges.tell()
    summary = f"Filled {counted(filled.total(), 'hole')}"
    if by_column := [f"{filled[name]:,} in {name}" for name in source.columns if filled[name]]:
        summary += f": {', '.join(by_column)}"
    terminal.say(f"{summary}.", stderr=out == "-")
    if from_formulas:
        listed = ", ".join(f"{count:,} in {name}" for name, count in from_formulas.items())
        terminal.say(f"Worked out by a formula from other columns: {listed}.", stderr=out == "-")
    _say_answers(answers, stderr=out == "-")


def _say_answers(answers: Counter[tuple[Hashable, str]], stderr: bool) -> None:
    """Say which holes were left because they are answers, with a line for each reason."""
    if not answers:
        return
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for (column, reason), count in answers.items():
        by_reason[reason].append(f"{count:,} in {column}")
    heading = f"Left {counted(answers.total(), 'hole')}, where a blank is the answer:"
    terminal.say(heading, stderr=stderr)
    for reason, counts in by_reason.items():
        terminal.say(f"{reason}: {', '.join(counts)}", "  ", stderr=stderr, one_line=True)


def _tell_unfilled(
    unlearned: Counter[Hashable], masked: Counter[Hashable], identifiers: Collection[Hashable]
) -> None:
    """Say which columns still have missing values, and why."""
    for column, count in unlearned.items():
        if not count:
            continue
        if column in identifiers:
            why = f"--keep {column!r} fills an identifier too"
        else:
            why = "none of it was learned"
        terminal.notice(f"column {column!r} keeps its {counted(count, 'hole')}: {why}")
    for column, count in masked.items():
        if count:
            why = "similar rows hold masked or pooled values there"
            terminal.notice(f"column {column!r} keeps {counted(count, 'hole')}: {why}")


def _tell_kept_words(source: Source) -> None:
    """Say which words were taken for real values, though they might mean a missing one."""
    for column, notes in source.read_context.notes.items():
        for word, count in notes.kept_words.items():
            terminal.notice(
                f"column {column!r} keeps {counted(count, 'cell')} of {word!r}, which may be a "
                f"real value; to fill them, list every mark of a hole, as in --missing '?,{word}'"
            )
