import sys

from .long_mode import main

sys.exit(main())
