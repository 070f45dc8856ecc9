"""Provides the data files that algorithms need, with a progress bar."""

from functools import partial

from poolclient import data_files
from poolclient.cli.output import progress_bar

provide_files = partial(data_files.provide_files, progress_bar=progress_bar)
