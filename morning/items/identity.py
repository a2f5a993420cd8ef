"""Assigns each open item its key, which tells equal text in different projects or under different headings apart.

A source computes a key from the text alone. The first item with that text keeps it, and the others get derived keys.
Stored occurrences record the assignment, so a key does not depend on which other items exist.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from morning.core.facts import NoteItem, OpenItemFact, get_parent_titles, is_checked
from morning.core.text import compute_key, normalize_words
from morning.items.merging import get_precedence
from morning.items.overrides import get_due_date, is_done
from morning.items.tables import ItemOccurrence, ItemOverride

# Above this many namespaces for one text, only equal namespaces match. Comparing every pair is quadratic.
_MAX_COMPARED_NAMESPACES = 50

type _Namespace = frozenset[str]  # The names of an item's project and parents. Empty if it has neither.


def _get_namespace(fact: OpenItemFact) -> _Namespace:
    names = [normalize_words(name) for name in (fact.project.name, *get_parent_titles(fact)) if name]
    return frozenset(filter(None, [*names, fact.project.main_directory]))


def _get_former_key(fact: OpenItemFact) -> str:
    return fact.former_text_key if isinstance(fact, NoteItem) else ""


def _are_compatible(first: _Namespace, second: _Namespace) -> bool:
    """Return whether one namespace only says more than the other, as "Clients > Acme" does than "Acme"."""
    return first <= second or second <= first


class KeyAssignment:
    """The keys of `facts`, which are the current open items of all sources, given the `stored` occurrences."""

    def __init__(
        self, facts: Sequence[OpenItemFact], stored: Sequence[ItemOccurrence], overrides: Mapping[str, ItemOverride]
    ) -> None:
        # Stored occurrences from before namespaces, each with the new key of an item that was merged into it.
        self.splits: list[tuple[ItemOccurrence, str]] = []
        self.inherited_overrides: dict[str, ItemOverride] = {}  # For the new keys of such items.
        self._keys: dict[tuple[str, _Namespace], str] = {}
        facts_by_text, stored_by_text = defaultdict(list), defaultdict(list)
        for fact in facts:
            facts_by_text[fact.get_text_key()].append(fact)
        for old in sorted(stored, key=lambda old: old.fact.key not in overrides):
            stored_by_text[old.fact.get_text_key()].append(old)
        used_keys = {old.fact.key for old in stored}
        unclaimed_override_keys = overrides.keys() - used_keys
        for text_key, group in facts_by_text.items():
            text_keys = dict.fromkeys([text_key, *(_get_former_key(fact) for fact in group if _get_former_key(fact))])
            candidates = [old for key in text_keys for old in stored_by_text.get(key, ())]
            matcher = _NamespaceMatcher(text_key, _group_by_namespace(group, candidates), candidates, overrides)
            matcher.match_namespaces(used_keys)
            self._keys |= {(text_key, namespace): key for namespace, key in matcher.keys.items()}
            self.splits += matcher.list_splits()
            # Format 1 could override an item that no run had stored.
            for fact in group:
                former_key = _get_former_key(fact) or text_key
                if not candidates and former_key in unclaimed_override_keys:
                    key = self.get_key(fact)
                    self.inherited_overrides[key] = replace(overrides[former_key], key=key)
            self.inherited_overrides |= matcher.redate_overrides()
        self.inherited_overrides |= {
            key: replace(overrides[old.fact.key], key=key) for old, key in self.splits if old.fact.key in overrides
        }

    def get_key(self, fact: OpenItemFact) -> str:
        return self._keys[fact.get_text_key(), _get_namespace(fact)]


def replace_key(fact: OpenItemFact, key: str) -> OpenItemFact:
    return replace(fact, key=key, text_key=fact.get_text_key())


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
    keys: dict[_Namespace, str] = field(default_factory=dict)
    _namespaces_by_key: dict[str, list[_Namespace]] = field(default_factory=dict)

    def match_namespaces(self, used_keys: set[str]) -> None:
        """Fill `keys`, from the strongest evidence to the weakest. Add each new key to `used_keys`."""
        present: dict[_Namespace, list[ItemOccurrence]] = defaultdict(list)
        removed: dict[_Namespace, list[ItemOccurrence]] = defaultdict(list)
        for old in self.stored:
            (removed if old.removed_on else present)[_get_namespace(old.fact)].append(old)
        can_compare = len({*self.facts, *present, *removed}) <= _MAX_COMPARED_NAMESPACES
        vacated = {name: group for name, group in present.items() if can_compare and name not in self.facts}
        if can_compare and any(_get_former_key(fact) for group in self.facts.values() for fact in group):
            self._claim_stored_keys(self._find_former_occurrences)
        self._claim_stored_keys(lambda namespace: present.get(namespace, ()))
        self._claim_stored_keys(lambda namespace: _select_compatible(vacated, namespace))
        self._claim_stored_keys(lambda namespace: removed.get(namespace, ()))
        self._claim_stored_keys(
            lambda namespace: (old for group in vacated.values() for old in group if self._has_moved(old, namespace))
        )
        # The most specific first, so that an item with no namespace does not join one of several arbitrarily.
        for namespace in sorted(self._list_unassigned(), key=len, reverse=True):
            keys = [key for key in self._namespaces_by_key if self._can_join(namespace, key)] if can_compare else []
            if not keys and can_compare:
                removed_keys = {old.fact.key for old in _select_compatible(removed, namespace)}
                keys = [key for key in removed_keys if self._can_join(namespace, key)]
            self._assign_key(namespace, keys[0] if len(keys) == 1 else self._create_key(namespace, used_keys))

    def list_splits(self) -> list[tuple[ItemOccurrence, str]]:
        stored_keys = {old.fact.key for old in self.stored}
        legacy_by_scope = {old.fact.scope: old for old in self.stored if not old.fact.text_key and not old.removed_on}
        return [
            (legacy_by_scope[scope], key)
            for namespace, key in self.keys.items()
            if key not in stored_keys
            for scope in sorted({fact.scope for fact in self.facts[namespace]})
            if scope in legacy_by_scope
        ]

    def redate_overrides(self) -> dict[str, ItemOverride]:
        """Return the format 1 overrides of lines whose due date is now read differently, with the new date."""
        redated = {}
        for old in self.stored:
            if not old.fact.text_key and (override := self.overrides.get(old.fact.key)):
                for namespace in self._namespaces_by_key.get(old.fact.key, ()):
                    fact = self.facts[namespace][0]
                    was_misread = isinstance(fact, NoteItem) and old.fact.due_on in (fact.scheduled_on, fact.starts_on)
                    if (
                        was_misread if old.fact.due_on else _get_former_key(fact)
                    ) and override.due_on == old.fact.due_on:
                        redated[override.key] = replace(override, due_on=get_due_date(fact))
        return redated

    def _find_former_occurrences(self, namespace: _Namespace) -> list[ItemOccurrence]:
        """Return the format 1 occurrences of the lines in `namespace`. Lines that differ only in tags had two keys."""
        keys = {_get_former_key(fact) or self.text_key for fact in self.facts[namespace]}
        return [old for old in self.stored if not old.fact.text_key and not old.removed_on and old.fact.key in keys]

    def _list_unassigned(self) -> list[_Namespace]:
        return [namespace for namespace in self.facts if namespace not in self.keys]

    def _claim_stored_keys(self, find_candidates: Callable[[_Namespace], Iterable[ItemOccurrence]]) -> None:
        for namespace in self._list_unassigned():
            keys = (old.fact.key for old in find_candidates(namespace))
            if key := next((key for key in keys if self._can_join(namespace, key)), None):
                self._assign_key(namespace, key)

    def _can_join(self, namespace: _Namespace, key: str) -> bool:
        return all(_are_compatible(namespace, member) for member in self._namespaces_by_key.get(key, ()))

    def _assign_key(self, namespace: _Namespace, key: str) -> None:
        self.keys[namespace] = key
        self._namespaces_by_key.setdefault(key, []).append(namespace)

    def _has_moved(self, old: ItemOccurrence, namespace: _Namespace) -> bool:
        """Return whether `old` is now in `namespace`, because it was moved within its file or a parent was renamed.

        A finished item is more often replaced than moved, and its key would close the replacement.
        """
        fact = next((fact for fact in self.facts[namespace] if fact.scope == old.fact.scope), None)
        if fact is None:
            return False
        if get_parent_titles(fact) == get_parent_titles(old.fact) or (is_checked(fact) and is_checked(old.fact)):
            return True
        return not (is_checked(old.fact) or is_done(old.fact, self.overrides.get(old.fact.key)))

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
