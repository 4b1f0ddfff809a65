"""Endpoints that refuse a parameter, and content filters that refuse a dialogue."""

import json

import pytest

from raykt.errors import RayktError
from raykt.store import Location
from tests.extract.server import GOOD
from tests.extract.support import SECRET, counts, make_judge, numbered
from tests.support.cli import raykt, raykt_json

GRADES = json.dumps(dict.fromkeys(make_judge().items, 5) | {"mastery": True})


def error(message, **more):
    return 400, {"error": {"message": message} | more}


def newer_model(request):
    if "max_tokens" in request:
        return error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in request:
        return error("Unsupported value: 'temperature' does not support 0 with this model.")
    if "top_p" in request:
        return error("Unsupported parameter: 'top_p' is not supported with this model.")
    if request.get("top_logprobs", 0) > 5:
        return error("Invalid value for 'top_logprobs': must be less than or equal to 5.")
    if request["max_completion_tokens"] < 4:
        return error("Could not finish the message because max_tokens or model output limit was reached.")
    return None


@pytest.mark.parametrize(
    ("status", "message", "most"),
    [
        (422, "Input validation error: `top_n_tokens` must be >= 0 and <= 5. Given: 20", 5),
        (422, "Input validation error: `top_n_tokens` must be >= 0 and <= 3. Given: 20", 3),
        (400, "Requested sample logprobs of 20, which is greater than max allowed: 10", 10),
        (400, "top_logprobs is too large for llama-3.1-8b", 5),
    ],
)
def test_a_servers_limit_on_top_tokens_is_learned_from_the_sample(term, server, status, message, most):
    server.vet = lambda request: request["top_logprobs"] > most and (status, {"error": message})
    result = term.write(numbered(2)).extract(endpoint=server.url)
    assert result.scores["confusion"].to_pylist() == pytest.approx([0.75] * 2)
    assert [request["top_logprobs"] for request in server.requests] == [20] + [most] * 18


def test_a_newer_model_gets_the_parameters_that_it_takes(term, server):
    server.vet = newer_model
    assert counts(term.write(numbered(2)).extract(endpoint=server.url)) == (2, 0, 0)
    assert not [request for request in server.requests if newer_model(request) and SECRET in str(request)]


def test_a_reasoning_model_gets_room_to_answer_and_its_randomness_is_told(term, server, capsys):
    def answer(prompt):
        content = GRADES if server.requests[-1]["max_completion_tokens"] > 600 else ""
        usage = {"completion_tokens_details": {"reasoning_tokens": 128}}
        return 200, {"choices": [{"message": {"content": content}}], "usage": usage}

    server.vet, server.answer = newer_model, answer
    result = term.write(["hello"]).extract(endpoint=server.url, mode="merged")
    assert result.scores["confusion"].to_pylist() == [0.5]
    assert capsys.readouterr().err.count("refuses temperature 0") == 1


def test_an_error_about_a_students_dialogue_changes_no_parameter(term, server):
    server.answer = lambda prompt: error(prompt) if SECRET in prompt else GOOD
    term.write([f"{SECRET}: temperature, max_tokens, content filter", "hello"])
    result = term.extract(endpoint=server.url, max_requests=1, max_failed_share=0.5)
    assert (counts(result), result.summary["refused"]) == ((1, 0, 1), 0)
    assert {(request["temperature"], request["max_tokens"]) for request in server.requests} == {(0, 1)}
    assert SECRET not in str(result.summary)


FILTERED = error(f"Filtered: {SECRET}", code="content_filter")


@pytest.mark.parametrize(
    "refusal",
    [
        FILTERED,
        error("Your prompt was flagged.", code="invalid_prompt"),
        (403, {"detail": "Blocked by the content policy."}),
        (200, {"choices": [{"finish_reason": "content_filter", "message": {"content": None}}]}),
        (200, {"choices": [{"message": {"content": None, "refusal": f"Not {SECRET}."}}]}),
    ],
)
def test_a_filtered_dialogue_is_sent_once_and_counted_every_night(term, server, refusal, capsys):
    server.answer = lambda prompt: refusal if SECRET in prompt else GOOD
    term.write(["one", SECRET, "two", "three", SECRET])
    for expected in (3, 0, 0), (0, 3, 0):
        server.requests.clear()
        result = term.extract(endpoint=server.url)
        assert (counts(result), result.summary["refused"]) == (expected, 2)
        assert result.scores["row"].to_pylist() == [0, 2, 3]
        said = capsys.readouterr().err
        assert "2 of 5 dialogues were refused by a content filter" in said
        assert SECRET not in said + str(result.summary)
    assert server.requests == []

    server.answer = lambda prompt: GOOD
    assert counts(term.extract(endpoint=f"{server.url}/unfiltered")) == (2, 3, 0)
    assert term.extract(endpoint=server.url).summary["refused"] == 0


def test_a_filter_that_refuses_most_dialogues_ends_the_run_and_is_asked_again(term, server):
    server.answer = lambda prompt: FILTERED if SECRET in prompt else GOOD
    with pytest.raises(RayktError, match=r"3 of 4 dialogues were refused.*max_refused_share"):
        term.write(["hello", *numbered(3)]).extract(endpoint=server.url)
    server.answer = lambda prompt: GOOD
    assert counts(term.extract(endpoint=server.url)) == (3, 1, 0)


def test_forgetting_a_student_erases_their_refusals(term, server):
    server.answer = lambda prompt: FILTERED if SECRET in prompt else GOOD
    command = "extract", *term.write(["hello", SECRET]).arguments, f"--set=extract.endpoint={server.url}"
    assert "Refused by a content filter: 1" in raykt(*command).stdout
    assert raykt_json(*command, "--forget", "s00001") == {"erased": 1}
    assert sum(len(file.read_table()) for file in Location.of(f"{term.store}/cache").files()) == 1
