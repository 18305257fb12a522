"""Uploading a leaderboard as a Hugging Face dataset."""

from collections.abc import Sequence

from langbench.core.errors import InputError, RunFailed
from langbench.leaderboard.board import RULES, Board
from langbench.leaderboard.outputs import CARD, DATASET, PAGE, stale


def files_to_publish(board: Board, repo: str | None) -> list[str]:
    """The leaderboard's own files and nothing else in its folder, once they and the repository's name are checked."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        if repo is not None:
            validate_repo_id(repo)
    except HFValidationError:
        raise InputError(f"--repo must be like OWNER/NAME, not {repo!r}") from None
    if old := stale(board):
        raise InputError(f"{board.folder} has stale output ({', '.join(old)}); run `langbench leaderboard build`")
    weights = {board.weights_of(run) for entry in board.entries() for run in entry.runs}
    paths = [*board.entry_files(), *sorted(filter(None, weights))]
    return [CARD, DATASET, PAGE, RULES, *(path.relative_to(board.folder).as_posix() for path in paths)]


def upload(board: Board, files: Sequence[str], repo: str, private: bool) -> str:
    """In one commit. Returns the dataset's address."""
    from huggingface_hub import CommitOperationAdd, HfApi

    api = HfApi()
    try:
        address = api.create_repo(repo, repo_type="dataset", private=private or None, exist_ok=True)
        # `create_repo` leaves a repository that is already there as it is.
        if private and not api.repo_info(address.repo_id, repo_type="dataset").private:
            raise InputError(
                f"{repo} is public, so nothing was uploaded; make it private in its settings, or name another --repo"
            )
        api.create_commit(
            address.repo_id,
            [CommitOperationAdd(name, board.folder / name) for name in files],
            repo_type="dataset",
            commit_message=f"Publish version {board.rules.version} of the {board.rules.name} leaderboard",
        )
    except InputError:
        raise
    except Exception as error:  # which HTTP library's errors come through depends on huggingface_hub's version
        status = getattr(getattr(error, "response", None), "status_code", None)
        hint = "; `hf auth login` or HF_TOKEN gives a token that may write" if status in (401, 403) else ""
        raise RunFailed(f"cannot publish to {repo}: {' '.join(str(error).split()):.300}{hint}") from None
    return str(address)
