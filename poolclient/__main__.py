import sys

from poolclient.cli import main

sys.exit(main())
