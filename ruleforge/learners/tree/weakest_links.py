"""Prunes the tree as a whole, by collapsing the subtrees that save the fewest errors per leaf."""

from dataclasses import replace
from math import sqrt
from typing import cast

import numpy as np

from ruleforge.engine.table.codes import Floats, Mask
from ruleforge.learners.dataset import Dataset
from ruleforge.learners.tree.measures import SLACK
from ruleforge.learners.tree.nodes import Node


def prune_globally(data: Dataset, tree: Node) -> Node:
    """Give up as many as one standard error's worth of training errors."""
    links = _Links(data, tree)
    budget = sqrt(max(links.errors[0] * (1 - links.errors[0] / tree.weight), 0))
    while weakest := links.weakest(links.added() <= budget + SLACK):
        budget -= links.added()[weakest].sum()
        if budget < -SLACK:
            break
        for place in weakest:
            links.collapse(place)
    return links.tree()


def limit_leaves(data: Dataset, tree: Node, most: int) -> Node:
    """For a binary tree, which always has a subtree small enough not to overshoot."""
    links = _Links(data, tree)
    while (surplus := links.leaves[0] - most) > 0:
        links.collapse(links.weakest(links.leaves - 1 <= surplus)[0])
    return links.tree()


class _Links:
    """Arrays over the nodes, parents first, so that each subtree is a slice."""

    def __init__(self, data: Dataset, tree: Node) -> None:
        self.nodes = list(tree.walk())
        self.places = {node: place for place, node in enumerate(self.nodes)}
        self.as_leaf = np.array([data.best_class(node.counts)[1] for node in self.nodes])
        self.errors, self.leaves = self.as_leaf.copy(), np.ones(len(self.nodes), np.intp)
        self.ends = np.arange(len(self.nodes)) + 1
        for place, node in reversed(list(enumerate(self.nodes))):
            if below := [self.places[child] for child in node.children]:
                self.errors[place] = self.errors[below].sum()
                self.leaves[place] = self.leaves[below].sum()
                self.ends[place] = self.ends[below[-1]]

    def added(self) -> Floats:
        return cast(Floats, self.as_leaf - self.errors)

    def weakest(self, allowed: Mask) -> list[int]:
        """The allowed subtrees that tie for the lowest saving, without those inside another."""
        places = np.flatnonzero(allowed & (self.leaves > 1))
        savings = self.added()[places] / (self.leaves[places] - 1)
        found: list[int] = []
        for place in places[savings <= savings.min(initial=np.inf) + SLACK]:
            if not found or place >= self.ends[found[-1]]:
                found.append(place)
        return found

    def collapse(self, place: int) -> None:
        above = np.flatnonzero(self.ends[: place + 1] > place)
        self.errors[above] += self.as_leaf[place] - self.errors[place]
        self.leaves[above] -= self.leaves[place] - 1
        self.leaves[place : self.ends[place]] = 1

    def tree(self) -> Node:
        built: dict[Node, Node] = {}
        for place, node in reversed(list(enumerate(self.nodes))):
            if self.leaves[place] > 1:
                built[node] = replace(node, children=tuple(built[c] for c in node.children))
            else:
                built[node] = Node(node.counts, node.label)
        return built[self.nodes[0]]
