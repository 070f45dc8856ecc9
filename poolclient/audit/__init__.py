"""Tests a pool by sending it good shares and bad ones. `checks.audit` is the entry point."""
