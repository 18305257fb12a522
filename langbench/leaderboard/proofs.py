"""The proofs that an entry cites: reading them from beside a result, and finding them again."""

from pathlib import Path

from langbench.core.errors import InputError, Unsupported
from langbench.core.language import Language
from langbench.core.predictor import Fitted
from langbench.leaderboard.entries import ProofRecord
from langbench.proving.proof import FOLDER, Mistake
from langbench.results import proofs
from langbench.results.result import Result

SECONDS = 300  # for finding a verdict again, which a slower machine must have time for


def stored_proof(path: Path, result: Result) -> ProofRecord | None:
    """What is known of the run whose result is at this path. None if no proof was tried of its weights."""
    file, stored = path.parent / FOLDER / "proof.json", proofs.stored_proof(path.parent)
    if stored is None:
        return _by_search(result)
    try:
        record = _by_prover(stored["verdict"], stored["counterexample"])
        claim = stored["language"]["fingerprint"], stored["threshold"]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{file} is not as `langbench prove` wrote it: {error}") from None
    if claim != (result.language.get("fingerprint"), result.info.get("threshold")):
        raise InputError(f"{file} is about another language or threshold than the run beside it")
    return record


def found_again(
    stored: ProofRecord, result: Result, language: Language, predictor: Fitted | None
) -> ProofRecord | None:
    """The verdict on a repeated run, by the same means as the stored one."""
    if stored.by == "search":
        return _by_search(result)
    from langbench.networks.modules import ModulePredictor
    from langbench.proving.prover import prove

    if not isinstance(predictor, ModulePredictor):
        return None
    try:
        proof = prove(language, predictor.module, threshold=result.info.get("threshold"), seconds=SECONDS)
    except Unsupported:
        return None
    return _by_prover(proof.verdict, proof.counterexample)


def _by_search(result: Result) -> ProofRecord | None:
    is_exhaustive = "search" in result.info and result.info["search"].get("exhaustive_to") == "inf"
    return ProofRecord(verdict="proved", by="search") if is_exhaustive else None


def _by_prover(verdict: str, mistake: Mistake | None) -> ProofRecord:
    where = {} if mistake is None else {"wrong_at": mistake["position"]}
    return ProofRecord.of({"verdict": verdict, "by": "prover", **where})
