from itertools import islice

import pytest
import torch

import langbench


@pytest.mark.parametrize("options", [{"length": 6}, {"lengths": (4, 8)}])
def test_distributions_are_the_truth_after_each_prefix(options):
    language, lengths = langbench.language("anbn"), set()
    drawn = (islice(langbench.dataset(language, targets=kind, **options), 60) for kind in ("strings", "distribution"))
    for (tokens, targets), (same, probs) in zip(*drawn, strict=True):
        assert torch.equal(tokens, same)
        for time, row in enumerate(probs.tolist()):
            truth = {} if targets[time] < 0 else language.next_probs(["ab"[y] for y in tokens[1 : time + 1]])
            assert row == pytest.approx([truth.get(y, 0) for y in ("a", "b", langbench.EOS)])
        lengths.add(int((targets >= 0).sum()) - 1)
    assert lengths == ({4, 6, 8} if "lengths" in options else {0, 2, 4, 5})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": (3, 3)}, "no member"),
        ({"lengths": (0, 8), "length": 8}, "length of 9"),
        ({"targets": "p"}, "targets"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(langbench.InputError, match=message):
        langbench.dataset(langbench.language("anbn"), **options)
