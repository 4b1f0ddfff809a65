import csv
import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import matplotlib
import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

from raykt.config.evaluate import PromotionConfig
from raykt.evaluate import decide
from raykt.report import render, render_carried
from tests.evaluate.made_up import SIX, evaluated, lengths, school_names, scored
from tests.report.runs import forward, manifest, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

SCRIPT = "<script>document.title='ran'</script>"
AWKWARD = [SCRIPT, "=1+1", "@SUM(A1)", 'a "b",\nc', "分数 $x^$ {{ 7 * 7 }}", "w" * 300]
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def rendered(whole, nights=0, in_time=({}, ()), **changes):
    """Half of the earlier nights have no `live` key, as in format 2."""
    evaluation, (figures, tables) = evaluated(whole), in_time
    earlier = [
        manifest(whole, evaluation, night, **(figures if night >= nights / 2 else {}))
        for night in range(nights)
    ]
    return render(evaluation, manifest(whole, evaluation, nights, **figures, **changes), earlier, tables)


@pytest.fixture(scope="module")
def files():
    whole = scored(lengths(603), skills=AWKWARD, group_school=AWKWARD * 100 + ["Tiny Academy"] * 3)
    in_time = forward(whole, signal=2, on_new=0.7, shift=0.5)  # which gives the longest advice
    return rendered(whole, 300, in_time, synthetic=True, term=SCRIPT, notes=[SCRIPT])


def test_the_figures_are_saved_as_files(files):
    published = {
        f"figures/{cohorting}-{backbone}-{metric}.svg"
        for cohorting in ("volume", "progress")
        for backbone in ("dkt", "sakt")
        for metric in ("auc", "acc")
    }
    assert published | {"figures/reliability-dkt.svg", "figures/gate-step.svg", "figures/trend.svg"} < set(
        files
    )
    assert files["report.html"].count(b"<img") == len(files) - 2


def test_a_synthetic_term_is_marked_in_every_file(files):
    assert all(b"ynthetic" in content for content in files.values())
    assert {row["data"] for row in csv.DictReader(io.StringIO(files["metrics.csv"].decode()))} == {
        "synthetic"
    }


def test_no_student_or_small_group_is_named(files):
    assert not any(b"pupil-" in content or b"Tiny Academy" in content for content in files.values())
    assert "1 group of fewer than 10" in words(files)
    assert "There are no timestamps. manifest.json has 1 more note" in words(files)


def test_a_groups_name_is_not_a_formula(files):
    rows = csv.DictReader(io.StringIO(files["metrics.csv"].decode()))
    names = {row["cohort"] for row in rows if row["cohorting"] == "group_school"}
    assert names == {SCRIPT, "'=1+1", "'@SUM(A1)", *AWKWARD[3:], "(withheld)"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_opens_offline_and_fits_a_phone_and_paper(files, tmp_path):
    path, problems, requests = tmp_path / "report.html", [], []
    path.write_bytes(files["report.html"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script").count() == 0
        assert all(name in page.inner_text("#gate") for name in (SCRIPT, "=1+1", AWKWARD[4]))
        assert page.locator(".verdict").last.bounding_box()["y"] < page.viewport_size["height"]
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".leads li").count() == 3
        first_screen = page.locator(".answers").bounding_box()
        assert first_screen["y"] + first_screen["height"] <= 740
        assert not page.locator("details p").first.is_visible()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
        assert page.evaluate("document.documentElement.scrollWidth") == 688
        assert "It beats chance." in page.inner_text(".answers")
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


@pytest.mark.parametrize("kind", ["live", "backtest", None])
def test_the_first_screen_has_one_overall_auc(kind):
    whole = scored(lengths(400), SIX[:1])
    decision = decide(whole.attempts, whole.p[SIX[0]], None, PromotionConfig(), 0)
    in_time = forward(whole, kind) if kind else ({}, ())
    text = words(rendered(whole, 0, in_time, promotion=vars(decision) | {"champion": None}))
    first_screen, below = text.split("Other terms")
    leading = in_time[0][kind] if kind else evaluated(whole).headline[SIX[0]]
    unsigned_figures = re.findall(r"(?<![+−])\b0\.[5-9]\d\d", first_screen)
    assert unsigned_figures == [f"{leading[key]:.3f}" for key in ("auc", "auc_low", "auc_high")]
    assert decision.reason in below and "The comparison by held-out students" in below


def test_live_figures_are_kept_by_cohort_and_apart_from_the_held_out_ones(files):
    assert {f"figures/trend{name}.svg" for name in ("", "-live", "-live-item", "-live-volume")} < set(files)
    rows = csv.DictReader(io.StringIO(files["metrics.csv"].decode()))
    auc = {
        (row["cohorting"], row["cohort"]): row["value"]
        for row in rows
        if (row["model"], row["metric"]) == ("live", "auc")
    }
    text = words(files)
    assert f"On new items {float(auc['item', 'new']):.3f}" in text
    assert f"3–5 {float(auc['step', '3–5']):.3f}" in text.split("Live AUC by attempt number")[1]
    assert f"{SCRIPT} {float(auc['group_school', SCRIPT]):.3f}" in text.split("Live AUC by school")[1]


def test_what_the_model_leans_on_is_named_heaviest_first(files):
    assert "leans most on difficulty : how hard the item is." in words(files)
    assert "difficulty.item −0.80 history.rate +0.30" in words(files)


def test_a_carried_over_model_is_said_to_be_unmeasured():
    whole = scored(lengths(30), SIX[:1])
    night = manifest(whole, evaluated(whole), synthetic=True, after={"term": SCRIPT, "run_id": "old"})
    page = render_carried(night)
    text = words({"report.html": page})
    assert f"carried over from term {SCRIPT}" in text and "not been measured" in text
    assert "Synthetic data" in text and b"<script" not in page


def test_the_same_run_gives_the_same_bytes_whatever_the_users_style():
    whole = scored(lengths(60), SIX[:1])
    files = rendered(whole)
    with matplotlib.rc_context({"axes.facecolor": "red"}):
        assert rendered(whole) == files
    assert not any(b"ynthetic data" in content for content in files.values())


@pytest.mark.parametrize(
    ("sizes", "models", "one_class"),
    [
        ([1], SIX[:3], False),
        ([2, 5], SIX[2:3], False),
        ([4] * 40, SIX[4:], False),
        (lengths(40), SIX[:3], True),
    ],
)
@pytest.mark.parametrize("timed", [False, True])
def test_thin_data_gives_a_page_with_no_broken_numbers(sizes, models, one_class, timed):
    whole = scored(sizes, models, group_school=["one"] * len(sizes))
    if one_class:
        whole = replace(whole, attempts=whole.attempts.set_column(2, "correct", pa.repeat(1, sum(sizes))))
    text = words(rendered(whole, 2, forward(whole) if timed else ({}, ()), dialogues=False))
    assert "Which model is in use?" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_thousands_of_groups_and_skills_keep_the_page_short():
    skills = [f"skill {i}" for i in range(2000)]
    files = rendered(scored([3] * 15_000, SIX[2:3], skills=skills, group_class=school_names(*[10] * 1500)))
    assert "25 of 1,500" in words(files) and len(files["report.html"]) < 400_000
    assert b"school 1499" in files["metrics.csv"]


def test_importing_the_stages_loads_no_heavy_library():
    code = (
        "import sys, raykt.report; print({'matplotlib', 'scipy', 'sklearn', 'torch', 'ray'} & "
        "set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
