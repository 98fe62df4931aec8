"""gettext's plural rules: how many forms a language has, and which numbers take which."""

import gettext
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

from senmon.text.languages import base

_RULE = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+);?\s*")


@dataclass(frozen=True, slots=True)
class PluralForms:
    rule: str  # as a catalogue's header states it
    count: int
    singular: int  # the form for 1
    plural: int  # the form for most numbers
    singular_is_shared: bool  # other numbers take the form for 1, as 21 does in Russian

    @classmethod
    def parse(cls, rule: str) -> Self | None:
        """None if the rule is missing or broken, or still a template's `nplurals=INTEGER`."""
        if not (found := _RULE.fullmatch(rule)):
            return None
        try:
            form_of = gettext.c2py(found[2])
            singular, others = form_of(1), Counter(map(form_of, range(2, 200)))
        except (ValueError, ZeroDivisionError):
            return None
        if not {singular, *others} <= set(range(int(found[1]))):
            return None
        return cls(rule, int(found[1]), singular, others.most_common(1)[0][0], singular in others)

    @classmethod
    def of_language(cls, tag: str) -> Self | None:
        table = tomllib.loads((files("senmon.documents") / "data" / "plural_forms.toml").read_text(encoding="utf-8"))
        rules = {language: rule for rule, languages in table.items() for language in languages.split()}
        return cls.parse(rules.get(tag) or rules.get(base(tag), ""))
