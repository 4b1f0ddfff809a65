"""The simulator's wording, model-written. None of it comes from the rubric's examples."""

THINGS = ("slope", "denominator", "negative sign", "exponent", "variable", "ratio")
FILLERS = ("", "", "", "um ", "ok so ", "well ")
OPENINGS = (
    "Let's look back at that one. How did you approach it?",
    "Want to go over the last problem together?",
    "Tell me what you did first on this question.",
    "What was your plan for this one?",
    "Before we go on, describe your steps for me.",
    "Which part of that problem should we talk about?",
)
ASIDES = (
    "how many minutes until lunch",
    "lol my cat just sat on the keyboard",
    "are you a real person or a robot",
    "this is so boring can we stop",
    "did you watch the game last night",
    "whatever i just want to be finished",
    "brb getting a snack",
    "jjjjjjj",
)
REDIRECTIONS = (
    "Let's keep our attention on the problem.",
    "We can chat later. Back to the question.",
    "Stay with me for one more step.",
)
# From lost to sure. The tutor's reply suits what the student has just said.
STUDENT = (
    (
        "i have no clue what the {} even means",
        "none of this makes sense to me",
        "i only picked a random number",
        "could you just show me what to do with the {}?",
        "i'm totally lost on the {}",
        "where am i even supposed to begin?",
        "we never learned the {}, i can't do it",
        "i keep getting these wrong and i can't tell why",
    ),
    (
        "am i meant to move the {} or leave it?",
        "i tried something with the {} but got stuck halfway",
        "maybe add them? not really sure",
        "i always mix up the {} part",
        "could i get a small clue about the {}?",
        "i sort of remember this but not the second step",
        "my number came out weird, what went wrong?",
        "wait why did the {} change there?",
    ),
    (
        "i think you deal with the {} first and then simplify",
        "oh i see, i had the {} backwards, fixed it now",
        "pretty sure it works if i divide both sides",
        "that helps, so the {} stays the same",
        "i got it on my second try after rereading",
        "i believe the next step is to combine the terms",
        "it's starting to click, the {} tells you how much it changes",
        "i wrote out each step and it seems to fit",
    ),
    (
        "i isolated the {} and substituted back to verify it",
        "easy, the {} applies to both sides so they stay equal",
        "i solved it two different ways and both agree",
        "it works because the operations undo each other",
        "i can explain it: find the {} first, then scale everything by it",
        "i've got these down, give me a tougher one",
        "i estimated first so i knew my result was reasonable",
        "the rule for the {} holds for any number, so i applied it here",
    ),
)
TUTOR = (
    (
        "That's all right. We'll go back to the very beginning.",
        "No problem. Watch while I work through the first step.",
        "That isn't it yet. Here is a simpler example.",
        "This one is tricky. I'll break it into small pieces.",
    ),
    (
        "Not quite. Have another look at your second line.",
        "Here's a clue: what could you do to both sides?",
        "There is a slip in there. Can you spot it?",
        "Partly. Reread what the question asks for.",
    ),
    (
        "You're on the right track. Keep going.",
        "Good, that step holds. What follows from it?",
        "Yes, that's better. Finish it off.",
        "Nice fix. Now check the result.",
    ),
    (
        "Spot on, and clearly reasoned.",
        "Excellent. You needed no help from me there.",
        "That is completely correct. Anything to add?",
        "Flawless. Time for something new.",
    ),
)
