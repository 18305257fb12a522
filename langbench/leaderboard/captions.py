"""The sentences that say how to read a board. They follow from its rules alone."""

from collections.abc import Sequence
from itertools import chain
from pathlib import PureWindowsPath
from statistics import fmean

from langbench.core.plain import flat, number, option
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scales import FACTOR, AccuracyScale, KLScale, NoScale, ReachScale, SolvedScale
from langbench.reporting.marks import Help, training_help
from langbench.reporting.quantities import in_words

SURFACE = "surface"  # the tag of the suite's floor
REPEATS = "A value that all n seeds share is given once, with ×n."


def ranking(rules: Rules) -> str:
    """How the learners are put in order."""
    if not rules.has_scores:
        return (
            f"Not every task has a scale for {series(rules.ranked_metrics)}, so there is no overall score and no "
            "place. Learners are listed by name, and each task's own table has the best first."
        )
    kinds = set(map(type, rules.scales.values()))
    said = ["A model's score is its mean over tasks and seeds."]
    if SolvedScale in kinds:
        said.append(
            "A run is tested at lengths that double, called rungs. It scores the share of strings on which it makes no "
            "mistake, averaged over the rungs from the training length up. Where a guess can solve strings, that "
            "share is scaled so that always giving the commonest answer scores 0."
        )
    if ReachScale in kinds:
        said.append(
            "A run is tested at lengths that double, called rungs, and scores the share that it passes from the "
            "training length up."
        )
    if by_kl := _by_kl(rules):
        said.append(f"{by_kl} a run scores log(KL of uniform guessing / KL) / log {FACTOR}, kept within 0 and 1.")
    if AccuracyScale in kinds:
        said.append("A run scores (accuracy − chance) / (1 − chance), or 0 if it is below chance.")
    rungs = {task: len(scale.rungs) for task, scale in rules.scales.items() if isinstance(scale, ReachScale)}
    if len(set(rungs.values())) > 1:
        shares = series([f"1/{count} on {task}" for task, count in rungs.items()])
        said.append(f"A task with shorter strings has fewer rungs, so one is worth {shares}.")
    return " ".join(said)


def headline(rules: Rules, has_open_tasks: bool) -> str:
    """The caption of the table of all tasks."""
    if rules.is_by_solved:
        said = ["A cell has the mean score of the seeds; each task's own table has every seed."]
        said += [*_wrong_at(rules), *_answers(rules)]
    else:
        said = _seeds_values(rules)
    said.append("Other seeds may put close scores the other way round.")
    if has_open_tasks:
        said.append(_open(rules))
    return " ".join([*dict.fromkeys(said), help_note(rules)]).rstrip()


def _seeds_values(rules: Rules) -> list[str]:
    said = []
    if "reach" in rules.ranked_metrics:
        said.append(f"A cell has each seed's reach. {_reach(rules)}")
    said += _answers(rules)
    for scale in rules.scales.values():
        strings = _strings(scale.split, rules)
        if isinstance(scale, KLScale):
            said.append(f"Under (KL) a cell has each seed's KL in nats a token, on {strings}.")
        elif not isinstance(scale, ReachScale):
            said.append(f"A cell has each seed's {in_words(scale.metric)}, on {strings}; {scale.better} is better.")
    return [*said, REPEATS] if len(rules.seeds) > 1 else said


def _by_kl(rules: Rules) -> str:
    """Where KL is what scores. A heading says so only if its column has KLs."""
    tasks = [task for task, scale in rules.scales.items() if isinstance(scale, KLScale)]
    return "" if not tasks else f"On {series(tasks)}" if rules.is_by_solved else "Under (KL)"


def _answers(rules: Rules) -> list[str]:
    tasks = [task for task in rules.tasks if rules.judges_only_answers(task)]
    return [f"On {series(tasks)}, only the answers are judged."] if tasks else []


def _wrong_at(rules: Rules) -> list[str]:
    if not any(isinstance(scale, ReachScale) and not scale.only_answers for scale in rules.scales.values()):
        return []
    return [
        "Wrong at N: a seed passes every rung of random strings, yet a string of N symbols breaks it. "
        "A shorter one may exist, so N does not rank models."
    ]


def legend(rules: Rules, has_open_tasks: bool) -> str:
    """What stands under the heat map."""
    seeds = f", as the mean of {len(rules.seeds)} seeds" if len(rules.seeds) > 1 else ""
    value = "a score from 0 to 1" if rules.has_scores else f"the {series(list(map(in_words, rules.ranked_metrics)))}"
    said = [f"Each cell has {value}{seeds}. Click it to see more."]
    if "reach" in rules.ranked_metrics:
        said += ["Only a cell marked proved is known to be right at every length.", *_wrong_at(rules)]
    said += _answers(rules)
    if by_kl := _by_kl(rules):
        said.append(f"{by_kl} the score is for how close the probabilities are to the truth.")
    if has_open_tasks:
        said.append(_open(rules))
    return " ".join([*said, budget(rules), help_note(rules)]).rstrip()


def each_task(rules: Rules) -> str:
    """The caption that the tasks' tables share."""
    if len(rules.seeds) == 1:
        return ""
    return f"A list has each seed's value, and a single number is their mean. {REPEATS}"


def bold(rules: Rules) -> str:
    return "Bold: every seed has the full score." if any(map(rules.is_scored, rules.tasks)) else ""


def scale_note(task: str, rules: Rules) -> str:
    """What scores 0 on a task, and what scores 1."""
    match scale := rules.scales[task]:
        case NoScale():
            return "Learners that have a value for more seeds come first, and then those with the better mean."
        case AccuracyScale(is_empty=True):
            return "No model can score here: guessing makes no mistake."
        case AccuracyScale():
            return f"Chance is {number(scale.chance)}, which scores 0. An accuracy of 1 scores 1."
        case KLScale(is_empty=True):
            return (
                f"No model can score here: the split {scale.split} has no strings, or uniform guessing is exact on it."
            )
        case KLScale():
            worst, best = number(scale.uniform), number(scale.uniform / FACTOR)
            return f"KL is in nats. A KL of {worst}, that of uniform guessing, scores 0, and one of {best} scores 1."
        case ReachScale():
            return f"{_reach(rules)} {_rungs(scale, rules)}"


def method(rules: Rules) -> list[str]:
    """The list under the heading "Rules"."""
    said = _scoring(rules) if rules.has_scores else []
    said.append(budget(rules))
    if len(rules.trials) > 1:
        trials = " or ".join(rules.trial_name(trial) or "the defaults" for trial in range(len(rules.trials)))
        first = seeds(rules.first_seeds)
        score = "the mean validation score" if rules.trial_seeds is None else f"the validation score of {first}"
        said.append(f"On each task, {score} picks {trials}. Test scores play no part in that.")
    if "reach" in rules.ranked_metrics:
        said += [
            "Solved at: the millions of tokens that each seed had spent when a check in training first found the "
            "training lengths solved.",
            "Proved: right after every legal prefix, however long. Refuted: a prefix was found after which it is "
            "wrong, which the random strings of reach can miss. A cell with neither has no verdict.",
        ]
    if rules.theory:
        said.append(
            "Theory: whether that architecture, at some width and depth, has weights that are right at every length, "
            "with the precision that the source assumes. It does not say that the size here is enough or that training "
            "finds them, and a model that cannot may still pass rungs. A blank makes no claim. Each task's table "
            "gives the sources."
        )
    said.append("A reference is built from the language, not learned. It has no budget and no rank.")
    if rules.floor is not None:
        said.append(
            f"The tag {SURFACE} marks {rules.floor}, which shows what can be had without learning the language."
        )
    if rules.parameters is not None:
        said.append("The tag size +N% marks a learner that is that far above the budget on some task.")
    return said


def budget(rules: Rules) -> str:
    unit = "tokens" if rules.train.get("tokens") else "steps"
    size = "" if rules.parameters is None else f" and about {rules.parameters:,} parameters"
    if size and rules.unsized:
        size += " (if it has a size to set)"
    is_cut = rules.is_by_solved and rules.train.get("stop_when_solved")
    cut = " A run that solves the training lengths may stop early, after half that budget or more." if is_cut else ""
    return (
        f"Every learner trains from scratch with {option(f'train.{unit}', rules.train.get(unit))}{size}, on "
        f"{_training_strings(rules, 'strings of up to')}, and meets the same test strings.{cut}"
    )


def help_in(rules: Rules, trial: int) -> list[Help]:
    return training_help(rules.train_in(trial), rules.protocol)


def help_note(rules: Rules) -> str:
    """A sentence for under each table, or nothing if no learner has help."""
    trials = [help_in(rules, trial) for trial in range(len(rules.trials))]
    texts = [
        one.text + ("" if all(one in given for given in trials) else " (in some trials)")
        for one in dict.fromkeys(chain(*trials))
    ]
    return f"Every learner has help ({'; '.join(texts)})." if texts else ""


def series(names: Sequence[str]) -> str:
    """a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def seeds(numbers: Sequence[int]) -> str:
    return f"{'seeds' if len(numbers) > 1 else 'seed'} {series(list(map(str, numbers)))}"


def _scoring(rules: Rules) -> list[str]:
    said = [
        "A learner's score depends on its own runs alone, so no other entry can change it.",
        "A run that failed, is unsupported or has no value scores 0. Scores that agree to two decimals share a place, "
        "and a score of 0 has none.",
    ]
    if len(rules.seeds) > 1:
        said.append(
            "Under a score is that of each seed alone. Seeds are often all or nothing, so there are no intervals: "
            "where two learners' seeds overlap, other seeds may put them the other way round."
        )
    return said


def _open(rules: Rules) -> str:
    if rules.is_by_solved:
        return "On an open task, no learner solves the training lengths in most seeds, or none scores at all."
    return "No learner scores on an open task, so it ranks no one."


def _reach(rules: Rules) -> str:
    return (
        "Reach is the length up to which a model is right at every prefix of "
        f"{100 * rules.protocol['ladder']['solved']:g}% of the strings, after training on "
        f"{_training_strings(rules, 'up to')}. ≥ means that it failed at no length."
    )


def _training_strings(rules: Rules, up_to: str) -> str:
    """A file's strings may have any length."""
    if path := rules.protocol.get("train_file"):
        return f"the strings of {PureWindowsPath(path).name}"
    return f"{up_to} {rules.protocol.get('train_length')} symbols"


def _rungs(scale: ReachScale, rules: Rules) -> str:
    rungs, top = ", ".join(map(str, scale.rungs)), scale.rungs[-1]
    said = [f"The rungs that count: {rungs}. A rung has members of over half its length, and up to it."]
    if top < rules.protocol["ladder"]["top"]:
        said.append(f"No longer member can be drawn, so ≥{top} is the full score.")
    if isinstance(scale, SolvedScale) and any(scale.guessed):
        said.append(f"A guess solves about {fmean(scale.guessed):.0%} of a rung, which scores 0.")
    if scale.only_answers:
        said.append("Only the answers are judged.")
    return " ".join(said)


def _strings(split: str, rules: Rules) -> str:
    """A split's lengths, or else its name."""
    lengths = flat({"splits": rules.protocol.get("splits")}).get(f"splits.{split}.lengths")
    return f"lengths {'–'.join(map(str, lengths))}" if isinstance(lengths, list) else split
