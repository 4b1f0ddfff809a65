"""`raykt mastery`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from raykt.cli import options

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
BARS, MOST_BARS, MOST_PANELS = "▁▂▃▄▅▆▇█", 40, 24
PICTURE_KINDS = "svg", "png", "pdf"


def mastery(
    term: options.Term = None,
    store: options.Store = None,
    group: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Only this group's students, such as class=7B. Repeatable."),
    ] = None,
    student: Annotated[str | None, Option(metavar="ID", help="One student's skills, over time.")] = None,
    skill: Annotated[list[str] | None, Option(metavar="ID", help="Only this skill. Repeatable.")] = None,
    below: Annotated[float, Option(min=0, max=1, help="A student needs help below this mastery.")] = 0.5,
    limit: Annotated[int, Option(min=1, help="The most rows in each list of needs.")] = 30,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="With --student: draw to a .svg, .png or .pdf file.")
    ] = None,
    run: Annotated[str | None, Option(help="A run's id. Default: the champion.")] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """List who needs help in what, or show one student's mastery over time."""
    from raykt.config import load_config
    from raykt.errors import InputError
    from raykt.store import Location, Term

    loaded = load_config(config, flags={"term": term, "store": store})
    chosen_term, wanted = Term.of(loaded.store, loaded.term), _wanted(group or [], student, skill or [])
    kind = (plot or "").rpartition(".")[2].lower()
    if plot and (student is None or kind not in PICTURE_KINDS):
        raise InputError("--plot draws one student. Give --student, and end the name in .svg, .png or .pdf.")

    from raykt.mastery.needs import find_needs, run_to_read, skills_of_student
    from raykt.mastery.over_time import mastery_over_time

    manifest = run_to_read(chosen_term, run)
    folder = chosen_term.runs / manifest["run_id"]
    needs = find_needs(folder, wanted, below, limit)
    facts = {"run_id": manifest["run_id"], "synthetic": manifest["synthetic"], "below": below}
    facts |= vars(needs) | {"needs": _rows(needs.needs)}
    title = f"Term {chosen_term.name}" + " (synthetic data)" * manifest["synthetic"]
    lines = [
        f"{title}, run {manifest['run_id']}" + (f", as of {needs.as_of[:16]} UTC" if needs.as_of else "")
    ]
    if student is None:
        lines += _group_lines(facts)
    else:
        skills = skills_of_student(folder, wanted)
        over_time = mastery_over_time(folder, student, skills["skill_id"])
        facts |= {"mastery": _rows(skills), "over_time": _rows(over_time)}
        lines += _student_lines(student, facts)
        if plot:
            from raykt.report.student import draw_student

            weakest = skills[:MOST_PANELS].to_pylist()
            Location.of(plot).write(
                draw_student(f"{title}: mastery of {student}", weakest, over_time, below, kind)
            )
            lines += ["", f"Drew {len(weakest)} of {len(skills)} skills, the weakest first, in {plot}"]
    with options.answering(as_json) as answer:
        answer(facts, "\n".join(lines))


def _wanted(groups: list[str], student: str | None, skills: list[str]) -> dict[str, set[str]]:
    """The values that each column may take."""
    from raykt.errors import InputError

    wanted = {"skill_id": set(skills)} if skills else {}
    if student is not None:
        wanted["student_id"] = {student}
    for group in groups:
        name, equals, value = group.partition("=")
        if not equals:
            raise InputError(f"--group {group}: give the column and its value, as in --group class=7B.")
        wanted.setdefault("group_" + name.removeprefix("group_"), set()).add(value)
    return wanted


def _rows(table: "pa.Table") -> list[Row]:
    """As JSON has them."""
    import json

    return json.loads(table.to_pandas().to_json(orient="records", date_format="iso", double_precision=6))


def _group_lines(facts: Row) -> list[str]:
    lines = [
        f"{facts['students_needing_help']:,} of {facts['students']:,} students are below {facts['below']:g} "
        "in a skill that they have practised."
    ]
    if not facts["needs"]:
        return lines
    skills = [
        [_text(each["skill_id"]), f"{each['students_needing_help']:,} of {each['students']:,}"]
        for each in facts["skills"]
    ]
    needs = [[_text(row["student_id"]), *_cells(row)] for row in facts["needs"]]
    lines += ["", *options.columns([["skill", "students who need help"], *skills])]
    lines += ["", *options.columns([["student", *_HEADING], *needs])]
    if len(needs) < facts["needs_in_all"]:
        lines.append(f"These are the surest {len(needs):,} of {facts['needs_in_all']:,}. --limit shows more.")
    return lines


def _student_lines(student: str, facts: Row) -> list[str]:
    bars = {row["skill_id"]: "" for row in facts["mastery"]}
    for step in facts["over_time"]:
        bars[step["skill_id"]] += BARS[min(int(step["mastery"] * len(BARS)), len(BARS) - 1)]
    rows = [
        [*_cells(row), "needs help" * (row["mastery"] < facts["below"]), _last_bars(bars[row["skill_id"]])]
        for row in facts["mastery"]
    ]
    return [
        f"{_text(student)} is below {facts['below']:g} in {facts['needs_in_all']:,} of {len(rows):,} skills.",
        "",
        *options.columns([[*_HEADING, "", "after each attempt"], *rows]),
    ]


_HEADING = "skill", "mastery", "95% interval", "attempts", "last practised"


def _cells(row: Row) -> list[str]:
    estimate = f"{row['mastery']:.2f}", f"{row['low']:.2f} to {row['high']:.2f}"
    return [_text(row["skill_id"]), *estimate, f"{row['attempts']:,}", (row["last_practised_at"] or "–")[:10]]


def _last_bars(bars: str) -> str:
    return "…" * (len(bars) > MOST_BARS) + bars[-MOST_BARS:]


def _text(label: str) -> str:
    """A line break or a terminal's escape in an id stays text."""
    return label if label.isprintable() else repr(label)
