"""The `kpar` command. A module adds its subcommands in `register`, and imports heavy code only to run one."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from core.cli import asking, evaluating, exploring, importing, training
from core.errors import KparError

COMMAND_MODULES = (importing, training, asking, evaluating, exploring)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="kpar", description="Recommend along knowledge-graph paths, and explain why.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        module.register(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # so that exported names do not depend on the locale
    try:
        options.run(options)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep Python from flushing into the closed pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (KparError, OSError) as error:
        print(f"kpar: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
