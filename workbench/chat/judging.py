"""Judging chat matches into FastChat judgment files, in which a rerun replaces and never repeats."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from workbench.chat.formats import fastchat
from workbench.chat.formats.fastchat import Fields, Line
from workbench.chat.formats.judgments import (
    FAILED,
    RATING_SCALE,
    RATINGS,
    VOTE_SCALE,
    VOTES,
    judgment_key,
    latest,
    with_scale,
)
from workbench.chat.matches import Match
from workbench.frames import Scale
from workbench.llm.client import Client, say
from workbench.llm.request import Choice, Request, Result
from workbench.llm.verdicts import read_verdict
from workbench.messages import collect_notes, count, listing, note
from workbench.reading.validation import Record
from workbench.saving import check_output, updating

# The prompts ask for 1 to 10, but judges also give 0 and halves, which the original scripts accept.
_RATING = Scale(tuple(half / 2 for half in range(21)))
_PREFERENCE = Scale.parse("A/B/C")
_STATUSES = ("cached", "answered", "failed", "unasked", "pending")

Reading = tuple[float, str]
Ended = tuple[Match, list[Result[Reading]]]


def read_rating(choice: Choice) -> Reading:
    return read_verdict(choice, _RATING, form="brackets").grade, choice.text


def read_preference(choice: Choice) -> Reading:
    """0 for the answer shown first, 1 for the second, and 2 for a tie."""
    return read_verdict(choice, _PREFERENCE, form="brackets").grade, choice.text


class Judging:
    """The matches that the files lack, that failed, or whose texts have changed since they were judged."""

    def __init__(
        self,
        matches: Sequence[Match],
        judge: str,
        file_of: Callable[[Match], Path],
        zero: Callable[[Match], str | None],
        *,
        max_tokens: int,
        overwrite: bool,
    ) -> None:
        self._judge, self._file_of, self._max_tokens = judge, file_of, max_tokens
        self._matches, self._overwrite = matches, overwrite
        files = {path: _stored(path) for path in dict.fromkeys(map(file_of, matches))}
        self._paired = len(matches[0].systems) == 2
        self._read = read_preference if self._paired else read_rating
        self.zeros: list[tuple[Match, str]] = []
        self.asked: list[Match] = []
        self.kept = other_prompt = 0
        for match in matches:
            line, row = files[file_of(match)].get(self._key(match), (None, {}))
            why = zero(match)
            if line and not overwrite and row["grade"] is not None and _stands(line, match, row, why):
                self.kept += 1
                other_prompt += _other_prompt(line, match)
            elif why:
                self.zeros.append((match, why))
            else:
                self.asked.append(match)
        if other_prompt:
            note(
                f"Kept, though made with another prompt: {count(other_prompt, 'judgment')}. New ones are not strictly "
                "comparable with them. Give that prompt with --judge-file, or judge them again with --overwrite."
            )
        self._games = [(match, game) for match in self.asked for game in match.games]

    def estimate(self, client: Client) -> pl.DataFrame:
        return client.estimate(len(self._games), lambda i: self._request(self._games[i]), self._read)

    def run(self, client: Client) -> pl.DataFrame:
        """Returns each match's stored judgment, and how it ended. A pair is stored once both its games have ended."""
        for path in set(map(self._file_of, self.asked)):
            check_output(path)
        client.cover(self._request((match, game)) for match in self._matches for game in match.games)
        report = client.run(len(self._games), lambda i: self._request(self._games[i]), self._read)
        results = iter(report.results)
        ended = [(match, [Result("answered", ((0.0, why),))]) for match, why in self.zeros]
        worst = {self._key(match): games[0] for match, games in ended}
        for match in self.asked:
            games = [next(results) for _ in match.games]
            worst[self._key(match)] = max(games, key=lambda game: _STATUSES.index(game.status))
            if all(game.values or game.status == "failed" for game in games):
                ended.append((match, games))
        by_file: dict[Path, list[Ended]] = {}
        for match, games in ended:
            by_file.setdefault(self._file_of(match), []).append((match, games))
        for path, own in by_file.items():
            with updating(path):
                if self._store(path, own):
                    say(f"Wrote {path}.")
        report.conclude("game" if self._paired else "judgment")
        return self._labels(worst)

    def _labels(self, results: dict[tuple[object, ...], Result[Reading]]) -> pl.DataFrame:
        with collect_notes():
            files = {path: _stored(path) for path in set(map(self._file_of, self._matches))}
        sides = ("system_a", "system_b") if self._paired else ("doc_id",)
        rows = []
        for match in self._matches:
            item = {"judge": self._judge, "query_id": match.question.query_id, "turn": match.turn}
            _, stored = files[self._file_of(match)].get(self._key(match), (None, {}))
            result = results.get(self._key(match), Result("cached"))
            ending = {"status": result.status, "error": result.error}
            rows.append(item | dict(zip(sides, match.systems, strict=True)) | stored | ending)
        schema, scale = (VOTES, VOTE_SCALE) if self._paired else (RATINGS, RATING_SCALE)
        return with_scale(pl.DataFrame(rows, {**schema, "status": pl.String, "error": pl.String}), scale)

    def _store(self, path: Path, ended: list[Ended]) -> bool:
        """Write judgments into a file, and tell whether it changed. A failure never replaces a grade."""
        # Read anew, since a run on other models may have written to it meanwhile.
        with collect_notes():
            stored = _stored(path)
        graded = {key for key, (_, row) in stored.items() if row["grade"] is not None}
        new = {
            self._key(match): self._record(match, games)
            for match, games in ended
            if all(game.values for game in games) or self._key(match) not in graded
        }
        if spared := len(ended) - len(new):
            note(f"{path} keeps {count(spared, 'earlier judgment')} where the new one failed.")
        if not new:
            return False
        fastchat.write_lines(path, ({key: line.record for key, (line, _) in stored.items()} | new).values())
        renewed = {_sides(key) for key in new}
        if self._overwrite and (old := [key for key in graded - new.keys() if _sides(key) in renewed]):
            systems = sorted({str(system) for key in old for system in _sides(key)[1:]})
            note(
                f"{path} now mixes this run's judgments of {listing(systems)} with {len(old):,} from earlier runs. "
                "--overwrite on all the questions replaces those too, and pays for no reply twice."
            )
        return True

    def _key(self, match: Match) -> tuple[object, ...]:
        return judgment_key(self._judge, match.question.query_id, match.turn, *match.systems)

    def _request(self, game: tuple[Match, int]) -> Request:
        return Request(game[0].messages(game[1]), self._max_tokens, temperature=0.0)

    def _record(self, match: Match, games: list[Result[Reading]]) -> Fields:
        record: Fields = {"question_id": match.question.question_id}
        judge = [self._judge, match.prompt.name]
        if len(games) == 1:
            grade, text = _outcome(games[0])
            score = FAILED if grade is None else int(grade) if grade.is_integer() else grade
            record |= {"model": match.systems[0], "judge": judge, "user_prompt": match.messages(0)[-1]["content"]}
            record |= {"judgment": text, "score": score}
        else:
            record |= {"model_1": match.systems[0], "model_2": match.systems[1], "judge": judge}
            for game, (grade, text) in enumerate(map(_outcome, games)):
                winners = [*["model_1", "model_2"][:: -1 if game else 1], "tie"]
                record |= {
                    f"g{game + 1}_winner": "error" if grade is None else winners[int(grade)],
                    f"g{game + 1}_user_prompt": match.messages(game)[-1]["content"],
                    f"g{game + 1}_judgment": text,
                }
        return record | {"turn": match.turn, "tstamp": time.time(), "fingerprint": match.fingerprint()}


def _stored(path: Path) -> dict[tuple[object, ...], tuple[Line, Fields]]:
    return latest(fastchat.read_lines(path) if path.exists() else [])


def _sides(key: tuple[object, ...]) -> tuple[object, ...]:
    """The judge and the systems of a judgment's key."""
    return (key[0], *key[3:])


def _outcome(result: Result[Reading]) -> tuple[float | None, str]:
    return result.values[0] if result.values else (None, result.text or fastchat.ERROR)


class _Prompted(Record):
    user_prompt: str | None = None
    g1_user_prompt: str | None = None


def _shown(line: Line) -> str | None:
    prompted = line.read(_Prompted)
    return prompted.user_prompt or prompted.g1_user_prompt


def _stands(line: Line, match: Match, row: Fields, zero: str | None) -> bool:
    """Our own line stands if nothing has changed. Another program's stands if it judged these very answers."""
    if "fingerprint" in line.record:
        return line.record["fingerprint"] == match.fingerprint() and bool(row.get("automatic")) == bool(zero)
    shown = _shown(line)
    return shown is None or all(text.strip() in shown for turns in match.answers for text in turns)


def _other_prompt(line: Line, match: Match) -> bool:
    shown = _shown(line)
    return shown is not None and all(shown != match.messages(game)[-1]["content"] for game in match.games)
