"""The `kpar` command. Its modules import heavy code only to run a subcommand, so that help is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

import click

from core.cli import asking, comparing, evaluating, exploring, importing, serving, training
from core.errors import KparError, as_flag, naming_options

kpar = click.Group(
    "kpar",
    [
        importing.import_data,
        training.train,
        training.update,
        *asking.COMMANDS,
        *evaluating.COMMANDS,
        comparing.compare,
        exploring.explore,
        serving.serve,
    ],
    help="Recommend along knowledge-graph paths, and explain why.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
    no_args_is_help=False,
)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # so that exported names do not depend on the locale
    atexit.register(gc.freeze)  # or Python spends a second collecting torch's objects on its way out
    try:
        with naming_options(as_flag):
            return kpar.main(arguments, "kpar", standalone_mode=False) or 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "kpar"
        print(f"{command}: {error.format_message()} (see {command} --help)", file=sys.stderr)
        return 2
    except (KparError, OSError) as error:
        print(f"kpar: {error}", file=sys.stderr)
        return 1
    except click.Abort:
        return 130
