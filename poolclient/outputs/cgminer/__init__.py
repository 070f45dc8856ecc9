"""The reading half of cgminer's API, for monitors that were written for that."""
