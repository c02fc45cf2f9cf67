"""Which recording a table means by a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from callbox.annotations.names import Name, folded, split_name, xc_number
from callbox.annotations.types import Mention

Folders = tuple[str, ...]


class Match(NamedTuple):
    """A recording, or why there is none."""

    recording: str | None
    problem: str = ""
    ambiguous: bool = False
    folders_differ: bool = False


def match_mentions(mentions: Sequence[Mention], recordings: Iterable[str], root: str) -> list[Match]:
    """One match per mention. `root` is the tables' folder, the last resort against ambiguity."""
    index = _Index(recordings)
    above = _split(root + "/_").folders
    names = [_split(mention.written) for mention in mentions]
    places = [_place(name, mention) for name, mention in zip(names, mentions, strict=True)]
    matches = [index.match(*each, above) for each in zip(mentions, names, places, strict=True)]

    # site1/a and site2/a must not both become the only a at hand.
    claims = defaultdict(list)
    for i, match in enumerate(matches):
        if match.recording is not None:
            claims[match.recording].append(i)
    for recording, rivals in claims.items():
        if len({mentions[i].xc_number for i in rivals} - {""}) > 1:
            for i in rivals:
                matches[i] = Match(
                    None, f"shares {recording!r} with another xc_nr; put XC numbers in the files' names", True
                )
            continue
        said = {i: names[i].folders or places[i] for i in rivals}
        if len(set(said.values())) == 1:
            continue
        folders = index.names[recording].folders
        fit = {i: len(set(places[i]) & set(folders)) if folders else not said[i] for i in rivals}
        best = max(rivals, key=fit.__getitem__)
        for i in rivals:
            is_bare = not names[i].folders and not (folders and places[i])
            if not is_bare and (fit[i] < fit[best] or not fit[best]):
                other = mentions[best if best != i else next(j for j in rivals if said[j] != said[i])]
                problem = (
                    f"and {other.recording!r} are in different folders, but only {recording!r} fits both"
                )
                matches[i] = Match(None, problem, ambiguous=not fit[best])
    return matches


def _split(text: str) -> Name:
    return split_name(folded(text))


def _place(name: Name, mention: Mention) -> Folders:
    """The name's folders, below its table's if it could be relative to the table."""
    table = _split(mention.table).folders
    return name.folders if name.absolute or table == name.folders else table + name.folders


def _bare_number(stem: str) -> str:
    found = re.fullmatch(r"(?:xc[ _-]?)?(\d+)", stem)
    return found[1] if found else ""


class _Index:
    """Recordings by name, so that a look-up does not grow with their number.

    A key is a stem, or a xeno-canto number after "/" (a name that holds it) or "//" (one that is just it).
    """

    def __init__(self, recordings: Iterable[str]) -> None:
        self.names = {recording: _split(recording) for recording in recordings}
        self.folders = {folder for name in self.names.values() for folder in name.folders}
        self.by_key: dict[str, set[str]] = defaultdict(set)
        self.by_path: dict[tuple[str, Folders], set[str]] = defaultdict(set)
        self.by_folder: dict[tuple[str, str], set[str]] = defaultdict(set)
        for recording, name in self.names.items():
            bare = _bare_number(name.stem)
            for key in {name.stem, name.long_stem, f"/{bare or xc_number(name.stem)}", f"//{bare}"} - {
                "/",
                "//",
            }:
                self.by_key[key].add(recording)
                self.by_path[key, name.folders].add(recording)
                for folder in name.folders:
                    self.by_folder[key, folder].add(recording)

    def match(self, mention: Mention, name: Name, place: Folders, above: Folders) -> Match:
        # XC1_part1 is not XC1_part2, so a number matches only if it is all that one side says.
        keys = [name.long_stem, name.stem, f"/{_bare_number(name.stem)}", f"//{xc_number(name.stem)}"]
        if mention.xc_number != xc_number(name.stem):
            keys.append(f"/{mention.xc_number}")
        key = next((key for key in keys if key in self.by_key), None)
        if key is None and mention.upload:
            upload = _split(mention.upload)
            plain = mention._replace(written=mention.upload, xc_number="", upload="")
            return self.match(plain, upload, _place(upload, mention), above)
        if key is None:
            return Match(None, "matches no recording")
        found = self._narrowed(key, name, place, mention)
        if len(found) > 1 and not name.absolute:
            found = min(found, self._narrowed(key, name, above + place, mention), key=len)
        if len(found) > 1:
            some = sorted(found) if len(found) <= 4 else []
            return Match(None, f"could be any of {len(found):,} recordings {some or ''}".strip(), True)

        (recording,) = found
        theirs, ours = set(self.names[recording].folders), set(name.folders or place)
        differ = bool(theirs - set(place) and ours - theirs)
        # Tables lie in folders such as labels/, and absolute paths go stale. A relative path is meant.
        is_meant = mention.row and name.folders and not name.absolute
        if (differ and is_meant) or (not name.absolute and (ours - theirs) & self.folders and differ):
            return Match(None, f"matches no recording ({recording!r} is in another folder)")
        return Match(recording, folders_differ=differ)

    def _narrowed(self, key: str, name: Name, place: Folders, mention: Mention) -> set[str]:
        found = self.by_key[key]
        if len(found) == 1:
            return found
        tails = (self.by_path.get((key, place[i:])) for i in range(max(len(place) - 32, 0), len(place) or 1))
        sharing = sorted((self.by_folder[key, f] for f in place if (key, f) in self.by_folder), key=len)
        if exact := next(filter(None, tails), None):
            found = exact
        elif sharing:
            found = set.intersection(*sharing) or found
        elif not name.folders:
            found = self.by_path.get((key, ()), found)
        # The extension and the letter case only tell apart recordings of one folder.
        folders = self.names[next(iter(found))].folders
        if all(self.names[recording].folders == folders for recording in found):
            found = {r for r in found if self.names[r].extension == name.extension} or found
            found = {r for r in found if split_name(r)[1:3] == split_name(mention.written)[1:3]} or found
            found = {r for r in found if split_name(r).stem == split_name(mention.written).stem} or found
        return {mention.written} if mention.written in found and name.folders == place else found
