"""Assigns each open item its key, which tells equal text in different projects or under different headings apart.

A source computes a key from the text alone. The first item with that text keeps it, and the others get derived keys.
Stored occurrences record the assignment, so a key does not depend on which other items exist.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from morning.core.facts import OpenItemFact, get_parent_titles, is_checked
from morning.core.text import compute_key, normalize_words
from morning.items.merging import get_precedence
from morning.items.overrides import is_done
from morning.items.tables import ItemOccurrence, ItemOverride

# Above this many namespaces for one text, only equal namespaces match. Comparing every pair is quadratic.
_MAX_COMPARED_NAMESPACES = 50

type _Namespace = frozenset[str]  # The names of an item's project and parents. Empty if it has neither.


def _get_namespace(fact: OpenItemFact) -> _Namespace:
    names = [normalize_words(name) for name in (fact.project.name, *get_parent_titles(fact)) if name]
    return frozenset(filter(None, [*names, fact.project.main_directory]))


def _are_compatible(first: _Namespace, second: _Namespace) -> bool:
    """Return whether one namespace only says more than the other, as "Clients > Acme" does than "Acme"."""
    return first <= second or second <= first


def assign_keys(
    facts: Sequence[OpenItemFact], stored: Sequence[ItemOccurrence], overrides: Mapping[str, ItemOverride]
) -> list[OpenItemFact]:
    """Return `facts`, the current open items of all sources, each with its `key` and `text_key`."""
    facts_by_text, stored_by_text = defaultdict(list), defaultdict(list)
    for fact in facts:
        facts_by_text[fact.get_text_key()].append(fact)
    for old in sorted(stored, key=lambda old: old.fact.key not in overrides):  # A key with an override is kept first.
        stored_by_text[old.fact.get_text_key()].append(old)
    used_keys = {old.fact.key for old in stored}
    keys_by_text = {}
    for text_key, group in facts_by_text.items():
        candidates = stored_by_text[text_key]
        matcher = _NamespaceMatcher(text_key, _group_by_namespace(group, candidates), candidates, overrides)
        keys_by_text[text_key] = matcher.match_namespaces(used_keys)
    return [
        replace(fact, key=keys_by_text[fact.get_text_key()][_get_namespace(fact)], text_key=fact.get_text_key())
        for fact in facts
    ]


def _group_by_namespace(
    facts: list[OpenItemFact], stored: list[ItemOccurrence]
) -> dict[_Namespace, list[OpenItemFact]]:
    """Group `facts`. The one that was displayed for a stored key comes first, so that it keeps that key."""
    locations = {old.fact.location for old in stored}
    groups = defaultdict(list)
    for fact in sorted(
        facts, key=lambda fact: (is_checked(fact), fact.location not in locations, get_precedence(fact))
    ):
        groups[_get_namespace(fact)].append(fact)
    return groups


@dataclass
class _NamespaceMatcher:
    """Assigns a key to each namespace in which one text occurs."""

    text_key: str
    facts: dict[_Namespace, list[OpenItemFact]]
    stored: list[ItemOccurrence]
    overrides: Mapping[str, ItemOverride]
    _keys: dict[_Namespace, str] = field(default_factory=dict)
    _namespaces_by_key: dict[str, list[_Namespace]] = field(default_factory=dict)

    def match_namespaces(self, used_keys: set[str]) -> dict[_Namespace, str]:
        """Return the keys, matched from the strongest evidence to the weakest. Add each new one to `used_keys`."""
        present: dict[_Namespace, list[ItemOccurrence]] = defaultdict(list)
        removed: dict[_Namespace, list[ItemOccurrence]] = defaultdict(list)
        for old in self.stored:
            (removed if old.removed_on else present)[_get_namespace(old.fact)].append(old)
        can_compare = len({*self.facts, *present, *removed}) <= _MAX_COMPARED_NAMESPACES
        vacated = {name: group for name, group in present.items() if can_compare and name not in self.facts}
        self._claim_stored_keys(lambda namespace: present.get(namespace, ()))
        self._claim_stored_keys(lambda namespace: _select_compatible(vacated, namespace))
        self._claim_stored_keys(lambda namespace: removed.get(namespace, ()))
        self._claim_stored_keys(
            lambda namespace: (old for group in vacated.values() for old in group if self._has_moved(old, namespace))
        )
        # The most specific first, so that an item with no namespace does not join one of several arbitrarily.
        for namespace in sorted(self._list_unassigned(), key=len, reverse=True):
            keys = self._list_joinable_keys(namespace, removed) if can_compare else []
            self._assign_key(namespace, keys[0] if len(keys) == 1 else self._create_key(namespace, used_keys))
        return self._keys

    def _list_joinable_keys(
        self, namespace: _Namespace, removed: Mapping[_Namespace, list[ItemOccurrence]]
    ) -> list[str]:
        """Return the assigned keys that `namespace` is compatible with or, if there is none, such keys in `removed`."""
        if assigned_keys := [key for key in self._namespaces_by_key if self._can_join(namespace, key)]:
            return assigned_keys
        removed_keys = {old.fact.key for old in _select_compatible(removed, namespace)}
        return [key for key in removed_keys if self._can_join(namespace, key)]

    def _list_unassigned(self) -> list[_Namespace]:
        return [namespace for namespace in self.facts if namespace not in self._keys]

    def _claim_stored_keys(self, find_candidates: Callable[[_Namespace], Iterable[ItemOccurrence]]) -> None:
        for namespace in self._list_unassigned():
            keys = (old.fact.key for old in find_candidates(namespace))
            if key := next((key for key in keys if self._can_join(namespace, key)), None):
                self._assign_key(namespace, key)

    def _can_join(self, namespace: _Namespace, key: str) -> bool:
        return all(_are_compatible(namespace, member) for member in self._namespaces_by_key.get(key, ()))

    def _assign_key(self, namespace: _Namespace, key: str) -> None:
        self._keys[namespace] = key
        self._namespaces_by_key.setdefault(key, []).append(namespace)

    def _has_moved(self, old: ItemOccurrence, namespace: _Namespace) -> bool:
        """Return whether `old` is now in `namespace`, because it was moved within its file or a parent was renamed.

        A finished item is more often replaced than moved, and its key would close the replacement.
        """
        fact = next((fact for fact in self.facts[namespace] if fact.scope == old.fact.scope), None)
        if fact is None:
            return False
        if get_parent_titles(fact) == get_parent_titles(old.fact):
            return True
        if is_checked(old.fact):
            return is_checked(fact)
        return not is_done(old.fact, self.overrides.get(old.fact.key))

    def _create_key(self, namespace: _Namespace, used_keys: set[str]) -> str:
        key = self.text_key
        while key in used_keys:
            key = compute_key(key, *sorted(namespace))
        used_keys.add(key)
        return key


def _select_compatible(
    groups: Mapping[_Namespace, list[ItemOccurrence]], namespace: _Namespace
) -> list[ItemOccurrence]:
    return [old for other, group in groups.items() if _are_compatible(namespace, other) for old in group]
