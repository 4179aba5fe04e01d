"""A file's genes under all their names, and which of them a perturbation aims at."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from shoal.authoring.making import columns, names
from shoal.authoring.making.choices import Choices, Undecided
from shoal.authoring.making.source import texts
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import targets
from verifiers.matching.perturbations import parts
from verifiers.text import counted, quoted, some, some_quoted

_ID = re.compile(r"(ENS[A-Z]*[GT]\d{6,}|FBgn\d+|WBGene\d+)(\.\d+)?|\d+(_[a-z_]*at)?")
_SYMBOL = re.compile(r"[A-Z][A-Z0-9]{2,9}(-[A-Z0-9]+)?|[A-Z][a-z]{1,5}\d\w{0,3}|C\d+orf\d+")
# "ENSG00000105610_KLF1", "KLF1 (10661)" and "GRCh38_KLF1" each hold a name.
_JOINED = re.compile(r"[_|:;,() ]+")
# What anndata and R add to a name that repeats.
_REPEAT = re.compile(r"[-.]\d{1,2}$")
# How a gene was changed, written onto its name with no mark between.
_MODE = re.compile(r"[δ∆]|delta|del|ko|kd|oe|mut|null|crispr[ia]?", re.IGNORECASE)
_SHORTEST_GLUED = 3
_NAMING = frozenset({"gene", "genes", "ensembl", "symbol", "target"})
_MOST_NAMESAKES = 3


class Genes:
    """`names` are those that the benchmark will use, and `places` their columns in the file's matrix."""

    def __init__(self, var: pd.DataFrame, notes: list[str]) -> None:
        given = list(texts(var.index.to_series()))
        # One nan is a gene of the fly. Several are names that were missing.
        absent = {"", *(["nan"] if given.count("nan") > 1 else [])}
        self.places = [place for place, gene in enumerate(given) if gene not in absent]
        if len(self.places) < len(given):
            notes.append(f"Dropped {counted(len(given) - len(self.places), 'gene')} with no name.")
        self.names = _numbered([given[place] for place in self.places], notes)
        self._exact: dict[str, set[str]] = defaultdict(set)
        self._folded: dict[str, set[str]] = defaultdict(set)
        self._told: dict[str, set[str]] = defaultdict(set)
        for aliases in (given, *(list(texts(var[name])) for name in var if _could_name(var[name]))):
            self._learn([aliases[place] for place in self.places])

    def __contains__(self, name: object) -> bool:
        return name in self._exact

    def called(self, name: str) -> set[str]:
        """In another case only if there is none in this one: Dl and dl are two genes."""
        return self._exact.get(name) or self._folded.get(name.casefold(), set())

    def aimed_at_by(self, name: str) -> set[str]:
        """The genes that `name` mentions, and those that the file or its maker gives for it."""
        plain = names.without_form(name)
        told = [self._told[each] for each in (name, plain, names.stem(name)) if each in self._told]
        return set().union(*told, self.called(name) or self._mentioned(plain))

    def learn_targets(self, labels: pd.Series, obs: pd.DataFrame, choices: Choices, notes: list[str]) -> None:
        """From --targets, and for labels that name no gene from columns such as gene_id. Raises Undecided."""
        if choices.targets:
            self._learn_from_table(Path(choices.targets), set(labels), choices.combinations or "", notes)
        elif not choices.no_targets and columns.bare(str(labels.name)) not in columns.COMPOUNDS:
            self._learn_from_columns(labels, obs)

    def _learn_from_columns(self, labels: pd.Series, obs: pd.DataFrame) -> None:
        distinct = set(labels)
        unknown = labels[labels.isin([label for label in distinct if not self.aimed_at_by(label)])]
        for name in obs.columns:
            if name != labels.name and _NAMING & set(columns.words(name)) and obs[name].dtype.kind == "O":
                values = texts(obs[name])[unknown.index].groupby(unknown).unique()
                for label, (value, *others) in values.items():
                    self._told[str(label)] |= set() if others else self._mentioned(value)
        if not any(map(self.aimed_at_by, distinct)):
            self._require_one_language(distinct)

    def _mentioned(self, text: str) -> set[str]:
        def called(name: str) -> set[str]:
            return self.called(name) or self.called(names.stem(name)) or self._glued(names.stem(name))

        return set().union(*map(called, names.mentioned(text, called)))

    def _glued(self, word: str) -> set[str]:
        """The genes of "KLF1KO", "ΔKLF1" or "KLF1GATA1". "CATi" aims at CAT, but "Meta" not at Met."""
        found: set[str] = set()
        for cut in range(1, len(word)):
            for name, rest in ((word[:cut], word[cut:]), (word[cut:], word[:cut])):
                if len(name) >= _SHORTEST_GLUED and name in self:
                    is_mode = _MODE.fullmatch(rest) or (rest in ("i", "a") and not name[-1].islower())
                    if is_mode or (len(rest) >= _SHORTEST_GLUED and rest in self):
                        found |= self._exact[name]
        return found

    def _learn(self, aliases: Sequence[str]) -> None:
        present = set(aliases)
        found = [_spellings(alias, present) for alias in aliases]
        uses = Counter(name for each in found for name in each)
        for gene, alias, each in zip(self.names, aliases, found, strict=True):
            for name in each:
                if name and (uses[name] <= _MOST_NAMESAKES or name == alias == gene or _SYMBOL.fullmatch(alias)):
                    self._exact[name].add(gene)
                    self._folded[name.casefold()].add(gene)

    def _learn_from_table(self, path: Path, labels: Collection[str], separator: str, notes: list[str]) -> None:
        if not path.is_file():
            raise BenchmarkError(f"{path} is not a file.")
        for name, gene in targets.read_pairs(path, path.name):
            self._told[name] |= self.called(gene) or self._mentioned(gene)
        singles = {one for label in labels for one in (label, *parts(label, separator))}
        used = {name for one in singles for name in (one, names.without_form(one), names.stem(one))}
        unused = sorted(name for name, genes in self._told.items() if not genes or name not in used)
        if len(unused) == len(self._told):
            raise BenchmarkError(
                f"{path.name} pairs none of the perturbations, such as {_examples(labels)}, with one of the genes, "
                f"such as {_examples(self.names)}. Spell both as the h5ad file does."
            )
        if unused:
            notes.append(f"The data lacks these targets' perturbations or genes: {some_quoted(unused)}.")

    def _require_one_language(self, labels: Collection[str]) -> None:
        """With symbols in the labels and ids for the genes, or the reverse, finding no target shows nothing."""

        def mostly(pattern: re.Pattern[str]) -> bool:
            firsts = [names.stem(re.split(r"[+_|,;&/ ]", label)[0]) for label in labels]
            return 2 * sum(bool(pattern.fullmatch(name)) and not name.isdigit() for name in firsts) > len(firsts)

        ids = [name for name in self._exact if _ID.fullmatch(name)]
        symbols = len({gene for name, genes in self._exact.items() if not _ID.fullmatch(name) for gene in genes})
        if (mostly(_SYMBOL) and not mostly(_ID) and 2 * symbols < len(self.names)) or (mostly(_ID) and not ids):
            reason = (
                f"The perturbations, such as {_examples(labels)}, look like genes, but the file names its genes in "
                f"another way: {_examples(self.names)}. A target that is not found is scored, and its name earns marks."
            )
            option = "--targets with a table of the columns perturbation and gene, or --no-targets"
            raise Undecided("targets", option, reason)


def _examples(found: Iterable[str]) -> str:
    return ", ".join(quoted(name) for name in sorted(found)[:3])


def _could_name(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "O" and 4 * column.nunique() > len(column))


def _spellings(alias: str, present: Collection[str]) -> set[str]:
    found = {alias, *(piece for piece in _JOINED.split(alias) if not piece.isdigit())}
    found |= {match[1] for name in found if (match := _ID.fullmatch(name)) and match[1]}
    return found | {first for first in [_REPEAT.sub("", alias)] if first in present}


def _numbered(genes: list[str], notes: list[str]) -> list[str]:
    """A name that repeats is numbered from its second use on."""
    taken, uses, repeated = set(genes), Counter[str](), []
    for place, name in enumerate(genes):
        if name in uses:
            while f"{name}-{uses[name]}" in taken:
                uses[name] += 1
            genes[place] = f"{name}-{uses[name]}"
            taken.add(genes[place])
            repeated.append(quoted(genes[place]))
        uses[name] += 1
    if repeated:
        notes.append(f"Numbered {counted(len(repeated), 'repeated gene name')}: {some(repeated)}.")
    return genes
