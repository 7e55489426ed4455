import importlib
import re
import subprocess
import sys

import pytest

EXTRAS = ("sklearn", "river", "dask")


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_gives_its_install_command(extra, monkeypatch):
    for name in list(sys.modules):
        if name.startswith((f"cobweb.{extra}", f"{extra}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ImportError, match=re.escape(f'pip install ".[{extra}]"')) as caught:
        importlib.import_module(f"cobweb.{extra}")
    assert caught.value.name.partition(".")[0] == extra


def test_importing_cobweb_loads_no_extra():
    program = "import sys, cobweb; cobweb.ConceptTree; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "cobweb.tree" in loaded
    embed = ("huggingface_hub", "onnxruntime", "tokenizers")
    assert not {*EXTRAS, *embed, "distributed", "matplotlib", "pandas"} & set(loaded)
