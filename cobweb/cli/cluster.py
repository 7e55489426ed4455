"""`cobweb cluster`: learn a table, arrange it in groups, and report them."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import typer

from cobweb.cli import terminal
from cobweb.cli.assign import assign_rows
from cobweb.cli.drafts import replacing_together
from cobweb.cli.export import write_report
from cobweb.cli.guards import check_paths, locked, writing
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import open_for, tell_how_read, tell_notices, tell_of_leakage
from cobweb.cli.model_files import arrange_or_cut
from cobweb.cli.options import TreeOptions, with_label
from cobweb.cli.outline import DEFAULT_DEPTH
from cobweb.cli.report import ClusterReport
from cobweb.clustering import Clustering
from cobweb.clustering.cut import Request
from cobweb.clustering.sql import Sql
from cobweb.errors import CobwebError
from cobweb.export.document import write_page
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format, write_own_table
from cobweb.mixture.sample import SEARCHED_ROWS
from cobweb.model import Model
from cobweb.support.files import replacing, require_suffix
from cobweb.tree import ConceptTree


@dataclass(frozen=True)
class Outputs:
    """What a run is asked to write, and how."""

    out: str | None
    model: str | None
    html: str | None
    report: str | None
    profile: str | None
    sql: str | None
    depth: int | None  # if given, `out` has the subgroups too
    as_json: bool
    force: bool
    rows: bool  # whether single rows and rare values are shown
    guard_formulas: bool

    def check(self, file: str) -> None:
        """Refuse now what would otherwise fail only after all the learning."""
        paths = {
            "--out": self.out,
            "--model": self.model,
            "--html": self.html,
            "--report": self.report,
            "--profile": self.profile,
            "--sql": self.sql,
        }
        check_paths({"the input": file}, paths)
        for path in (self.out, self.profile):
            if path:
                output_format(path)
        if "-" in (self.profile, self.sql):
            raise CobwebError("give --profile and --sql a file")
        if self.out == "-" and self.as_json:
            raise CobwebError("--out - and --json cannot share standard output; give --out a file")
        if self.html is not None:
            require_suffix(self.html, ".html")
        if self.report is not None:
            require_suffix(self.report, ".xlsx")
        self.protect_model()

    def protect_model(self) -> None:
        """Refuse to replace a model file without --force."""
        if self.model is not None and Path(self.model).exists() and not self.force:
            raise CobwebError(
                f"{self.model} exists; put rows into its groups with cobweb classify, "
                "add rows to it with cobweb learn, or give --force to replace it"
            )


def run(
    file: str,
    read_options: ReadOptions,
    options: TreeOptions,
    k: int | None,
    max_groups: int | None,
    min_share: float | None,
    label: str | None,
    outputs: Outputs,
) -> None:
    outputs.check(file)
    if k is not None and (max_groups is not None or min_share is not None):
        raise CobwebError("--max-groups and --min-share bound the choice of k; give them or -k")
    request = Request.checked(k, None, max_groups, min_share)
    options, label = with_label(options, label)
    tree = ConceptTree(**options)
    model = tree.model
    with ExitStack() as stack:
        drafts: dict[str, str] = {}
        if outputs.model is not None:
            stack.enter_context(locked(outputs.model))
        if outputs.model is not None and outputs.out is not None:
            drafts = stack.enter_context(replacing_together([outputs.out, outputs.model]))
        outputs.protect_model()  # the run that held the lock may have made it
        with open_for(model, file, read_options, options) as source:
            learn_file(tree, source, label)
            tell_how_read(model, source, can_keep=True)
            tell_of_leakage(model, tree.options.target)
            clustering = arrange_or_cut(tree, request)
            notices_told = len(source.notices)
            if outputs.sql or outputs.model:
                rows = source._sample(SEARCHED_ROWS)
                clustering._surrogates.fit_sql_to_file(rows, source._headings())
            sql = clustering.to_sql() if outputs.sql else None  # first, since it may be refused
            depth = outputs.depth or 1
            draft = drafts.get(outputs.out or "")
            counts = assign_rows(
                model, clustering, source, label, outputs.out, depth, outputs.guard_formulas, draft
            )
            clustering._recount(counts.sizes)
            page = None if outputs.html is None else _page(model, clustering, source, outputs.rows)
            tell_notices(source, notices_told)
        if outputs.model is not None:
            with writing(outputs.model):
                tree.save(drafts.get(outputs.model, outputs.model))
    _write_extras(outputs, clustering, page, sql, Path(source.name).name)
    if label is not None and not counts.contingency():
        why = "has too many values to be classes, or none"
        if label in model.schema.left_out:
            why = "is left out, unless you give --keep"
        terminal.notice(f"agreement is not measured: {label!r} {why}")
    shown = clustering._shown(outputs.rows)
    printed_depth = outputs.depth or DEFAULT_DEPTH
    report = ClusterReport(model, source, shown, counts, printed_depth, outputs.rows)
    if outputs.as_json:
        typer.echo(json.dumps(report.as_json(), indent=2))
    else:
        terminal.say(stderr=True)
        report.print(stderr=outputs.out == "-")


def _write_extras(
    outputs: Outputs, clustering: Clustering, page: str | None, sql: Sql | None, name: str
) -> None:
    """Write the files of --html, --report, --profile and --sql, for the input of this name."""
    if outputs.html is not None and page is not None:
        with writing(outputs.html):
            write_page(page, outputs.html)
    if outputs.report is not None:
        write_report(clustering, outputs.report, name, outputs.depth, outputs.rows)
    if outputs.profile is not None:
        with writing(outputs.profile):
            profile = clustering.profile(rows=outputs.rows)
            write_own_table(outputs.profile, profile, outputs.guard_formulas)
    if outputs.sql is not None and sql is not None:
        with writing(outputs.sql), replacing(outputs.sql) as sql_file:
            sql_file.write(f"{sql}\n".encode())
        terminal.notice(f"the SQL {sql._claim}")


def _page(model: Model, clustering: Clustering, source: Source, rows: bool) -> str:
    """The explorer page, with the odd rows among the file's first ones."""
    from cobweb.cli.odd import check_file
    from cobweb.export import page, page_odd

    names = page_odd.checked_columns(clustering.groups)
    checked = check_file(model, source, page_odd.MAX_FOUND, names, page_odd.MAX_ROWS, clustering)
    title = Path(source.name).name
    return page.render_page(model, clustering, title, max_depth=None, checked=checked, rows=rows)
