"""The solo-mining code that all kinds of node share: polling, block submission and checks."""
