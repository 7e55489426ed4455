"""Forking and copying while another thread learns."""

import multiprocessing
import pickle
import sys
import threading
from contextlib import contextmanager

import networkx as nx
import numpy as np
import pytest
from support import learned


@contextmanager
def busy_tree():
    table = np.random.default_rng(0).normal(size=(300, 3))
    tree = learned(table, max_concepts=200)
    stop = threading.Event()

    def learn():
        while not stop.wait(0.0005):
            tree.learn_many(table)

    interval = sys.getswitchinterval()
    thread = threading.Thread(target=learn)
    sys.setswitchinterval(1e-5)
    thread.start()
    try:
        yield tree
    finally:
        stop.set()
        thread.join()
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_gets_a_whole_tree_that_it_can_use():
    with busy_tree() as tree:
        tree.check()
        for _ in range(8):
            child = multiprocessing.get_context("fork").Process(target=tree.check, daemon=True)
            child.start()
            child.join(60)
            assert child.exitcode == 0


@pytest.mark.parametrize(
    "copied",
    [lambda g: g.copy(), lambda g: g.to_directed(), lambda g: pickle.loads(pickle.dumps(g))],
)
def test_a_copy_of_the_graph_is_of_one_moment(copied):
    with busy_tree() as tree:
        for _ in range(20):
            graph = copied(tree.graph)
            assert nx.is_arborescence(graph)
            assert graph.nodes[0]["count"] == sum(graph.nodes[child]["count"] for child in graph[0])
