"""What the text of a label shows: what joins a combination, and which labels are forms of one perturbation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from shoal.authoring.making.choices import Undecided
from shoal.authoring.making.controls import is_plain_control
from verifiers.matching.perturbations import parts, pieces
from verifiers.text import quoted, some_quoted

USUAL_SEPARATOR = "+"
AMOUNT = (
    r"\d+(?:[.p]\d+)?(?:e-?\d+)? ?"
    r"(?:[munpµμ]m(?:ol)?|(?:[munpµμ]g|i?u)(?:/ ?(?:ml|l|kg))?|%|gy|h|hrs?|hours?|min|d|days?|w|weeks?)"
)
_GUIDE = r"(?:sg|g|guide|grna|sgrna|sh|shrna|si|sirna|rep)[-_.]?\d{1,3}|[acgt]{15,}|\+?_?\d{6,}\.\d+-\w+"
_MODE = r"ko|kd|oe|crispr[ia]?|high|medium|low|hi|lo"
# What tells the forms of one perturbation apart: a guide, a dose, a time, or how a gene was changed.
_FORM = re.compile(rf"(?<=.)(?:[-_.#@:| ]+\(?(?:{_GUIDE}|{AMOUNT}|{_MODE})\)?|\[[^\[\]]*=[^\[\]]*\])$", re.IGNORECASE)
_GLUED = re.compile(r"(?:^(?:sg|sh|si|g)[-_]?(?=[A-Z]))|(?<=[A-Z0-9])s?g\d{1,2}$")
_NUMBERED = re.compile(r"(.*[^\W\d_].*?)[-_.#@: ](\d+(?:\.\d+)?|[a-d])")
_AMOUNT_WITHIN = re.compile(rf"(?<![^\W_]){AMOUNT}(?![^\W_])", re.IGNORECASE)
_CROSS = re.compile(r"(?<=[A-Z0-9])x(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_JOINER = re.compile(r"[\W_]+(?:(?:and|plus|with|x)[\W_]+)?|x", re.IGNORECASE)
_FEWEST_FAMILIES = 3
_LONGEST_NAME = 12
_LONGEST_SEPARATOR = 8

# From a name to the genes that it aims at.
Aim = Callable[[str], Collection[str]]


def no_aim(name: str) -> Collection[str]:
    return ()


def stem(name: str) -> str:
    """Without its guide, dose or time: "KLF1_g1", "sgKLF1" and "KLF1 10 uM" are all KLF1."""
    return _GLUED.sub("", without_form(name)) or name


def without_form(name: str) -> str:
    while (shorter := _FORM.sub("", name)) != name:
        name = shorter
    return name


def mentioned(text: str, is_known: Callable[[str], object]) -> Iterator[str]:
    """The longest runs of whole words in `text` that are known names. A number alone is none."""
    words, place = list(_WORD.finditer(text)), 0
    while place < len(words):
        ends = range(min(len(words), place + _LONGEST_NAME), place, -1)
        runs = ((end, text[words[place].start() : words[end - 1].end()]) for end in ends)
        place, name = next(((end, run) for end, run in runs if not run.isdigit() and is_known(run)), (place + 1, ""))
        if name:
            yield name


def agents(labels: Collection[str], separator: str, aim: Aim = no_aim) -> dict[str, frozenset[str]]:
    """What acts in each label: its genes or compounds, whatever the guide, dose, case or way of joining them.

    It errs towards finding one thing in two labels, as that only keeps them together in a split.
    """
    singles = {label: _acting(parts(label, separator), labels) or [label] for label in labels}
    stems = _stems({single for found in singles.values() for single in found})
    known = set(stems.values())
    genes: dict[str, set[str]] = defaultdict(set)
    for single, root in stems.items():
        genes[root] |= {gene.casefold() for gene in aim(single)}
    found: dict[str, frozenset[str]] = {}
    for root in sorted(known, key=len):
        inner = [found[name] for name in mentioned(root, found.get) if not is_plain_control(name)]
        found[root] = frozenset(genes[root]).union(*inner) or frozenset({root})
    return {label: frozenset().union(*(found[stems[one]] for one in each)) for label, each in singles.items()}


def _acting(singles: Collection[str], labels: Collection[str]) -> list[str]:
    """With "_" between parts, the g1 of "KLF1_g1" is one too. Nothing would be unseen for hiding it."""
    acting = [single for single in singles if not is_plain_control(stem(single))]
    return [single for single in acting if single in labels or _is_name(single)] or acting


def _is_name(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]", text)) and not _FORM.search(f"x_{text}")


def _stems(singles: Collection[str]) -> dict[str, str]:
    stems = {single: _without_amounts(_CROSS.sub(" ", stem(single))).casefold() for single in singles}
    roots = _without_numbers(stems.values()) or _without_ids(stems.values())
    return {single: roots.get(root, root) for single, root in stems.items()}


def _without_amounts(name: str) -> str:
    """Wherever they stand, as in "10uM_Aspirin" and "('Aspirin', 0.5, 'uM')"."""
    rest, found = _AMOUNT_WITHIN.subn("", re.sub(r"(?<=\d), ['\"]|(?<=\d)_(?=[munµμ]M)", " ", name))
    return rest.strip("-_.:| ") if found and re.search(r"[^\W\d_]", rest) else name


def _without_numbers(stems: Iterable[str]) -> dict[str, str]:
    """A bare number counts as a guide's or a dose where several names come with it: "drug_1" and "drug_2" are two."""
    numbered = {root: match for root in set(stems) if (match := _NUMBERED.fullmatch(root))}
    uses, forms = (Counter(match[group] for match in numbered.values()) for group in (2, 1))
    if sum(count > 1 for count in forms.values()) < _FEWEST_FAMILIES:
        return {}
    shared = {match[1] for match in numbered.values() if uses[match[2]] > 1}
    return {root: match[1] for root, match in numbered.items() if match[1] in shared}


def _without_ids(stems: Iterable[str]) -> dict[str, str]:
    """Guides may have ids of any form, as "KLF1_pDS353" has. Then most names come with several, each used once."""
    split = {root: root.rpartition("_") for root in set(stems)}
    forms, uses = (Counter(each[place] for each in split.values()) for place in (0, 2))
    roots = {root: name for root, (name, _, rest) in split.items() if name and forms[name] > 1 and uses[rest] == 1}
    return roots if len(set(roots.values())) >= _FEWEST_FAMILIES and 2 * len(roots) > len(split) else {}


def separator_of(labels: Collection[str], is_gene: Callable[[str], object]) -> str:
    """What joins the parts of combinations, by the evidence of the labels. Raises Undecided where that is weak."""
    usual = {label for label in labels if len(pieces(label, USUAL_SEPARATOR)) > 1}
    singles = {piece for label in labels for piece in pieces(label, USUAL_SEPARATOR)}
    stems = {stem(single) for single in singles}
    marks = Counter(mark for single in singles for mark in _marks(single, stems))
    evidence, doubtful = Counter({USUAL_SEPARATOR: len(usual)}), {}
    for mark, _ in sorted(marks.items(), key=lambda item: (-item[1], item[0]))[:20]:
        joins = {name: found for name in singles if not is_gene(name) and (found := _joined(name, mark))}
        firsts, lasts = (Counter(found[place] for found in joins.values()) for place in (0, -1))
        # A name that stands both before and after the mark is no prefix and no suffix.
        names = stems | (firsts.keys() & lasts.keys())
        sure = sum(all(one in names or is_gene(one) or is_plain_control(one) for one in x) for x in joins.values())
        evidence[mark] = sure if sure > 1 or not mark.isalnum() else 0
        crossed = sorted(name for name, found in joins.items() if firsts[found[0]] > 1 and lasts[found[-1]] > 1)
        if len(crossed) > max(3, len(singles) // 4):
            doubtful[mark] = crossed
    if best := max(sorted(+evidence, key=len, reverse=True), key=evidence.__getitem__, default=""):
        return best
    for mark, crossed in doubtful.items():
        reason = f"{quoted(mark)} could join the parts of combinations, as in {some_quoted(crossed, 3)}."
        raise Undecided("combinations", f"--combinations {quoted(mark)}, or --combinations ''", reason, [mark, ""])
    return USUAL_SEPARATOR


def _marks(label: str, stems: Collection[str]) -> set[str]:
    found = [match for match in _JOINER.finditer(label) if match.start() and match.end() < len(label)]
    marks = {match[0] for match in found if not match[0].isalnum() or label[: match.start()] in stems}
    marks = {mark if _WORD.search(mark) else mark.strip() or " " for mark in marks}
    return {mark for mark in marks if len(mark) <= _LONGEST_SEPARATOR and not set(mark) & set("+()[]")}


def _joined(label: str, mark: str) -> list[str]:
    """The stems that `mark` joins, or none if it only sets off a number, a guide or a dose."""
    found = [stem(piece) for piece in pieces(without_form(label), mark)]
    return found if len(found) > 1 and all(map(_is_name, found)) else []
