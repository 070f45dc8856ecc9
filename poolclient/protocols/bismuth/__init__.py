"""Bismuth's pool protocol, as Optipoolware speaks it."""

from poolclient.config.url import Scheme

SCHEME = Scheme("bismuth+tcp", default_port=8525)
