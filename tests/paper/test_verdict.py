"""A report's opening says what the intervals allow, and no more."""

import polars as pl
import pytest

import workbench as wb
from workbench.messages import collect_notes
from workbench.paper.reports import sections
from workbench.paper.reports.prose import methods_files, verdict


def answers(collection):
    analysis = sections.Analysis(collection, collection.reference or collection.judges[0], ["nDCG@10"], 200, 0)
    with collect_notes():
        for section in (sections.judges, sections.pools, sections.systems):
            list(section(analysis))
    return " ".join(verdict(analysis).values()), methods_files(collection, [analysis])["methods.txt"]


def test_a_strict_judge_and_one_that_cannot_be_told(write):
    def qrels(change):
        return "".join(f"t{t} 0 d{d} {change(t, d, d % 4)}\n" for t in range(20) for d in range(8))

    folder = write("c/first.txt", qrels(lambda t, d, grade: grade)).parent
    write("c/harsh.txt", qrels(lambda t, d, grade: max(grade - (t > 3), 0)))
    write("c/noisy.txt", qrels(lambda t, d, grade: grade + (-1) ** t * (d == 1)))
    said, paragraph = answers(wb.load(folder))
    assert "harsh is stricter than the reference: the mean gap in grades is -0.60" in said
    assert "For noisy we cannot tell." in said and "We cannot tell: the collection has no runs." in said
    assert "lists it neither as a person nor as an LLM" in paragraph


def test_one_judge_alone(write):
    said, _ = answers(wb.load(write("c/human/me.txt", "t1 0 elm 1").parent.parent))
    assert "lists as human" in said and "We cannot tell: no other judge" in said


@pytest.mark.filterwarnings("ignore::workbench.DataWarning")
def test_the_numbers_are_those_of_the_functions(project):
    sample = wb.load("sample")
    said, _ = answers(sample)
    row = wb.agreement(sample.labels, against=sample.reference, resamples=200).filter(judge_b="sim-llm-keywords")
    assert (
        "{:.2f} ({:.2f} to {:.2f}) for sim-llm-keywords".format(*row.select(pl.col("^kappa(_low|_high)?$")).row(0))
        in said
    )
    assert "The order changes (τ is below 0.9) under sim-llm-keywords." in said and "for 28% of the runs’" in said


def test_the_settings_can_say_that_the_reference_is_an_llm(write):
    write("c/qrels.txt", "t1 0 elm 1")
    said, paragraph = answers(wb.load(write("c/collection.toml", 'llms = ["qrels"]').parent))
    assert "qrels, is itself an LLM" in paragraph and "Have people grade a sample." in said


def test_a_judge_on_another_scale_is_not_passed_over(write):
    for judge, grades in (("human/me", 4), ("alike", 4), ("binary", 2)):
        path = write(f"c/{judge}.txt", "".join(f"t{t} 0 d{d} {d % grades}\n" for t in range(6) for d in range(8)))
    write("c/collection.toml", 'scale = "0-3"\n[judges.binary]\nscale = "0-1"')
    assert "It is undefined for binary;" in answers(wb.load(path.parent))[0]


def test_systems_that_share_the_first_place(write):
    for judge in ("first", "second"):
        folder = write(f"c/{judge}.txt", *(f"t{t} 0 d{d} {d}" for t in range(6) for d in range(3))).parent
    for system, doc in (("elm", 2), ("fir", 2), ("oak", 1)):
        write(f"c/runs/{system}.txt", *(f"t{t} Q0 d{doc} 1 1.5 {system}" for t in range(6)))
    assert "elm and fir stay first." in answers(wb.load(folder))[0]
