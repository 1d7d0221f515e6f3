"""A sweep's summary as files: JSON, a self-contained page, a figure and optional exports."""

# Here, where the command line can read them without loading what writes them.
EXPORTS = ("pdf", "csv", "md", "tex")
