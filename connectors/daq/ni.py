"""Analog inputs of a National Instruments device, through NI-DAQmx.

The device may choose a nearby rate and range, and those are used. Clipping is flagged at the device's range,
not the amplifier's. When samples are not fetched in time, the task starts again and the loss is a gap.
"""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from connectors.instruments import Block, missing_library
from wearflow.errors import InputError
from wearflow.records.roles import Role
from wearflow.settings.ni import NiDaq

_BUFFER_S = 10.0
_BLOCK_S = 0.1
_LONGEST_BLOCK_S = 1.0
_WAIT_S = 0.5
_SILENT_S = 5.0
_RAIL = 0.999  # of the range, because a converter's last code lies just inside it
# Of the driver's buffers, of the device's, and of the transfer between them.
_OVERRUNS = (-200279, -200222, -200283, -200613, -200010, -200361, -209829, -200714)


class NiSource:
    def __init__(self, settings: NiDaq) -> None:
        try:
            import nidaqmx
            from nidaqmx import errors
        except ImportError:
            raise missing_library("nidaqmx", "ni") from None
        self.channels = tuple(channel.name for channel in settings.channels)
        self._place = ", ".join(channel.physical for channel in settings.channels)
        self.roles: dict[str, Role] = {
            one.name: "vibration" for one in settings.channels if one.kind == "iepe"
        }
        self._driver_error = errors.DaqError
        self._task: Any = None
        try:
            self._task = nidaqmx.Task()
            self._configure(settings)
            self._task.start()
        except (errors.DaqNotFoundError, errors.DaqNotSupportedError):
            raise InputError(
                "the NI-DAQmx driver is not installed; get it from ni.com/downloads (Windows and Linux only)"
            ) from None
        except BaseException as error:
            self.close()
            if isinstance(error, errors.DaqError):
                raise self._explained(error) from None
            raise
        self._lost = 0
        self._heard_s = time.monotonic()
        self._read_until_s = self._heard_s  # about when the next unread sample was taken

    def read(self) -> Block | None:
        try:
            raw = self._read_raw()
        except self._driver_error as error:
            if error.error_code not in _OVERRUNS:
                raise self._explained(error) from None
            self._restart()
            raw = None
        if raw is None:
            if (silent_s := time.monotonic() - self._heard_s) > _SILENT_S + 2 / self.rate_hz:
                raise InputError(
                    f"{self._place}: no samples for {silent_s:.0f} s; check the device in NI MAX"
                )
            return None
        at_rail = (raw.min(axis=1) <= self._low) | (raw.max(axis=1) >= self._high)
        clipped = tuple(name for name, touched in zip(self.channels, at_rail, strict=True) if touched)
        lost, self._lost = self._lost, 0
        return Block((raw - self._zeros) * self._scales, lost_before=lost, clipped=clipped)

    def close(self) -> None:
        task, self._task = self._task, None
        if task is not None:
            task.close()

    def _configure(self, settings: NiDaq) -> None:
        from nidaqmx.constants import AcquisitionType
        from nidaqmx.stream_readers import AnalogMultiChannelReader

        from connectors.daq.ni_inputs import add_input

        inputs = [add_input(self._task, channel) for channel in settings.channels]
        # The device may choose another rate and range than those asked for. The buffer follows the rate.
        self.rate_hz: float = settings.sample_rate_hz
        for _ in range(2):
            self._task.timing.cfg_samp_clk_timing(
                settings.sample_rate_hz,
                sample_mode=AcquisitionType.CONTINUOUS,
                samps_per_chan=max(1000, math.ceil(_BUFFER_S * self.rate_hz)),
            )
            self.rate_hz = self._task.timing.samp_clk_rate
        if self._task.in_stream.num_chans != len(inputs):
            raise InputError(
                f"{self._place}: each channel's `physical` must name one input, such as Dev1/ai0"
            )
        low, high = np.array([(one.channel.ai_min, one.channel.ai_max) for one in inputs]).T
        margin = (1 - _RAIL) * (high - low) / 2
        self._low, self._high = np.maximum(low + margin, [one.floor for one in inputs]), high - margin
        self._zeros = np.array([[one.zero] for one in inputs])
        self._scales = np.array([[one.scale] for one in inputs])
        self._reader = AnalogMultiChannelReader(self._task.in_stream)

    def _read_raw(self) -> NDArray[np.float64] | None:
        """Asks only for what is there, so that no read times out with its array partly filled."""
        wanted, deadline_s = math.ceil(_BLOCK_S * self.rate_hz), time.monotonic() + _WAIT_S
        while True:
            ready, now_s = self._task.in_stream.avail_samp_per_chan, time.monotonic()
            if ready >= wanted or now_s >= deadline_s:
                break
            time.sleep(min(max((wanted - ready) / self.rate_hz, 0.005), deadline_s - now_s))
        if not ready:
            return None
        count = min(ready, math.ceil(_LONGEST_BLOCK_S * self.rate_hz))
        raw = np.empty((len(self.channels), count))
        self._reader.read_many_sample(raw, count, timeout=_WAIT_S)
        self._heard_s, self._read_until_s = now_s, now_s - (ready - count) / self.rate_hz
        return raw

    def _restart(self) -> None:
        try:
            self._task.stop()
            self._task.start()
        except self._driver_error as error:
            raise self._explained(error) from None
        now_s = time.monotonic()
        if not self._lost:  # a device that does nothing but overrun counts as silent
            self._heard_s = now_s
        self._lost += max(1, round((now_s - self._read_until_s) * self.rate_hz))
        self._read_until_s = now_s

    def _explained(self, error: Exception) -> InputError:
        return InputError(f"{self._place}: NI-DAQmx says: {' '.join(str(error).split())}")
