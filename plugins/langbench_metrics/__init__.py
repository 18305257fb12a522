"""The built-in metrics."""

import langbench
from langbench_metrics import probability, recognition


@langbench.hookimpl
def langbench_metrics() -> dict[str, type[langbench.Metric]]:
    return {
        "kl_per_string": probability.KLPerString,
        "kl_per_token": probability.KLPerToken,
        "entropy": probability.Entropy,
        "cross_entropy": probability.CrossEntropy,
        "perplexity": probability.Perplexity,
        "max_tv": probability.MaxTV,
        "illegal_mass": probability.IllegalMass,
        "member_recall": recognition.MemberRecall,
        "nonmember_rejection": recognition.NonmemberRejection,
        "recognition_accuracy": recognition.RecognitionAccuracy,
        "next_set_accuracy": recognition.NextSetAccuracy,
        "margin": recognition.Margin,
        "syntax_accuracy": recognition.SyntaxAccuracy,
        "answer_accuracy": recognition.AnswerAccuracy,
    }
