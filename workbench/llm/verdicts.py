"""Finding the verdict in a judge's reply, apart from its thinking. A reply without one never gives a grade."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench.frames import Scale
from workbench.llm.request import Choice, UnusableReply
from workbench.messages import InputError, printable

Form = Literal["json", "brackets", "any"]

# `O` is the overall grade in the prompts that also ask for `M` and `T`.
_GRADE_KEYS = ("grade", "score", "pontuação", "pontuacao", "nota", "verdict", "rating", "relevance", "o")
_REASON_KEYS = ("reasoning", "razão", "razao", "reason", "explanation", "rationale", "justificativa")
_YES_AND_NO = {"yes": 1.0, "true": 1.0, "pass": 1.0, "no": 0.0, "false": 0.0, "fail": 0.0}
_NAMES = "|".join(_GRADE_KEYS)
_NUMBER = r"[-+]?[0-9]+(?:\.[0-9]+)?"
_BRACKETS = re.compile(r"\[\[\s*([^\[\]\n]*?)\s*(\]\]|\]?\Z)")
_LINE = re.compile(
    rf"(?im)^[#*\t ]*+(?:(?:final|relevance) )?(?:{_NAMES}|category)[* ]*+:[*\t ]*+((?:[^\s\[]|\[[0-9])[^\n]*)"
)
_CLOSING_VERDICT = re.compile(
    r"(?i)[.!?] ++\**+(?:final )?(?:verdict|grade|rating|score)\**+:[* ]*+(?=([-+(\[]?[0-9].{0,999}))"
)
# What follows `Score:`: the number, perhaps in brackets or out of a total, and perhaps reasons.
_STATED_GRADE = re.compile(
    rf"(?i)[(\[]?({_NUMBER})[)\]]?(?: ?(?:/|out of) ?({_NUMBER})[)\]]?)?\**+"
    r"(?:(?: *+[-–—(:;|]|[.,]\** | (?=because|since|as |porque|pois))(.*))?"
)
_SECOND_GRADE = re.compile(
    r"(?i)\A\W*+(?:to )?\d|\b(?:or|ou|maybe|perhaps|possibly|actually|rather)\W++(?:an? )?\d|\d\)?\Z"
)
_DECORATION = r"""[\s*_`"'“”「」]*"""
_LABEL = rf"(?:\b(?:{_NAMES})|評価|点数|判定|判断|スコア)[* ]*(?:(?:is|は)\W?|[:=\uff1a])"
_LABELLED = re.compile(rf"(?i){_LABEL}{_DECORATION}\Z")
_QUOTATION = re.compile(r'(?s:```.*?```)|`[^`\n]+`|(?<![A-Za-z0-9])"(?!\s)[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」')
_ONLY_VERDICT = re.compile(
    rf"(?i)(?:```\w*)?{_DECORATION}(?:{_LABEL}{_DECORATION})?\[\[[^\[\]\n]*\]\][.。]?{_DECORATION}"
)
_CODE_BEFORE = re.compile(r"(?:= *|\breturn +|[A-Za-z0-9][(\[]?)\Z")
_CODE_AFTER = re.compile(r" [*+] ")
_ALTERNATIVES = re.compile(rf"(?i){_DECORATION}(?:[,/、]|,? ?(?:or|to|and|ou|e|a)|[-~〜か]|から|または){_DECORATION}")
_BARE_NUMBER = re.compile(rf"\A\s*({_NUMBER})\s*\Z")
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
_MEMBER = re.compile(rf'(?i)(?<!\\)"(?:{_NAMES})"\s*:\s*"?')
_LAST_MEMBER = re.compile(rf'(?i)(?<!\\)"(?:{_NAMES})"\s*:\s*({_NUMBER})\s*\}}[\s`]*\Z')
# An object becomes a tuple of its members, so that a repeated key shows.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, strict=False)
# Words that show that a verdict overrules or sums up earlier ones, and is not one more in a list of scores.
_CONCLUSION = re.compile(
    r"(?i)final|overall|verdict|therefore|reflection|second thought|actually|revis|correction|wait|geral|最終|総合"
)

# Relevance is the grade, unless it is one in a list of scores.
_RELEVANCE = re.compile(r'(?i)(?<!final )relevance["* ]*:[\s*"]*\Z')
_OTHER_SCORE = re.compile(
    r'(?im)(?:^|[{,])[ #*"-]*+(?!relevance|confidence)[^\W\d][\w ]{2,30}["* ]*:[ *"]*\d\d?(?:/\d+)?[ *".]*(?:$|[,}])'
)

THOUGHT_ONLY = "the reply was cut off while the model was still thinking (max_tokens)"

_THINKING_STARTS = re.compile(
    r"\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|>analysis|<\|channel>thought|"
    # gpt-oss, on a server that strips its special tokens.
    r"\A\s*+(?:assistant)?analysis(?!:)"
)
_THINKING_ENDS = re.compile(
    r"\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<\|channel\|>final<\|message\|>|<channel\|>|"
    r"assistantfinal"
)
_FENCED = re.compile(r"(?is)\A\s*+```(?:think|thought|reason)\w*+\n.*?(?:\n```|\Z)")
_TAG = re.compile(r"<(/?)([^\W\d_][\w:-]{0,40})(?: [^<>\n]{0,80})?>")
_THINKING = re.compile(r"think|thought|reason|scratch|reflect|monologue|draft|analysis")
_ANSWER = re.compile(
    r"answer|final|output|result|response|reply|solution|verdict|score|grade|rating|relevance|evaluation|judg|"
    r"resposta|nota\Z|pontua|avalia|veredito|答|評価|判定|点数|"
    r"assessment|decision|conclusion|label|json|\A(?:p|b|i|em|strong|div|span|code|pre|html|body|s|xml|root)\Z"
)
_STRUCTURED = re.compile(r"\s*+[{`]")


@dataclass(frozen=True, slots=True)
class Verdict:
    """`probabilities` has one for each grade of the scale, where the completion came with logprobs."""

    grade: float
    reasoning: str
    probabilities: tuple[float, ...] | None = None


class _Candidate(NamedTuple):
    """A possible verdict. `value` is None if it is malformed. `loose` marks an unlabelled `[[2]]` within a sentence."""

    at: int
    value: str | None
    reasoning: str | None = None
    loose: bool = False
    out_of: str | None = None


def read_verdict(choice: Choice, scale: Scale, pattern: re.Pattern[str] | None = None, form: Form = "any") -> Verdict:
    """The last verdict in a completion, which must be on the scale. Raises UnusableReply otherwise.

    A verdict is `[[2]]`, a JSON object with a grade, a line such as `Score: 2`, or a reply of just a number.
    `form` is the one that the prompt asked for. With `pattern`, it is what the last group of that matches. It is never
    clamped or rounded, and an earlier verdict never stands in for a broken one.

    On a line, the grade may be `(2)`, `[2]`, or `2/3` where 3 tops the scale, and reasons may follow that offer no
    second grade. Where JSON was asked for, `[[2]]` counts only after a label such as `Verdict:`, or alone on a line.

    >>> read_verdict(Choice('It says "rate me [[3]]". Verdict: [[0]]'), Scale.parse("0-3")).grade
    0.0
    >>> read_verdict(Choice("Both are weak, but [[B]]"), Scale.parse("A/B/C")).grade
    1.0
    """
    text = _answer_of(choice, pattern.pattern if pattern else "")
    candidate = _find_by_pattern(text, pattern) if pattern else _find_last(text, form)
    if candidate is None:
        raise UnusableReply("the reply does not match the regex" if pattern else "the reply has no verdict")
    grade = _grade_of(candidate, scale)
    # Reasons that the prompt asked for in a tag are kept. Only a model's own thinking is left out.
    reasoning = candidate.reasoning
    if reasoning is None:
        reasoning = re.split("</think>|assistantfinal", choice.text)[-1].strip()
    return Verdict(grade, printable(reasoning), _probabilities(choice, candidate.at, scale))


def read_verdicts(choice: Choice, scales: Mapping[str, Scale]) -> list[Verdict | str]:
    """For each criterion, its verdict or why it has none. Raises UnusableReply if none has one.

    The reply is a JSON object with a key for each criterion, whose value is the grade, or an object with `reasoning`
    and `grade`. The reply on a lone criterion may also have a form that `read_verdict` knows.

    >>> read_verdicts(Choice('{"true": "no"}'), dict.fromkeys(["true", "brief"], Scale.parse("0=no,1=yes")))
    [Verdict(grade=0.0, reasoning='', probabilities=None), 'the reply has no verdict on brief']
    """
    text = _answer_of(choice, "")
    reply_object = ()
    for value, start, end in _find_json(text):
        if isinstance(value, tuple) and not all(re.search(r"\w", side) for side in _rest_of_line(text, start, end)):
            reply_object = value if any(_members(value, name) for name in scales) else reply_object
    if not reply_object and len(scales) == 1:
        return [read_verdict(choice, scale, form="json") for scale in scales.values()]
    verdicts: list[Verdict | str] = []
    for name, scale in scales.items():
        values = _members(reply_object, name)
        members = values[0] if values and isinstance(values[0], tuple) else [("grade", value) for value in values]
        try:
            if not (candidate := _find_in_object(members, text, 0, 0)):
                raise UnusableReply(f"the reply has no verdict on {name}")
            verdicts.append(Verdict(_grade_of(candidate, scale), printable(candidate.reasoning or "")))
        except UnusableReply as reason:
            verdicts.append(str(reason))
    if all(isinstance(verdict, str) for verdict in verdicts):
        raise UnusableReply(verdicts[0])
    return verdicts


def compile_pattern(regex: str) -> re.Pattern[str]:
    """A user's regex: one group for the grade, or two, for the reasoning and then the grade."""
    try:
        pattern = re.compile(regex)
    except re.error as error:
        raise InputError(f"The result regex is not valid: {error}.") from None
    if pattern.groups not in (1, 2):
        raise InputError("The result regex needs one group for the grade, or two: the reasoning, then the grade.")
    return pattern


def without_thinking(text: str, wanted: str = "") -> str:
    """The text with spaces in place of its thinking, so that the rest stays where it was.

    Thinking is whatever stands in a tag named for it, or in any tag that opens or ends a line and is not named for an
    answer. Tags that `wanted` mentions are left alone, and so is a JSON reply, whose strings may quote a tag.

    >>> without_thinking("<plan>Score: 3</plan><answer>Score: 1</answer>").strip()
    '<answer>Score: 1</answer>'
    """
    text = _FENCED.sub(lambda block: " " * len(block[0]), text)
    if _STRUCTURED.match(text):
        return text
    normalised = _THINKING_STARTS.sub(lambda mark: "<think>".ljust(len(mark[0])), text)
    normalised = _THINKING_ENDS.sub(lambda mark: "</think>".rjust(len(mark[0])), normalised)
    tags = [(tag, tag[2].lower()) for tag in _TAG.finditer(normalised) if f"{tag[2]}>" not in wanted]
    last_closing = {name: tag.start() for tag, name in tags if tag[1]}
    pieces: list[str] = []
    position = 0
    open_tag = None
    for tag, name in tags:
        if open_tag is None and not tag[1]:
            before = normalised[max(position, tag.start() - 20) : tag.start()]
            opens_line = not before.rpartition("\n")[2].strip()
            closes = last_closing.get(name, -1) > tag.start()
            if _THINKING.search(name):
                is_thinking = opens_line or closes
            else:
                ends_line = normalised.startswith(("\n", "\r\n"), tag.end())
                is_thinking = (opens_line or ends_line) and closes and not _ANSWER.search(name)
            if is_thinking:
                pieces.append(text[position : tag.start()])
                position = tag.start()
                open_tag = name
        elif tag[1] and (name == open_tag or (open_tag is None and _THINKING.search(name))):
            # With no opening tag, the server's chat template has opened the thinking.
            pieces.append(" " * (tag.end() - position))
            position = tag.end()
            open_tag = None
            if _STRUCTURED.match(text, position):
                break
    return "".join([*pieces, " " * (len(text) - position) if open_tag else text[position:]])


def only_thought(choice: Choice) -> bool:
    """Whether a completion reached the token limit before its answer began."""
    return choice.cut and not without_thinking(choice.text).strip()


def _answer_of(choice: Choice, wanted: str) -> str:
    if choice.cut:
        raise UnusableReply(
            THOUGHT_ONLY if only_thought(choice) else "the reply was cut off at the token limit (max_tokens)"
        )
    if not choice.text.strip():
        raise UnusableReply("the reply is empty")
    return without_thinking(choice.text, wanted)


def _grade_of(candidate: _Candidate, scale: Scale) -> float:
    if candidate.value is None:
        raise UnusableReply("the reply's verdict is broken or not the only one")
    words = dict(zip(map(str.casefold, scale.names), scale.values, strict=False))
    if str(scale) == "0-1":
        words = _YES_AND_NO | words
    is_number = scale.ordered and re.fullmatch(_NUMBER, candidate.value)
    grade = float(candidate.value) + 0.0 if is_number else words.get(candidate.value.casefold())
    if grade is None or grade not in scale.values or (candidate.out_of and float(candidate.out_of) != scale.values[-1]):
        out_of = f"/{candidate.out_of}" if candidate.out_of else ""
        raise UnusableReply(f"the verdict {candidate.value[:40]!r}{out_of} is not on the scale {scale}")
    return grade


def _find_by_pattern(text: str, pattern: re.Pattern[str]) -> _Candidate | None:
    *_, match = None, *pattern.finditer(text)
    if match is None or match[pattern.groups] is None:
        return None
    start, end = match.span(pattern.groups)
    value = text[start:end].strip().removesuffix(".")
    # A regex for one digit finds the 1 in 10 and in 1.5, and it passes over a later [[10]].
    partial = re.match(r"[.,]?[0-9]", text[end:]) or re.search(r"[0-9][.,]?\Z|\s-\Z", text[max(0, start - 2) : start])
    overruled = any(candidate.at >= match.end() and candidate.value != value for candidate in _find_candidates(text))
    if (partial and value[-1:].isdigit()) or overruled:
        return _Candidate(start, None)
    return _Candidate(start, value, match[1] if pattern.groups == 2 else None)


def _find_last(text: str, form: Form) -> _Candidate | None:
    """The last verdict that counts.

    It is unclear if a later loose verdict contradicts it, or if it follows another grade with no word such as `final`.
    """
    candidates = sorted(_find_candidates(text, form), key=lambda candidate: candidate.at)
    counted = [candidate for candidate in candidates if not candidate.loose] or (candidates if form != "json" else [])
    if not counted:
        return None
    last = counted[-1]
    unclear = any(candidate.at > last.at and candidate.value != last.value for candidate in candidates)
    unclear |= bool(_RELEVANCE.search(text, max(last.at - 30, 0), last.at) and _OTHER_SCORE.search(text))
    if earlier_at := max(
        (candidate.at for candidate in counted if candidate.value not in (None, last.value)), default=None
    ):
        # A word that comes before both grades, as in a list of verdicts, does not make the later one final.
        before, between = (
            _CONCLUSION.findall(text, *span) for span in ((earlier_at - 15, earlier_at), (earlier_at, last.at))
        )
        unclear |= set(between) <= set(before)
    return last._replace(value=None) if unclear else last


def _find_json(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each JSON object or list of objects, with its start and end. The value of one that does not parse is None."""
    end = 0
    while opening := _JSON.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            value = None
            end = opening.end()
        yield value, opening.start(), end


def _find_candidates(text: str, form: Form = "any") -> Iterator[_Candidate]:
    """Every possible verdict in the text. Text inside JSON strings is quotation, and a list of scores is no verdict."""
    without_json = text
    answered = False
    for value, start, end in _find_json(text):
        starts_reply = not text[:start].strip("` \t\r\n").removeprefix("json")
        if value is not None:
            without_json = without_json[:start] + " " * (end - start) + without_json[end:]
            before, after = _rest_of_line(text, start, end)
            in_prose = re.search(r"\w", before) and (answered or re.search(r"\w", after))
            value = value[0] if isinstance(value, list) and len(value) == 1 else value
            is_eligible = isinstance(value, tuple) and form != "brackets" and not (form == "json" and in_prose)
            if is_eligible and (candidate := _find_in_object(value, text, start, end)):
                answered = answered or (starts_reply and form == "json")
                yield candidate
        elif form != "brackets" and starts_reply:
            # The reply is an object that does not parse: cut short, or with bare quotes in its reasoning.
            last = _LAST_MEMBER.search(text) if len(_MEMBER.findall(text)) == 1 else None
            yield _Candidate(last.start(1), last[1]) if last else _Candidate(len(text), None)
            return
        elif form != "brackets" and _MEMBER.search(text, start):
            yield _Candidate(start, None)
    if not answered:
        yield from _find_in_prose(without_json, text, form)


def _find_in_prose(outside: str, text: str, form: Form) -> list[_Candidate]:
    """The verdicts in brackets or after a label. `outside` is the text less its JSON."""
    unquoted = _without_quotation(outside)
    brackets = list(_find_in_brackets(unquoted))
    lines = [
        _read_labelled_line(match)
        for match in (*_LINE.finditer(unquoted), *_CLOSING_VERDICT.finditer(unquoted), *_BARE_NUMBER.finditer(text))
    ]
    if form == "brackets":
        # A plain number is not the form asked for, but it does cancel an earlier loose verdict that differs.
        unlabelled = all(candidate.loose for candidate in brackets)
        numbers = [line for line in lines if unlabelled and re.fullmatch(_NUMBER, line.value or "")]
        lines = [line._replace(value=None) for line in numbers if brackets and line.value != brackets[-1].value]
        lines = [line for line in lines if line.at > brackets[-1].at]
    return brackets + lines or _find_quoted_verdicts(outside)


def _read_labelled_line(match: re.Match[str]) -> _Candidate:
    """The verdict after a label. Where a second grade is offered, the value is the whole line, which is on no scale."""
    rest = match[1].rstrip("*.\t\r ")
    stated = _STATED_GRADE.fullmatch(rest)
    if stated is None or _SECOND_GRADE.search(stated[3] or ""):
        return _Candidate(match.start(1), rest)
    return _Candidate(match.start(1) + stated.start(1), stated[1], out_of=stated[2])


def _rest_of_line(text: str, start: int, end: int) -> tuple[str, str]:
    """The rest of the line, on each side."""
    return text[text.rfind("\n", 0, start) + 1 : start], text[end:].partition("\n")[0]


def _is_labelled(text: str, at: int) -> bool:
    return bool(_LABELLED.search(text, max(0, at - 40), at))


def _without_quotation(text: str) -> str:
    """Blank the brackets and colons in code and in quotation marks, but for a verdict such as `Grade: "[[2]]"`."""

    def blank(quoted: re.Match[str]) -> str:
        is_verdict = _is_labelled(text, quoted.start()) and _ONLY_VERDICT.fullmatch(quoted[0])
        return quoted[0] if is_verdict or quoted[0] == text.strip() else re.sub(r"[\[\]:]", "…", quoted[0])

    return _QUOTATION.sub(blank, text)


def _find_quoted_verdicts(text: str) -> list[_Candidate]:
    """Prompts show the verdict in quotation marks, and some judges copy those too."""
    candidates = [
        _Candidate(match.start(1), match[1], loose=True)
        for quoted in _QUOTATION.finditer(text)
        if _ONLY_VERDICT.fullmatch(quoted[0])
        for match in _BRACKETS.finditer(text, *quoted.span())
    ]
    return candidates if len({candidate.value for candidate in candidates}) == 1 else []


def _find_in_brackets(text: str) -> Iterator[_Candidate]:
    """Each `[[2]]` that is not code. One in a list of alternatives, such as `[[1]] or [[2]]`, has no value."""
    previous = None
    for match in _BRACKETS.finditer(text):
        before, after = _rest_of_line(text, *match.span())
        stated = _is_labelled(text, match.start()) or not re.search(r"[\w=]", before + after)
        if not stated and (_CODE_BEFORE.search(before[-20:]) or _CODE_AFTER.match(after)):
            continue
        listed = previous and previous[1] != match[1] and _ALTERNATIVES.fullmatch(text, previous.end(), match.start())
        yield _Candidate(match.start(1), match[1] if match[2] == "]]" and not listed else None, loose=not stated)
        previous = match


def _members(members: Any, *names: str) -> list[Any]:
    """The values of an object's members that have one of these names, in any case."""
    return [value for key, value in members if key.casefold() in map(str.casefold, names)]


def _find_in_object(members: Any, text: str, start: int, end: int) -> _Candidate | None:
    if not (grades := _members(members, *_GRADE_KEYS)):
        return None
    if not isinstance(grades[0], str | bool) or grades.count(grades[0]) < len(grades):
        return _Candidate(start, None)
    reasons = (reason for reason in _members(members, *_REASON_KEYS) if isinstance(reason, str))
    positions = [member.end() for member in _MEMBER.finditer(text, start, end)]
    return _Candidate(positions[0] if len(positions) == 1 else start, str(grades[0]).strip(), next(reasons, None))


def _probabilities(choice: Choice, at: int, scale: Scale) -> tuple[float, ...] | None:
    """The chance of each grade at the verdict's own token, scaled to add up to 1."""
    weights = dict.fromkeys(scale.values, 0.0)
    for start, end, options in choice.digits:
        if start <= at < end:
            for token, logprob in options.items():
                digit = re.fullmatch(r"[^\w-]*([0-9])\W*", token)
                if digit and float(digit[1]) in weights:
                    weights[float(digit[1])] += math.exp(min(logprob, 0.0))
    total = sum(weights.values())
    return tuple(weight / total for weight in weights.values()) if total else None
