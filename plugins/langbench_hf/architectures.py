"""Any architecture, with fresh weights and the language's own vocabulary."""

import inspect
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn
from transformers import CONFIG_MAPPING, AutoConfig, AutoModelForCausalLM

from langbench import InputError
from langbench_hf.loading import load

if TYPE_CHECKING:
    from langbench_hf import HuggingFace

LAYERS, HEADS = 2, 2


def stored_config(model: "HuggingFace") -> Any:
    """None if `config` is a model type, and not a particular model's config."""
    return None if model.config in CONFIG_MAPPING else load(AutoConfig, model.config or "", model)


class FromConfig(nn.Module):
    def __init__(self, model: "HuggingFace", vocab_size: int, width: int) -> None:
        super().__init__()
        stored = stored_config(model)
        kind: Any = CONFIG_MAPPING[model.config or ""] if stored is None else type(stored)
        aliases, known = kind.attribute_map, inspect.signature(kind).parameters
        for name in model.settings:
            if aliases.get(name, name) not in known:
                raise InputError(f"model.settings: {kind.__name__} has no setting {name!r}")
        sizes: dict[str, Any] = {"hidden_size": width}
        if stored is None:  # a type's defaults are for billions of parameters
            sizes |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "num_key_value_heads": HEADS}
            sizes |= {"head_dim": width // HEADS, "intermediate_size": 4 * width}
        fixed = {"vocab_size": vocab_size, "bos_token_id": vocab_size - 1, "eos_token_id": vocab_size - 1}
        fixed |= {"pad_token_id": None, "use_cache": False}  # type: ignore[dict-item]
        given = {aliases.get(name, name): value for name, value in (sizes | model.settings | fixed).items()}
        kept = {} if stored is None else stored.to_dict()
        config = kind(**{name: value for name, value in (kept | given).items() if name in known})
        auto: Any = AutoModelForCausalLM
        self.model = auto.from_config(config, trust_remote_code=model.trust_remote_code)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.model(input_ids=tokens).logits
        return logits
