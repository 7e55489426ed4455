import importlib
import re
import subprocess
import sys

import pytest

EXTRAS = ("sklearn", "river", "dask")


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_gives_its_install_command(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.delitem(sys.modules, f"cobweb.{extra}", raising=False)
    with pytest.raises(ImportError, match=re.escape(f'pip install ".[{extra}]"')) as caught:
        importlib.import_module(f"cobweb.{extra}")
    assert caught.value.name == extra


def test_importing_cobweb_loads_no_extra():
    program = "import sys, cobweb; cobweb.ConceptTree; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "cobweb.tree" in loaded
    embed = ("huggingface_hub", "onnxruntime", "tokenizers")
    assert not {*EXTRAS, *embed, "distributed", "matplotlib", "pandas"} & set(loaded)
