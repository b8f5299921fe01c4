"""The `wearflow` command."""

import atexit
import gc
import os
from typing import Any

import click

from wearflow_app.commands import (
    answering,
    copy_log,
    dashboard,
    features,
    learning,
    options,
    outputs,
    photo_training,
    photos,
    plant,
    publish,
    replay,
    run,
    savings,
    simulation,
    tools,
)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Turns bad input into one message, with no traceback."""
        try:
            return super().invoke(ctx)
        except ValueError as error:
            from pydantic import ValidationError

            from wearflow.errors import InputError, explain

            if not isinstance(error, InputError | ValidationError):
                raise
            raise _refusal(explain(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            raise _refusal(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None


def _refusal(message: str) -> click.ClickException:
    from wearflow_app.terminal.tables import plain

    return click.ClickException(plain(message).plain)  # a file's name may hold a terminal code


@click.group(
    cls=_Group,
    commands=[
        simulation.demo,
        simulation.simulate,
        features.features,
        replay.replay,
        photos.inspect,
        photo_training.train,
        photo_training.evaluate,
        publish.publish,
        dashboard.up,
        run.run,
        dashboard.dashboard,
        plant.init,
        plant.check,
        plant.acquire,
        outputs.outputs,
        learning.learn,
        learning.models,
        plant.capture,
        copy_log.copy_log,
        tools.record,
        tools.mount,
        tools.retire,
        tools.age,
        tools.confirm,
        answering.acknowledge,
        answering.false_alert,
        answering.relearn,
        tools.undo,
        tools.export,
        savings.savings,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with: wearflow demo",
)
@click.version_option(package_name="wearflow")
def main() -> None:
    """How worn each milling tool is, from its cutting signals and photos."""
    options.show_columns()
    _spare_collections()
    # Each OpenBLAS that is loaded would have its idle threads spin for 2**26 cycles, a tenth of a command.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def _spare_collections() -> None:
    """The libraries leave a few hundred thousand objects that live to the end. Looking through them for
    garbage, several times as they are imported and again at exit, would take a quarter of a short command."""
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
