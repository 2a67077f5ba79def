"""The workspace's stored results, in JSON and Parquet. docs/workspace.md specifies the format.

Reading a leaderboard imports neither NumPy nor pandas.
"""

from oncobench.storage.board import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.storage.workspace import Workspace

__all__ = ["Board", "CandidateRecord", "Workspace"]
