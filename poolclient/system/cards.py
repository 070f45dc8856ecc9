"""Lists the machine's display controllers without OpenCL, so that one with no driver is found."""

from poolclient.system import native

list_cards = native.cards.list_cards
