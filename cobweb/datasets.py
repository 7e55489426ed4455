"""The small public tables that ship with cobweb. datasets/README.md credits them."""

from importlib.resources import files

from pyarrow import csv

from cobweb.errors import CobwebError

NAMES = ("credit-g", "iris", "penguins", "soybean", "vote", "wine")


def load(name: str) -> list[dict[str, str | float | None]]:
    """Load a bundled table as a list of rows.

    Parameters
    ----------
    name : {"credit-g", "iris", "penguins", "soybean", "vote", "wine"}
        Which table to load.

    Returns
    -------
    list of dict
        A dict for each row. The label is the column "class", and a missing value is None.

    Raises
    ------
    CobwebError
        If no bundled table has that name.

    Examples
    --------
    >>> from cobweb import datasets
    >>> rows = datasets.load("penguins")
    >>> len(rows)
    344
    >>> rows[0]["class"]
    'Adelie'
    """
    if name not in NAMES:
        raise CobwebError(f"there is no bundled table {name!r}; there are {', '.join(NAMES)}")
    options = csv.ConvertOptions(null_values=[""], strings_can_be_null=True)
    with (files("cobweb_datasets") / f"{name}.csv").open("rb") as file:
        return list(csv.read_csv(file, convert_options=options).to_pylist())
