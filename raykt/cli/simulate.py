"""`raykt simulate`."""

from typing import Annotated, Literal

from typer import Option

from raykt.cli import options


def simulate(
    out: Annotated[str, Option(metavar="DIR", help="A folder or prefix, such as STORE/input/TERM.")],
    students: Annotated[int | None, Option(help="Default 2,678.")] = None,
    attempts: Annotated[int | None, Option(help="Default about four a student.")] = None,
    items: Annotated[int | None, Option(help="Default 1,605.")] = None,
    skills: Annotated[int | None, Option(help="Default 31.")] = None,
    dialogues_per_attempt: Annotated[float | None, Option(help="On average. Default 1.47.")] = None,
    turns: Annotated[int | None, Option(help="In a dialogue, on average. Default 8.")] = None,
    signal: Annotated[
        float | None, Option(help="How much dialogues reveal of the student: 0 is nothing. Default 0.8.")
    ] = None,
    informs: Annotated[
        Literal["everyone", "some-students", "early-attempts"], Option(help="Where they reveal it.")
    ] = "everyone",
    seed: int = 0,
    as_json: options.Json = False,
) -> None:
    """Write a synthetic term, by default in the published data's shape."""
    given = dict(locals())
    from pydantic import ValidationError

    from raykt.config.simulate import Shape
    from raykt.errors import InputError
    from raykt.simulate import simulate
    from raykt.store import Location

    try:
        shape = Shape(**{name: given[name] for name in Shape.model_fields if given[name] is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}.") from None
    with options.answering(as_json) as answer:
        made = simulate(Location.of(out), shape)
        counts = ", ".join(f"{made[name]:,} {name}" for name in ("students", "attempts", "dialogues"))
        answer(made, f"Wrote a synthetic term to {made['out']}: {counts}.")
