"""`python -m cobweb`."""

from cobweb.cli import main

raise SystemExit(main())
