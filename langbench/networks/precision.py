"""How far a compiled network holds in a stock torch module, by float type."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from langbench.core.errors import Unsupported
from langbench.core.language import Language
from langbench.core.metric import Prefixes
from langbench.networks.standalone import Network

DTYPES = "float64", "float32", "float16", "bfloat16"
STRINGS, LONGEST, WIDEST = 20, 200, 2000


def float_limits(weights: Path, language: Language, counts: bool) -> dict[str, dict[str, Any]]:
    """For each type, the length to which the network keeps legal and illegal symbols apart.

    A type with p bits of precision counts to 2^p, and a cell moves by at most 1 a symbol. That the rest of the
    network survives the type is tested on sampled strings; if it does not, the length is 0.
    """
    try:
        strings = language.sample(STRINGS, lengths=(0, LONGEST))
    except Unsupported:
        strings = language.sample(STRINGS)
    p = language.prefix_probs(strings)
    legal = p > 0
    limits: dict[str, dict[str, Any]] = {}
    for name in DTYPES:
        dtype = getattr(torch, name)
        network = Network(weights).to(dtype)
        if network.rnn.hidden_size > WIDEST and name != "float32":
            continue  # too slow on a CPU
        with torch.no_grad():
            log_q = torch.cat([network(list(string)) for string in strings]).double().log_softmax(dim=1).numpy()
        apart = log_q.min(where=legal, initial=np.inf) > log_q.max(where=~legal, initial=-np.inf)
        length = round(2 / torch.finfo(dtype).eps) if counts else math.inf
        limits[name] = {
            "holds_to": length if apart else 0,
            "tested_to": int(strings.lengths.max()),
            "worst_kl": float(Prefixes(p, log_q).kl.max()),
        }
    return limits
