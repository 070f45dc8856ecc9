"""The read-only commands of cgminer's API, for monitors that were written for cgminer."""
