"""Terminal output of a dataset's description."""

from collections.abc import Callable, Mapping
from typing import Any

from oncobench.reporting.formatting import TableRow, format_value
from oncobench.reporting.terminal.output import print_json, print_rows

_TRANSFORM_LABELS = {
    "none": "as given",
    "log2": "log2(x + 1)",
    "log2-cpm": "log2(counts per million + 1)",
}
# Keyed by task kind. Each formats the result of `Task.summarize_outcome`.
_OUTCOME_FORMATTERS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "classification": lambda task: ", ".join(
        f"{label}: {count}" for label, count in task["classes"].items()
    ),
    "survival": lambda task: f"{task['events']} events",
}


def print_description(summary: Mapping[str, Any], output_format: str) -> None:
    """Print a dataset's tasks, omics blocks, exclusions, covariates and notes.

    Parameters
    ----------
    summary : mapping
        The object that `oncobench describe --format json` prints.
    output_format : {"table", "markdown", "json", "csv"}
        CSV gives a single table with a "section" column.
    """
    if output_format == "json":
        print_json(summary)
        return
    tables = {
        "Tasks": [
            _build_task_row(name, task, summary["default_tasks"])
            for name, task in summary["tasks"].items()
        ],
        "Omics blocks": [_build_block_row(*item) for item in summary["blocks"].items()],
        "Left out": summary["excluded"],
        "Covariates": summary["baseline"],
    }
    attribution = [
        f"{label}: {summary[key]}"
        for label, key in (("Cite", "citation"), ("Terms", "terms"))
        if summary[key]
    ]
    missing_task_note = (
        [] if summary["tasks"] else ["The dataset has no task. Add one to its TOML file."]
    )
    notes = [*summary["notes"], *summary["unusable"].values(), *missing_task_note, *attribution]
    tables["Notes"] = [{"note": note} for note in notes]
    if output_format == "csv":
        print_rows(_concatenate_tables(tables), output_format)
        return
    heading = f"{summary['name']}: {summary['patients']} patients. {summary['description']}"
    print_rows([], output_format, title=heading.strip())
    for title, rows in tables.items():
        if title == "Notes" and output_format == "table":
            print(*(f"- {format_value(note)}" for note in notes), sep="\n")
        elif rows:
            print_rows(rows, output_format, title=title)
            print(end="\n" * (output_format == "markdown"))


def _build_task_row(name: str, task: Mapping[str, Any], default_tasks: list[str]) -> TableRow:
    withheld = f"Withheld: {', '.join(task['withheld'])}." if task["withheld"] else ""
    origin = f"Time from {task['origin']}." if task.get("origin") else ""
    return {
        "task": name,
        "default": name in default_tasks,
        "patients": task["patients"],
        "outcome": _OUTCOME_FORMATTERS[task["kind"]](task),
        "about": " ".join(filter(None, [task["description"], origin, withheld])),
    }


def _build_block_row(name: str, block: Mapping[str, Any]) -> TableRow:
    values = (
        _TRANSFORM_LABELS[block["transform"]] if "transform" in block else f"{block['calls']} calls"
    )
    return {
        "block": name,
        "patients": block["patients"],
        "features": block["features"],
        "values": values,
    }


def _concatenate_tables(tables: Mapping[str, list[TableRow]]) -> list[TableRow]:
    """Stack the tables over the union of their columns, because a CSV file holds one table."""
    empty_row = dict.fromkeys(key for rows in tables.values() for row in rows for key in row)
    return [
        {"section": title, **empty_row, **row} for title, rows in tables.items() for row in rows
    ]
