"""The directory that holds the stored results and MLflow's files."""

import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oncobench.errors import CorruptFileError, InputError, WorkspaceError, create_unknown_name_error
from oncobench.storage.board import Board, find_boards
from oncobench.storage.files import read_json, write_json
from oncobench.storage.schema import FORMAT_VERSION

_PATIENT_DATA_DIRECTORIES = ("record", "artifacts", "audit", "subtypes")
_OWN_ENTRY_PATTERN = re.compile(
    rf"{'|'.join(_PATIENT_DATA_DIRECTORIES)}|panel-curves|reproduce|workspace\.json|mlflow\..*"
    r"|README\.md|\.(gitignore|gitkeep|partial-.*|.*lock)"
)


@dataclass(frozen=True)
class Workspace:
    """A workspace directory. It depends on no absolute path, so it can be moved or copied.

    Parameters
    ----------
    path : Path
        The directory. Use `open` to validate it.
    """

    path: Path

    @classmethod
    def open(cls, path: str | Path, *, create: bool = False) -> Self:
        """Open a workspace and check its format version.

        Parameters
        ----------
        path : str or Path
            The directory.
        create : bool, default=False
            Whether to create the workspace if it does not exist, and to make it private.

        Returns
        -------
        Workspace

        Raises
        ------
        WorkspaceError
            If `path` is not a workspace, or has another format version.
        """
        workspace = cls(Path(path).expanduser().resolve())
        marker_path = workspace.path / "workspace.json"
        if workspace.path.is_file():
            raise WorkspaceError(
                f"{path} is a file. workspace (--workspace) must name a directory."
            )
        is_new = not marker_path.exists()
        if is_new:
            if not create:
                raise WorkspaceError(
                    f"{path} holds no results. Run `oncobench sweep` first, or set workspace "
                    "(--workspace) to another directory."
                )
            write_json(marker_path, {"format": FORMAT_VERSION})
        try:
            version = read_json(marker_path)["format"]
        except CorruptFileError:
            raise WorkspaceError(
                f"{marker_path} is damaged. If this release made the workspace, it should read "
                f'{{"format": {FORMAT_VERSION}}}.'
            ) from None
        if version != FORMAT_VERSION:
            raise WorkspaceError(
                f"{path} has format {version}, from a newer oncobench; this one reads "
                f"{FORMAT_VERSION}. Upgrade oncobench, or set workspace (--workspace) to another "
                "directory. Nothing was changed."
            )
        if create:
            _restrict_access(workspace.path, is_new=is_new)
        return workspace

    def get_board(self, board_id: str) -> Board:
        """Get a board, which need not exist yet.

        Parameters
        ----------
        board_id : str
            The full board id.

        Returns
        -------
        Board
        """
        return Board(self.path / "record" / board_id)

    def list_boards(self) -> list[Board]:
        """List all boards.

        Returns
        -------
        list of Board
            Most recently swept first.
        """
        boards = find_boards(self.path / "record")
        return sorted(boards, key=lambda board: (-board.latest_sweep.start_time, board.info.task))

    def get_latest_boards(
        self, dataset: str | None = None, task: str | None = None, board: str | None = None
    ) -> list[Board]:
        """Get the latest board of each task of a dataset.

        Parameters
        ----------
        dataset : str, optional
            Dataset name or path. By default, the one swept last.
        task : str, optional
            Restricts the result to one task.
        board : str, optional
            A board id or unique prefix, which overrides `dataset` and `task`.

        Returns
        -------
        list of Board
            Sorted by task name.

        Raises
        ------
        WorkspaceError
            If the workspace has no results.
        InputError
            If no board matches.
        """
        boards = self.list_boards()
        if not boards:
            raise WorkspaceError(f"{self.path} holds no results. Run `oncobench sweep` first.")
        if board is not None:
            matching = [item for item in boards if item.id.startswith(board)]
            if len(matching) != 1:
                raise create_unknown_name_error("board", board, (item.id for item in boards))
            return matching
        boards = _filter_by_dataset(boards, dataset or boards[0].latest_sweep.source)
        latest_by_task = {item.info.task: item for item in reversed(boards)}
        if task is not None and task not in latest_by_task:
            raise create_unknown_name_error("swept task", task, latest_by_task)
        return [latest_by_task[name] for name in ([task] if task else sorted(latest_by_task))]


def resolve_source(dataset: str | Path) -> str:
    """Get the identifier under which a dataset's boards are recorded.

    Parameters
    ----------
    dataset : str or Path
        Dataset name or path.

    Returns
    -------
    str
        The absolute path of an existing file or directory, otherwise the name.
    """
    text = str(dataset)
    is_path = (
        isinstance(dataset, Path)
        or any(character in text for character in "./\\")
        or Path(text).is_dir()
    )
    return str(Path(text).resolve()) if is_path and Path(text).exists() else text


def _restrict_access(directory: Path, *, is_new: bool) -> None:
    """Make a workspace private, unless its owner has since shared it with a group only.

    A directory that also holds other files keeps its mode, and gets private subdirectories.
    """
    paths = [directory]
    with suppress(OSError):  # A read-only workspace is reported by the first write.
        if not all(_OWN_ENTRY_PATTERN.fullmatch(entry.name) for entry in directory.iterdir()):
            paths = [directory / name for name in _PATIENT_DATA_DIRECTORIES]
            for path in paths:
                path.mkdir(mode=0o700, exist_ok=True)
            paths.append(directory / "mlflow.db")
    for path in paths:
        with suppress(OSError):  # Only the owner may change a mode.
            mode = stat.S_IMODE(path.stat().st_mode)
            if is_new or mode & stat.S_IRWXO:
                path.chmod(mode & ~(stat.S_IRWXG | stat.S_IRWXO))


def _filter_by_dataset(boards: list[Board], dataset: str) -> list[Board]:
    source = resolve_source(dataset)
    by_source = [board for board in boards if board.latest_sweep.source == source]
    by_name = [board for board in boards if board.info.dataset.casefold() == dataset.casefold()]
    if not (by_source or by_name):
        # "cohort" matches the unnamed cohort that was swept last, such as "cohort-1a2b3c".
        pattern = re.compile(f"{re.escape(dataset)}-[0-9a-f]{{6}}")
        names = [board.info.dataset for board in boards if pattern.fullmatch(board.info.dataset)]
        by_name = [board for board in boards if board.info.dataset in names[:1]]
    # A dataset file that has moved is matched by its file name.
    by_file_name = [
        board
        for board in boards
        if Path(old_source := board.latest_sweep.source).name == Path(source).name
        and not Path(old_source).exists()
    ]
    if not (by_source or by_name or by_file_name):
        dataset_names = ", ".join(sorted({board.info.dataset for board in boards}))
        raise InputError(
            f'This workspace has no results for "{dataset}", only for: {dataset_names}. '
            "Sweep it first, or set workspace (--workspace) to another directory."
        )
    return by_source or by_name or by_file_name
