# raykt's default rubric. docs/dialogues.md describes the format.
# The examples are general and model-written. An LLM is shown the first yes and no of an item; the encoder
# fits its heads on all of them.

knowledge_coverage:
  question: Does the student use the relevant concepts?
  yes:
    student:
      - You need a common denominator first, then you add the numerators.
      - I subtracted 5 from both sides and then divided by 3.
      - Area is length times width, so I multiplied the two sides.
      - The slope is the change in y over the change in x.
      - Plants make their food from light, water and carbon dioxide.
      - It's past tense because the story already happened.
      - percent means out of 100 so i divided by 100
      - I used the distributive property to get rid of the brackets.
      - The forces are balanced, so the speed stays the same.
      - the angles in a triangle add up to 180 so i took away the other two
      - First I found the unit rate, then I scaled it up.
      - A negative times a negative makes a positive.
      - I did the same thing to both sides to keep it equal.
      - The rule works because the ratio doesn't change.
  no:
    student:
      - I just guessed.
      - I don't know what a denominator is.
      - ok
      - We never learned this.
      - i picked the biggest one
      - I forgot the formula.
      - Can you just tell me?
      - no idea how to start
      - thanks
      - I put random numbers in.
      - What does slope even mean?
      - yes
      - I copied the number from the question.
      - I can't remember the rule for this.

help_seeking:
  question: Does the student ask for help?
  over_turns: any
  yes:
    student:
      - Can you give me a hint?
      - how do i start this one
      - What does this word mean?
      - Is this right?
      - I need help with the second step.
      - Could you explain that again?
      - Why do we divide here?
      - Which formula should I use?
      - help please
      - Do I multiply or add?
      - What is a numerator?
      - Can you show me an example?
      - Where does the comma go?
      - What's the name for that part?
      - I forgot the rule, can you remind me?
      - How do you spell it?
      - Please tell me what to do next.
      - what's the difference between the two
      - Should it be negative?
      - I'm stuck, what am I missing?
      - How would I write that?
      - What is the term for this again?
      - I don't know how to do this part.
      - Would you check my work?
      - how do you find the mean
      - What comes first, the adjective or the noun?
      - I can't remember what a prime is.
      - How do I turn this into a decimal?
      - what does osmosis mean
      - What is the symbol for sodium?
      - Which tense do I need here?
      - How is this pronounced in French?
      - can u walk me thru it
      - What are the units for force?
      - I don't understand the question, can you help?
      - When do I flip the sign?
  no:
    student:
      - The answer is 12.
      - I multiplied both sides by four.
      - ok thanks
      - That makes sense now.
      - I think it's the second one.
      - x = 7
      - The verb goes at the end.
      - I finished it.
      - this is boring
      - Let me try again.
      - The numerator is the top number.
      - I used the area formula.
      - yes
      - It means the same thing.
      - Water boils at 100 degrees.
      - I added them and got 45.
      - no
      - Oh, I see my mistake.
      - It should be negative.
      - The comma goes after the name.
      - photosynthesis
      - I can do this one myself.
      - three quarters
      - Here is my sentence.
      - Is it 15?
      - is the answer three fifths?
      - Maybe it's the mitochondria?
      - So it would be 2x + 6, right?
      - je suis allé au marché
      - el libro es muy grande
      - wir haben zwei Brüder
      - the cell wall and the nucleus
      - the bulb is in a closed circuit
      - because the moon blocks the sun
      - Okay, I'll remember that.
      - the red line is steeper than the blue one

confusion:
  question: Is the student confused?
  yes:
    student:
      - I don't get it.
      - Wait, why did the sign change?
      - I'm so lost.
      - This makes no sense to me.
      - huh?
      - I thought you were supposed to add them.
      - I'm not sure what the question is asking.
      - I keep getting a different number.
      - um maybe 8? or 6?
      - I still don't understand.
      - I always mix those two up.
      - Where did that number come from?
      - this is too hard
      - I'm stuck and I have no clue what to do.
      - idk
      - I'm confused about the steps.
  no:
    student:
      - That makes sense.
      - I divided by 3 and got 5.
      - Oh, I get it now.
      - That was easy.
      - I'm sure it's 24.
      - I understand the steps.
      - The sign changes because we multiply by a negative.
      - Got it, thanks.
      - I know how to do this.
      - I checked it and it works.
      - Can I try a harder one?
      - It's clear to me now.
      - ok
      - First you simplify, then you solve.
      - I see where that number comes from.
      - I'm ready for the next problem.

correctness_evidence:
  question: Is the student's work shown correct?
  yes:
    tutor:
      - That's correct.
      - Yes, exactly right.
      - Well done, that's the answer.
      - Perfect, your method works.
      - Great job!
      - You got it.
      - Good, that step is right.
      - Nice work, no mistakes there.
      - Spot on.
      - Your reasoning is sound.
      - Excellent, you solved it.
      - Right, and you explained it well.
    student:
      - I checked it by plugging it back in and it works.
      - I got it right!
      - Both ways give me the same answer.
      - It matches the answer key.
      - I solved it and I'm sure about it.
      - Yes, that's what I got too.
  no:
    tutor:
      - Not quite, check the second step.
      - That's not correct.
      - Close, but there's a mistake in your sum.
      - Try again.
      - No, it's the other way round.
      - Careful, you forgot the negative sign.
      - Let's go back and look at that again.
      - Are you sure about that?
      - That isn't what the question asks.
      - Good try, but that method won't work here.
      - Actually, the answer is 18.
      - Here's a hint to get you started.
    student:
      - I got it wrong again.
      - My answer doesn't match.
      - Oops, I made a mistake.
      - It says my answer is incorrect.
      - I couldn't solve it, so I guessed.
      - Oh, I got something different.

engagement:
  question: Is the student making an effort?
  yes:
    student:
      - Let me try it another way.
      - I drew a picture and then counted the groups.
      - Why does that work?
      - Can I do another one?
      - I think I should divide first, because the groups are equal.
      - I'll check my work again.
      - Here's what I tried so far.
      - Oh cool, so it works for any number?
      - I want to understand this step.
      - I redid it and got 14 this time.
      - Can you explain where I went wrong?
      - Hold on, I'm working it out.
      - I'm stuck, but I'll keep trying.
      - I multiplied both sides and then simplified.
  no:
    student:
      - whatever
      - Just tell me the answer.
      - idk
      - this is boring
      - k
      - I don't care.
      - can i go now
      - I give up.
      - lol
      - skip
      - I don't want to do this.
      - sure
      - when is lunch
      - meh

mastery:
  question: Has the student mastered this unit?
  over_turns: outcome
  yes:
    tutor:
      - Well done, you worked that out yourself.
      - That's correct.
      - Exactly, you found your own mistake and fixed it.
      - Great job!
      - Perfect, you're ready for the next one.
      - Yes, that's the right answer.
      - You clearly understand this.
      - Excellent reasoning.
      - Good, what comes next?
      - Can you tell me how you solved it?
      - Nice work, you got it.
      - Right, keep going.
      - Good, that's it.
      - Brilliant, you've cracked it.
      - What do you notice?
      - How could you check that?
      - Thanks, so what's your final answer?
      - Yes!
      - What does the question ask you to find?
      - Lovely, that's all correct.
    student:
      - I divided both sides by 4, so x is 6, and it checks out.
      - I get it now, I can do the next one myself.
      - That was easy.
      - It works because the two ratios are equal.
      - I found my mistake and fixed it.
      - I know how to do these.
      - First I simplify, then I solve.
      - I'm sure about my answer.
      - That makes sense.
      - Can I try a harder one?
  no:
    tutor:
      - The answer is 18, because you have to divide first.
      - No, that's still not right.
      - Let me show you how it's done.
      - You need to subtract 5 and then multiply by 2.
      - Not quite, read the question again.
      - Actually, it should be 40, not 60.
      - Remember, I said to add them, not multiply.
      - Here is the solution, step by step.
      - You made the same mistake again.
      - That's incorrect, the correct way is this.
      - Let's start over from the beginning.
      - We should review this topic some more.
      - 6 times 7 is 42, so the total is 50.
      - So the correct answer is 35.
      - It's 12, since 48 / 4 = 12.
      - No, you don't need to do that.
      - You have to take away the discount, which leaves 80.
      - That's wrong, look at it once more.
      - The right answer would be 9 meters.
      - As I told you, the whole is 20 + 5 = 25.
    student:
      - I still don't understand.
      - Just tell me the answer.
      - I guessed.
      - I'm lost.
      - I don't know how to start.
      - I got it wrong again.
      - Can you do it for me?
      - I give up.
      - This makes no sense.
      - I'm not sure, maybe?
