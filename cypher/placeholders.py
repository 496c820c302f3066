"""What exports write where they have no value."""

# `NA` is missing from these, as it names Namibia.
PLACEHOLDERS = (
    *("-", "--", "---", "?", "n/a", "#n/a", "nan", "<na>", "null", "(null)", "\\n", "none"),
    *("(none)", "nil", "undefined", "unknown", "(unknown)", "(empty)", "(blank)"),
)
