import json

import pytest

from raykt.errors import InputError
from tests.ingest.reading import column, listed, read, write

STEPS = (
    "Row|Anon Student Id|Problem Name|Problem View|Step Name|Step Start Time|First Transaction Time|"
    "Step End Time|Step Duration (sec)|First Attempt|Incorrects|Hints|KC (Single-KC)|KC (Fine)\n"
    "9|s|p|1|a|2/1/2024 10:00:00|2/1/2024 10:00:05|2/1/2024 10:09:00|9|hint|1|2|Single-KC|y~~x\n"
    "10|s|p|1|b||2/1/2024 10:01:00|2/1/2024 10:01:00|.|correct|0|0|Single-KC|\n"
    '11|s|p|1|"c|2/1/2024 10:02:00|2/1/2024 10:02:04|2/1/2024 10:02:08|8|incorrect|3|0|Single-KC|x\n'
    "12|s|p|1|d|2/1/2024 10:03:00|2/1/2024 10:03:00|2/1/2024 10:03:00|1|study|0|0|Single-KC|x\n"
).replace("|", "\t")


def statement(name, verb="answered", second=0, **more):
    return {
        "id": name,
        "actor": {"mbox": "mailto:s@example.org"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": "q1"},
        "timestamp": f"1970-01-01T00:01:{second:02}Z",
    } | more


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "assistments-2009",
            "order_id,user_id,problem_id,correct,attempt_count,ms_first_response,skill_id,hint_count,answer_text\n"
            "10,7,p,0,3,2500,1,2,½\n9,7,q,1,1,-5,,0,\n10,7,p,0,3,2500,13,2,½\n11,7,r,1,0,9,2_4,0,\n",
            {
                "attempt_id": ["9", "10", "11"],
                "skill_id": ["(no skill)", "1~~13", "2~~4"],
                "aux_hints": [0, 2, 0],
                "aux_retries": [0, 2, 0],
                "response_time_s": [None, 2.5, 0.009],
            },
        ),
        (
            "assistments-2012",
            "problem_log_id,skill,problem_id,user_id,start_time,end_time,correct,skill_id\n"
            "5,Area,p,7,2012-09-28 15:11:27,2012-09-28 15:11:36.856,0.75,40\n",
            {"attempt_id": ["5"], "skill_id": ["40"], "correct": [0], "timestamp": [1348845087]},
        ),
        (
            "assistments-2015",
            "user_id,log_id,sequence_id,correct\n7,100,b,0.25\n7,99,a,1\n",
            {"skill_id": ["a", "b"], "correct": [1, 0]},
        ),
        (
            "assistments-2017",
            "studentId,action_num,skill,problemId,startTime,endTime,timeTaken,correct,hintCount,attemptCount\n"
            "8,10,area,p,1096470301,1096470305,4,1,1,2\n8,9,area,p,1096470301,1096470301,0,0,1,1\n",
            {"correct": [0, 1], "aux_retries": [0, 1], "response_time_s": [0, 4]},
        ),
        (
            "datashop-steps",
            STEPS,
            {
                "item_id": ["p/a", "p/b", 'p/"c'],
                "skill_id": ["x~~y", "(no skill)", "x"],
                "correct": [0, 1, 0],
                "aux_retries": [None, 0, 3],  # the first step was finished after later ones began
            },
        ),
        (
            "kdd-cup",
            "Row\tAnon Student Id\tProblem Name\tStep Name\tCorrect First Attempt\tKC(SubSkills)\n"
            "10\ts\tp\ta\t1\t[Rule: x; y]~~z\n9\ts\tp\tb\t0\tz\n11\ts\tp\tc\t\tz\n",
            {"skill_id": ["z", "[Rule: x; y]~~z"], "correct": [0, 1]},
        ),
        (
            "datashop-transactions",
            "Anon Student Id\tTime\tDuration (sec)\tProblem Name\tStep Name\tAttempt At Step\t"
            "Outcome\tKC (M)\tKC (M)\n"
            "s\t1970-01-01 00:01:40\t30\tp\ta\t1\tHINT\tx\ty\n"
            "s\t1970-01-01 00:01:50\t10\tp\ta\t2\tCORRECT\tx\ty\n"
            "s\t1970-01-01 00:02:00\t10\tp\tb\t1\tCORRECT\t\ty\ns\t1970-01-01 00:02:01\t1\tp\t\t\t\t\t\n",
            {"skill_id": ["x~~y", "y"], "correct": [0, 1], "timestamp": [70, 110]},
        ),
        (
            "datashop-transactions",
            "Anon Student Id\tTime\tTime Zone\tDuration (sec)\tProblem Name\tStep Name\tAttempt At Step\t"
            "Outcome\tKC (M)\ns\t1970-01-01 00:01:40\tUS/Eastern\t30\tp\ta\t1\tCORRECT\tx\n"
            "t\t1970-01-01 00:01:40\tUNKNOWN\t30\tp\ta\t1\tCORRECT\tx\n",
            {"timestamp": [5 * 3600 + 70, 70]},
        ),
        (
            "three-line",
            "2\n4,5,\n1,0,\n\n1\n4\n0\n",
            {"student_id": ["attempts:1", "attempts:1", "attempts:2"], "correct": [1, 0, 0]},
        ),
        (
            "pykt",
            "fold,uid,questions,concepts,responses,selectmasks,is_repeat\n"
            '0,u,"1,1,2","3,4,5_6","1,1,0","1,1,1","0,1,0"\n0,u,"2,7,-1","5_6,3,-1","0,1,-1","-1,1,-1","0,0,-1"\n',
            {"item_id": ["1", "2", "7"], "skill_id": ["3~~4", "5~~6", "3"], "correct": [1, 0, 1]},
        ),
        (
            "gervet",
            "user_id\titem_id\ttimestamp\tcorrect\tskill_id\n5\t2\t0\t1\t4\n5\t2\t0\t1\t4\n5\t1\t0\t0\t4\n",
            {"item_id": ["2", "2", "1"], "timestamp": None},
        ),
        (
            "table",
            "user_id,topic,is_correct,Date,Time,difficulty,Group School,synthetic\n"
            "u,k,y,1970-01-01,00:00:09,Hard,North,true\nu,k,n,1970-01-01,00:00:05,0.5,North,\n",
            {
                "timestamp": [5, 9],
                "difficulty": [0.5, None],
                "difficulty_band": [None, "hard"],
                "group_school": ["North", "North"],
                "synthetic": [False, True],
            },
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 22 else "",
)
def test_a_format_is_recognised_and_read(attempts_of, name, content, expected):
    result = attempts_of(content.encode("latin-1"))
    assert result.summary["files"][0]["format"] == name
    assert {key: result.table.to_pydict().get(key) for key in expected} == expected
    assert attempts_of(content, format=name).table == result.table


def test_the_kc_model_is_named_and_can_be_chosen(attempts_of):
    assert "`Fine`" in attempts_of(STEPS).summary["notes"][0]
    assert set(column(attempts_of(STEPS, kc_model="single-kc"), "skill_id")) == {"Single-KC"}
    with pytest.raises(InputError, match="one of: Single-KC, Fine"):
        attempts_of(STEPS, kc_model="Coarse")


def test_a_three_line_file_that_loses_step_is_refused(attempts_of):
    with pytest.raises(InputError, match="row 4: not a count"):
        attempts_of("1\n4\n1\n2\n4,5\n1\n")


@pytest.mark.parametrize(
    "pack",
    [list, json.dumps, lambda statements: json.dumps({"statements": statements, "more": ""}, indent=1)],
)
def test_xapi_answers_become_attempts(attempts_of, pack):
    part = {"statement": {"id": "b"}, "contextActivities": {"parent": [{"id": "q1"}]}}
    skill = {"extensions": {"https://example.org/xapi/skill": ["y", "x"]}}
    statements = [
        statement("a", second=10, result={"success": True, "duration": "PT4.5S"}, context=skill),
        statement("b", second=30, result={"score": {"raw": 0, "max": 4}}),
        statement("b1", second=30, result={"success": True}, context=part),
        statement("c", second=40, result={"success": True}),
        statement("d", "voided", object={"objectType": "StatementRef", "id": "c"}),
        statement("e", "asked"),
    ]
    result = attempts_of(pack(statements))
    assert (column(result, "correct"), column(result, "skill_id")) == ([1, 0], ["x~~y", "q1"])
    assert column(result, "timestamp") == [65.5, 70]  # neither tells when its own answer came
    assert result.summary["set_aside"] == {
        "not an answer": 2,
        "part of a question that is graded whole": 1,
        "voided": 1,
    }


def test_any_table_is_read_through_a_mapping(attempts_of):
    columns = {"student_id": "Élève", "skill_id": "item", "correct": "OK?", "aux_hints": "Aides"}
    result = attempts_of("Bilan\nÉlève;item;OK?;Aides;score\ne;k;1;2;0\n", columns=columns)
    assert result.summary["files"][0]["columns"] == columns
    assert (column(result, "correct"), column(result, "aux_hints")) == ([1], [2])


def test_a_key_that_first_appears_deep_in_json_is_read(attempts_of):
    record = {"student_id": "s", "skill_id": "k", "correct": 1}
    result = attempts_of([record] * 1500 + [record | {"aux_hints": 3}], "a.jsonl")
    assert column(result, "aux_hints")[-2:] == [None, 3]
    assert not listed(result)


def test_three_line_files_hold_different_students_unless_they_are_copies(tmp_path):
    for name, answer in (("train.txt", 1), ("test.txt", 0), ("train copy.txt", 1)):
        write(tmp_path, name, f"1\n4\n{answer}\n")
    assert read(tmp_path).summary["students"] == 2


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("formats/assistments2009.csv", {"rows": 1887, "attempts": 1548, "students": 15, "correct": 1014}),
        ("formats/ds96_student_step_export.txt", {"attempts": 951, "students": 7, "correct": 660}),
        ("formats/ds76_student_step_export1.txt", {"attempts": 230, "students": 4, "correct": 142}),
        ("formats/ds96_tx_export_example.txt", {"attempts": 1012, "correct": 703}),
        ("formats/ds76_tx_All_Data_74_2018_0912_070949.txt", {"attempts": 351, "correct": 226}),
        ("formats/xapi", {"attempts": 5, "correct": 1}),
        ("formats/three_line.txt", {"students": 20}),
        ("formats/pykt_sequences.csv", {"students": 20}),
        ("formats/gervet.tsv", {"attempts": 399}),
        ("assist09", {"attempts": 278_336}),
        ("assist15", {"attempts": 683_801}),
        ("statics", {"attempts": 189_297}),
        ("cloze", {"attempts": 55_122}),
        ("beetle/attempts.csv", {"attempts": 3559, "students": 73}),
    ],
)
def test_public_exports_give_their_known_counts(public_data, path, counts):
    summary = read(public_data / path).summary
    assert {name: summary[name] for name in counts} == counts


def account(number, home_page, name="1"):
    actor = {"account": {"homePage": home_page, "name": name}}
    return statement(str(number), actor=actor, result={"success": True})


def test_an_xapi_account_has_one_id_whatever_other_systems_the_input_holds(attempts_of):
    north = [account(1, "https://north.example.org"), account(2, "https://north.example.org/")]
    both = [*north, account(3, "https://south.example.org")]
    ids = ["https://north.example.org|1"] * 2 + ["https://south.example.org|1"]
    assert column(attempts_of(both), "student_id") == ids
    assert column(attempts_of(north), "student_id") == ids[:2]
    own = attempts_of(both, xapi_home_page="https://north.example.org/")
    assert column(own, "student_id") == ["1", "1", ids[2]]


def test_xapi_durations_are_iso_8601(attempts_of):
    seconds = {"P0Y0M0DT0H1M5S": 65, "PT1M": 60, "P1W": 604_800, "P1DT1H": 90_000, "PT0,5S": 0.5, "P1M": None}
    statements = [
        statement(str(n), second=n, result={"success": True, "duration": text}, actor={"openid": str(n)})
        for n, text in enumerate(seconds)
    ]
    assert column(attempts_of(statements), "response_time_s") == list(seconds.values())


def test_an_xapi_score_that_cannot_be_read_is_a_fault(attempts_of):
    scores = [{"scaled": 1}, {"scaled": 0}, {"raw": 2, "max": 2}, {"raw": 1}, {"raw": 0, "max": 0}]
    result = attempts_of([statement(str(n), result={"score": score}) for n, score in enumerate(scores)])
    assert listed(result) == [(4, "with an unreadable `correct`"), (5, "not graded")]


@pytest.mark.parametrize("heading", ["Outcome", "First Attempt"])
def test_mathia_s_outcomes_are_graded_and_an_unknown_one_is_a_fault(attempts_of, heading):
    def export(*outcomes):
        header = f"Anon Student Id\tProblem Name\tStep Name\tAttempt At Step\t{heading}\tKC (MATHia)\n"
        return header + "".join(f"s\tp\t{n}\t1.00\t{outcome}\tk\n" for n, outcome in enumerate(outcomes))

    wrong = "ERROR", "JIT", "FREEBIE_JIT", "INITIAL_HINT", "HINT_LEVEL_CHANGE"
    result = attempts_of(export("STUDY", "", "MAYBE", "OK", "OK_AMBIGUOUS", *wrong))
    assert column(result, "correct") == [1, 1, 0, 0, 0, 0, 0]
    assert listed(result) == [(2, "not graded"), (3, "not graded"), (4, "with an unreadable `correct`")]
    with pytest.raises(InputError, match="3 of 4 rows of attempts are faulty"):
        attempts_of(export("OK", *["MAYBE"] * 3))


def test_pykt_s_fold_is_listed_as_unread(attempts_of):
    [file] = attempts_of('fold,uid,concepts,responses\n0,u,"3,4","1,0"\n').summary["files"]
    assert file["unread_columns"] == ["fold"]
