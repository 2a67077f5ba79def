"""The report's sections. Each builder takes a `ReportContext` and yields report elements."""
