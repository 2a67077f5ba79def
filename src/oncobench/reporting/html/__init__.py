"""Self-contained HTML pages. `document.build_report` assembles the report from `sections`."""
