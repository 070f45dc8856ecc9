"""The check for Windows, which runs under Wine. `python -m checks.windows` starts it."""
