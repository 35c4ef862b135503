"""A run's numbers as tables, built once for the terminal, Markdown, LaTeX and the report."""
