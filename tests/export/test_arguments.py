import pytest
from support import learned

from cobweb import CobwebError, export


def test_the_wrong_kind_of_thing_is_named():
    tree = learned([{"a": 1}])
    for write in (export.to_html, export.to_dot, export.to_json):
        with pytest.raises(CobwebError, match="tree must be of type ConceptTree; found Clustering"):
            write(tree.cut(1))
    with pytest.raises(CobwebError, match="clustering must be"):
        export.to_html(tree, clustering=3)
    with pytest.raises(CobwebError, match="assignment must be"):
        export.to_dot(tree, assignment={"a": 1})
