import sys

from robot_learning.cli.main import main

sys.exit(main())
