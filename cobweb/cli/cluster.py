"""`cobweb cluster`."""

import json
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import typer

from cobweb.cli import terminal
from cobweb.cli.assign import label_rows
from cobweb.cli.guards import check_paths, locked, require_html, writing
from cobweb.cli.ingest import learn_file
from cobweb.cli.inputs import open_for, tell_how_read, tell_notices
from cobweb.cli.model_files import save_tree
from cobweb.cli.options import TreeOptions, with_label
from cobweb.cli.report import ClusterReport
from cobweb.clustering import Clustering
from cobweb.clustering.kept import keep_groups
from cobweb.errors import CobwebError
from cobweb.export.document import written
from cobweb.files.options import ReadOptions
from cobweb.files.source import Source
from cobweb.files.write import output_format, write_own_table
from cobweb.support.files import replacing
from cobweb.tree import ConceptTree


@dataclass(frozen=True)
class Outputs:
    out: str | None
    model: str | None
    html: str | None
    profile: str | None
    sql: str | None
    as_json: bool
    force: bool
    guard: bool

    def check(self, file: str) -> None:
        """Refuse now what would otherwise fail only after all the learning."""
        paths = {
            "--out": self.out,
            "--model": self.model,
            "--html": self.html,
            "--profile": self.profile,
            "--sql": self.sql,
        }
        check_paths({"the input": file}, paths)
        for path in filter(None, (self.out, self.profile)):
            output_format(path)
        if "-" in (self.profile, self.sql):
            raise CobwebError("give --profile and --sql a file")
        if self.out == "-" and self.as_json:
            raise CobwebError("--out - and --json cannot share standard output; give --out a file")
        if self.html is not None:
            require_html(self.html)
        self.protect_model()

    def protect_model(self) -> None:
        if self.model is not None and Path(self.model).exists() and not self.force:
            raise CobwebError(
                f"{self.model} exists; put rows into its groups with cobweb classify, "
                "add rows to it with cobweb learn, or give --force to replace it"
            )


def run(
    file: str,
    reading: ReadOptions,
    given: TreeOptions,
    k: int | None,
    label: str | None,
    to: Outputs,
) -> None:
    to.check(file)
    given, label = with_label(given, label)
    tree = ConceptTree(**given)
    with nullcontext() if to.model is None else locked(to.model):
        to.protect_model()  # the run that held the lock may have made it
        with open_for(tree, file, reading, given) as source:
            learn_file(tree, source, label)
            tell_how_read(tree, source, can_keep=True)
            clustering = tree.cut(k)
            told = len(source.notices)
            sql = clustering.to_sql() if to.sql else None  # first, since it may be refused
            census = label_rows(tree, clustering, source, label, to.out, to.guard)
            clustering._recount(census.sizes)
            page = None if to.html is None else _page(tree, clustering, source)
            tell_notices(source, told)
        if to.model is not None:
            keep_groups(tree.model, clustering)
            save_tree(tree, to.model)
    if to.html is not None and page is not None:
        with writing(to.html):
            written(page, to.html)
    if to.profile is not None:
        with writing(to.profile):
            write_own_table(to.profile, clustering.profile(), to.guard)
    if to.sql is not None and sql is not None:
        with writing(to.sql), replacing(to.sql) as sql_file:
            sql_file.write(f"{sql}\n".encode())
        terminal.notice(f"the SQL agrees with these groups on about {sql.agreement:.1%} of rows")
    report = ClusterReport(tree, source, clustering, census)
    if label is not None and not census.counts():
        terminal.notice(
            f"agreement is not measured: {label!r} has too many values to be classes, or none"
        )
    if to.as_json:
        typer.echo(json.dumps(report.as_json(), indent=2))
    else:
        terminal.say(aside=True)
        report.print(aside=to.out == "-")


def _page(tree: ConceptTree, clustering: Clustering, source: Source) -> str:
    from cobweb.cli.odd import check_file
    from cobweb.export import page, page_odd

    names = page_odd.judged_columns(clustering.groups)
    checked = check_file(tree, source, page_odd.LISTED, names, page_odd.MOST_ROWS)
    return page.page_of(tree, clustering, Path(source.name).name, None, checked)
