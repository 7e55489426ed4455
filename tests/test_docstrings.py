"""Everything public has a docstring, with a numpydoc entry for each of its parameters."""

import inspect
import re
from importlib import import_module

import pytest

import cobweb.files

MODULES = ["cobweb", "cobweb.export", "cobweb.sklearn", "cobweb.river", "cobweb.dask"]
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "cobweb"


def public_members(cls):
    """Its methods and properties, except those that it inherits from another library."""
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), None)
        if name.startswith("_") or not is_ours(owner):
            continue
        member = getattr(cls, name)
        if inspect.isroutine(member) or isinstance(member, property):
            yield name, member


def public_things():
    things = {"cobweb.files.open_table": cobweb.files.open_table}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if callable(thing):
                things[f"{module.__name__}.{name}"] = thing
            if inspect.isclass(thing):
                for member_name, member in public_members(thing):
                    things[f"{module.__name__}.{name}.{member_name}"] = member
    return things


def parameters_of(thing):
    function = thing.__init__ if inspect.isclass(thing) else thing
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return set()  # a property, or the constructor of a built-in class
    return set(inspect.signature(function).parameters) - {"self"}


def documented_parameters(docstring):
    """The names in entries such as `a, b : int` and `**options`."""
    _, *parts = HEADING.split(inspect.cleandoc(docstring))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = re.findall(r"^[\w*][^:\n]*", sections.get("Parameters", ""), re.MULTILINE)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


PUBLIC = public_things()
# Only cobweb makes these, so their constructors are not for users.
MADE_BY_COBWEB = {"Assignment", "CellError", "Clustering", "Concept", "Group"}


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_docstring_that_names_its_parameters(name):
    docstring = PUBLIC[name].__doc__
    assert docstring
    if name.removeprefix("cobweb.") not in MADE_BY_COBWEB:
        assert documented_parameters(docstring) == parameters_of(PUBLIC[name])
