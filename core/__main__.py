"""Runs the `kpar` command as `python -m core`."""

from core.cli import main

raise SystemExit(main())
