"""A mining pool client daemon.

The public interface is the command line, the configuration and the HTTP routes. Every module
here is internal.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
