"""The real task and reader code of nidaqmx, over a fake of its driver. The seam is private to nidaqmx."""

import inspect
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from connectors.daq import ni
from wearflow.errors import InputError
from wearflow.settings.ni import NiDaq

nidaqmx = pytest.importorskip("nidaqmx")
BaseInterpreter = pytest.importorskip("nidaqmx._base_interpreter").BaseInterpreter

RATE_HZ = 51_200.0
SETTINGS = NiDaq(
    driver="nidaqmx",
    sample_rate_hz=50_000,
    channels=[
        {"name": "fx", "physical": "Dev1/ai0", "range_v": 7, "units_per_v": -100, "terminal": "differential"},
        {"name": "fy", "physical": "Dev1/ai1", "range_v": 10},
    ],
)


class Driver:
    """A device that has only ±10 V and 51.2 kHz, with a clock of its own."""

    def __init__(self):
        self.now_s, self.silent_from_s, self.open = 0.0, np.inf, False
        self.inputs, self.asked, self.fault, self.position = [], {}, None, 0
        self.volts = lambda time_s: [time_s / 100, time_s * 0 + 1]

    def sleep(self, seconds):
        self.now_s += seconds

    def create_task(self, name):
        self.open = True
        return 1, True

    def clear_task(self, task):
        self.open = False

    def get_task_attribute_string(self, task, attribute):
        return "task"

    def create_ai_voltage_chan(self, task, physical, name, terminal, low_v, high_v, units, scale):
        if not physical.startswith("Dev1/"):
            raise nidaqmx.DaqError("Device identifier is invalid.", -200220)
        self.inputs += [(physical, terminal, low_v, high_v)] * (2 if ":" in physical else 1)

    def create_ai_accel_chan(self, task, physical, name, *arguments):
        self._add("create_ai_accel_chan", task, physical, name, *arguments)

    def create_ai_current_chan(self, task, physical, name, *arguments):
        self._add("create_ai_current_chan", task, physical, name, *arguments)

    def create_ai_bridge_chan(self, task, physical, name, *arguments):
        self._add("create_ai_bridge_chan", task, physical, name, *arguments)

    def _add(self, call, *arguments):
        """Keeps the arguments under the names that nidaqmx's own interface to the driver gives them."""
        named = inspect.signature(getattr(BaseInterpreter, call)).bind(self, *arguments).arguments
        self.asked[named["physical_channel"]] = named
        self.inputs.append((named["physical_channel"],))

    def set_chan_attribute_int32(self, task, channel, attribute, value):
        self.asked[channel][{0x64: "coupling"}[attribute]] = value

    def internal_get_last_created_chan(self):
        return self.inputs[-1][0]

    def get_chan_attribute_double(self, task, channel, attribute):
        most = self.asked[channel]["max_val"] if channel in self.asked else 10.0
        return {0x17DD: most, 0x17DE: -most}[attribute]

    def cfg_samp_clk_timing(self, task, rate_hz, source, edge, mode, samples):
        self.mode, self.buffer = mode, samples

    def get_timing_attribute_double(self, task, attribute):
        return {0x1344: RATE_HZ}[attribute]

    def start_task(self, task):
        self.position = int(self.now_s * RATE_HZ)

    def stop_task(self, task):
        self.fault = None

    def get_read_attribute_uint32(self, task, attribute):
        ready = int(min(self.now_s, self.silent_from_s) * RATE_HZ) - self.position
        return {0x217B: len(self.inputs), 0x1223: ready}[attribute]

    def read_analog_f64(self, task, count, timeout_s, fill_mode, array):
        ready = self.get_read_attribute_uint32(task, 0x1223)
        assert count <= ready
        if self.fault or ready > self.buffer:
            raise nidaqmx.DaqReadError("Read failed.", self.fault or -200279, 0)
        array[:] = self.volts((self.position + np.arange(count)) / RATE_HZ)
        self.position += count
        return array, count


@pytest.fixture
def driver(monkeypatch):
    driver = Driver()
    monkeypatch.setattr("nidaqmx.utils._select_interpreter", lambda *_: driver)
    monkeypatch.setattr(ni, "time", SimpleNamespace(monotonic=lambda: driver.now_s, sleep=driver.sleep))
    return driver


@pytest.fixture
def source(driver):
    source = ni.NiSource(SETTINGS)
    yield source
    source.close()
    assert not driver.open


def test_it_reads_continuously_at_the_true_rate_in_the_users_units(driver, source):
    assert (source.channels, source.rate_hz) == (("fx", "fy"), RATE_HZ)
    assert driver.inputs == [("Dev1/ai0", 10106, -7, 7), ("Dev1/ai1", -1, -10, 10)]
    assert (driver.mode, driver.buffer) == (nidaqmx.constants.AcquisitionType.CONTINUOUS.value, 10 * RATE_HZ)
    blocks = [source.read()]
    driver.sleep(3)
    blocks += [source.read() for _ in range(9)]
    fx, fy = np.hstack([block.samples for block in blocks])
    np.testing.assert_allclose(fx, -np.arange(len(fx)) / RATE_HZ)
    assert (fy == 1).all()
    assert len(fx) == int(driver.now_s * RATE_HZ)
    assert not any(block.lost_before or block.clipped for block in blocks)


@pytest.mark.parametrize(
    ("fx_v", "fy_v", "clipped"), [(8, 9.9, ()), (-10, 0, ("fx",)), (0, 10 - 20 / 4096, ("fy",))]
)
def test_clipping_is_judged_by_the_range_that_the_device_chose(driver, source, fx_v, fy_v, clipped):
    driver.volts = lambda time_s: np.outer([fx_v, fy_v], time_s == time_s[7])
    assert source.read().clipped == clipped


@pytest.mark.parametrize(("pause_s", "fault"), [(12, None), (0, -200361), (0, -200714)])
def test_an_overrun_is_a_gap_of_the_right_length(driver, source, pause_s, fault):
    driver.sleep(3)  # so that the gap begins within a backlog
    before = source.read()
    driver.sleep(pause_s)
    driver.fault = fault
    assert source.read() is None
    after = source.read()
    missing = (before.samples[0, -1] - after.samples[0, 0]) * RATE_HZ - 1
    assert after.lost_before == pytest.approx(missing, abs=2)
    assert source.read().lost_before == 0


def test_a_device_that_falls_silent_gives_its_last_samples_and_then_raises(driver, source):
    driver.silent_from_s = 1 / 32
    assert source.read().samples.shape == (2, 1600)
    assert source.read() is None
    with pytest.raises(InputError, match="no samples for"):
        for _ in range(12):
            source.read()


def test_another_fault_raises(driver, source):
    driver.fault = -88705
    with pytest.raises(InputError, match=r"Dev1/ai0.*-88705"):
        source.read()


@pytest.mark.parametrize(("physical", "words"), [("Dev9/ai0", "is invalid"), ("Dev1/ai0:1", "one input")])
def test_a_bad_channel_is_named_and_frees_the_device(driver, physical, words):
    channel = SETTINGS.channels[0].model_copy(update={"physical": physical})
    with pytest.raises(InputError, match=f"{physical}.*{words}"):
        ni.NiSource(SETTINGS.model_copy(update={"channels": (channel,)}))
    assert not driver.open


def test_a_missing_driver_or_library_says_what_to_install(driver, monkeypatch):
    def no_driver(name):
        raise nidaqmx.errors.DaqNotFoundError

    driver.create_task = no_driver
    with pytest.raises(InputError, match="driver is not installed"):
        ni.NiSource(SETTINGS)
    monkeypatch.setitem(sys.modules, "nidaqmx", None)
    with pytest.raises(InputError, match=r"pip install.*\[ni\]"):
        ni.NiSource(SETTINGS)


def sensors(*channels):
    named = [{"name": f"ch{n}", "physical": f"Dev1/ai{n}", **given} for n, given in enumerate(channels)]
    return NiDaq(driver="nidaqmx", sample_rate_hz=50_000, channels=named)


def steady(*readings):
    return lambda time_s: np.outer(readings, np.ones_like(time_s))


def test_an_accelerometer_is_powered_ac_coupled_and_read_in_g(driver):
    source = ni.NiSource(sensors({"kind": "iepe", "sensitivity_mv_per_g": 102.5, "range_g": 48}))
    wanted = {
        "current_excit_source": nidaqmx.constants.ExcitationSource.INTERNAL.value,
        "current_excit_val": 0.002,
        "coupling": nidaqmx.constants.Coupling.AC.value,
        "units": nidaqmx.constants.AccelUnits.G.value,
        "sensitivity": 102.5,
        "sensitivity_units": nidaqmx.constants.AccelSensitivityUnits.MILLIVOLTS_PER_G.value,
        "min_val": -48,
    }
    assert wanted.items() <= driver.asked["Dev1/ai0"].items() and source.roles == {"ch0": "vibration"}
    driver.volts = steady(30)
    assert ((block := source.read()).samples == 30).all() and not block.clipped
    driver.volts = steady(-48)
    assert source.read().clipped == ("ch0",)
    source.close()


def test_currents_and_bridges_are_asked_for_in_the_drivers_units_and_given_in_the_users(driver):
    loop = {"kind": "current", "zero_ma": 4, "units_per_ma": 625}  # 10 kW at 20 mA
    cell = {"kind": "bridge", "range_mv_per_v": 2, "units_per_mv_per_v": 500, "bridge": "half"}
    source = ni.NiSource(sensors(loop, {"kind": "current", "shunt_ohm": 250}, cell))
    own, shunted, bridge = driver.asked.values()
    assert (own["max_val"], own["shunt_resistor_loc"]) == (0.02, -1)
    assert (shunted["shunt_resistor_loc"], shunted["ext_shunt_resistor_val"]) == (10167, 250)
    assert (bridge["max_val"], bridge["units"], bridge["bridge_config"]) == (2, 15897, 10187)
    assert (bridge["voltage_excit_val"], bridge["nominal_bridge_resistance"]) == (2.5, 350)
    driver.volts = steady(0.012, -0.003, 1.5)
    block = source.read()
    assert block.samples[:, 0] == pytest.approx([5000, -3, 750]) and not block.clipped
    driver.volts = steady(0, 0, 0)  # a cut wire, which only a loop with a live zero can tell
    assert source.read().clipped == ("ch0",)
    source.close()


def test_an_accelerometer_needs_its_sensitivity():
    with pytest.raises(ValueError, match="sensitivity_mv_per_g"):
        sensors({"kind": "iepe", "range_g": 50})
