"""Reading and writing a control over OPC UA, against node-opcua."""

import subprocess
import sys
import time

import pytest

from tests.peers.opcua import OpcUaPeer, node_id
from wearflow.errors import InputError
from wearflow.settings.opcua import OpcUaControl
from wearflow.settings.outputs import OpcUaOutput

pytest.importorskip("asyncua")

from connectors.opcua.control import OpcUaSubscriber
from connectors.opcua.trust import make_certificate
from connectors.opcua.writer import OpcUaWriter

pytestmark = pytest.mark.long

ITEMS = {
    "tool_number": node_id("Tool"),
    "spindle_rpm": node_id("Speed"),
    "feed": {"item": node_id("Feed"), "scale": 60},
    "execution": {"item": node_id("Status"), "values": {"3": "ACTIVE", "5": "READY"}},
    "program": "ns=2;s=Program",
    "tool_suffix": {"item": node_id("/Tool/data[u1;c=2]"), "field": 1},
    "tool_life": {"item": node_id("/Tool/data[u1;c=2]"), "field": 2, "scale": -1},
    "axis_loads": {"Z": node_id("Load")},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = OpcUaPeer(tmp_path_factory.mktemp("opcua"))
    yield server
    server.close()


@pytest.fixture
def peer(server):
    server.ask("reset")
    return server


def writer(peer, **given):
    return OpcUaWriter(OpcUaOutput(**{**peer.settings, "due": node_id("Due"), **given}))


def control(peer, **given):
    return OpcUaSubscriber(OpcUaControl(**{"driver": "opcua", **peer.settings, **ITEMS, **given}))


def states_until(source, done):
    states, end_s = [], time.monotonic() + 30
    while not (states and done(states[-1])):
        assert time.monotonic() < end_s, states
        states += source.read()
    return states


def test_each_signal_is_written_in_its_nodes_own_type(peer):
    names = {"valid": "Valid", "heartbeat": "Heartbeat", "wear_um": "Wear", "parts_left": "Parts"}
    output = writer(peer, tool_number=node_id("About"), **{key: node_id(name) for key, name in names.items()})
    assert peer.ask("writes") == []
    values = {
        "due": True,
        "valid": True,
        "heartbeat": 7,
        "wear_um": 187.5,
        "parts_left": 10**6,
        "tool_number": 12,
    }
    for signal, value in values.items():
        output.write(signal, value)
    wanted = {"Due": True, "Valid": 1, "Heartbeat": True, "Wear": 187.5, "Parts": 32_767, "About": 12}
    assert wanted.items() <= peer.ask("values").items()
    output.write("heartbeat", 8)
    output.write("parts_left", -1)
    assert (output.read("heartbeat"), output.read("parts_left")) == (False, -1)
    output.close()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"broken": node_id("Nothing")}, "broken at .*Nothing.*no such node"),
        ({"broken": node_id("Locked")}, "may not write"),
        ({"broken": node_id("Program")}, "holds String"),
        ({"wear_um": node_id("Count")}, "UInt16.*signed"),
        ({"broken": "nsu=urn:other;s=Due"}, "no such namespace.*urn:test:control"),
        ({"password": "wrong-one"}, "check the login"),
    ],
)
def test_what_cannot_be_written_is_refused_before_anything_is(peer, given, words):
    with pytest.raises(InputError, match=words) as refusal:
        writer(peer, **given)
    assert peer.ask("writes") == [] and "wrong-one" not in str(refusal.value)


@pytest.mark.parametrize("connect", [writer, control])
@pytest.mark.parametrize(("trusted", "words"), [(None, "is not trusted"), ("ab" * 32, "another certificate")])
def test_a_server_that_is_not_trusted_gets_no_login(peer, connect, trusted, words):
    with pytest.raises(InputError, match=f'{words}.*server_sha256 = "{peer.settings["server_sha256"]}"'):
        connect(peer, server_sha256=trusted)
    assert peer.ask("logins") == []


def test_a_first_connection_makes_a_certificate_and_says_to_have_it_trusted(peer, tmp_path):
    own = {"certificate": tmp_path / "new" / "own.der", "private_key": tmp_path / "new" / "key.pem"}
    with pytest.raises(InputError, match=r"have the control trust .*own\.der"):
        writer(peer, **own)
    assert own["private_key"].stat().st_mode & 0o077 == 0
    peer.ask("trust_application", str(own["certificate"]))
    writer(peer, **own).close()
    assert peer.ask("logins") == ["cell"]

    key = own["private_key"].read_bytes()
    own["certificate"].unlink()
    with pytest.raises(InputError, match="is missing"):
        writer(peer, **own)
    assert own["private_key"].read_bytes() == key


def test_a_certificate_can_be_the_login(peer, tmp_path):
    make_certificate(tmp_path / "user.crt", tmp_path / "user.key")
    login = {
        "user": None,
        "password": None,
        "user_certificate": tmp_path / "user.crt",
        "user_key": tmp_path / "user.key",
    }
    with pytest.raises(InputError, match="check the login"):
        writer(peer, **login)
    peer.ask("trust_user", str(tmp_path / "user.crt"))
    writer(peer, **login).close()


def test_security_can_be_turned_off(peer):
    output = writer(peer, security="none", server_sha256=None)
    output.write("due", True)
    output.close()
    assert peer.ask("writes") == [["Due", True]]


def test_the_first_state_is_whole_and_each_change_follows_in_order(peer):
    peer.set(Speed=-2400.0, Feed=5.0, Load=31.0)
    source = control(peer)
    [first] = states_until(source, lambda state: True)
    assert (first.tool_number, first.tool_suffix, first.tool_life) == ("1", "7", {"life": -120.5})
    assert (first.spindle_rpm, first.feed_mm_per_min, first.axis_loads) == (2400, 300, {"Z": 31})
    assert (first.execution, first.program) == ("ended", "PUMP.MPF")
    for tool, status in [(2, 3), (3, 5), (4, 3)]:  # while nobody reads
        peer.set(Tool=tool, Status=status)
        time.sleep(0.4)
    states = states_until(source, lambda state: (state.tool_number, state.execution) == ("4", "running"))
    assert [(s.tool_number, s.execution) for s in states] == [
        ("2", "running"),
        ("3", "ended"),
        ("4", "running"),
    ]
    assert first.time < states[0].time < states[1].time <= states[2].time
    assert (states[2].stamp - states[0].stamp).total_seconds() > 0.6
    peer.set(Tool=None)
    assert states_until(source, lambda state: state.tool_number is None)[-1].spindle_rpm == 2400
    source.close()


def test_a_node_that_the_control_lacks_is_named(peer):
    with pytest.raises(InputError, match=r"sequence at ns=2;s=Block.*no such node"):
        control(peer, sequence="ns=2;s=Block")


def test_a_lost_connection_is_not_taken_for_a_steady_machine(peer):
    source, output = control(peer), writer(peer)
    states_until(source, lambda state: True)
    peer.ask("suspend")
    try:
        with pytest.raises(InputError, match=r"opc\.tcp://127"):
            states_until(source, lambda state: False)
        with pytest.raises(InputError):
            output.write("due", True)
        source.close()
        output.close()
    finally:
        peer.ask("resume")
    writer(peer).close()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"url": "opc.tcp://cell:s3cret@127.0.0.1"}, "user and password"),
        ({"user": "cell"}, "both user and password"),
        ({"tool_number": "Tool"}, "tool_number: write a node as"),
        ({"tool_number": None}, "name the nodes"),
        ({"server_sha256": "AB:CD"}, "64 hexadecimal"),
    ],
)
def test_bad_settings_are_explained(given, words):
    with pytest.raises(ValueError, match=words) as refusal:
        OpcUaControl(**{"driver": "opcua", "url": "opc.tcp://127.0.0.1", "tool_number": "i=5", **given})
    assert "s3cret" not in str(refusal.value)


def test_without_the_library_the_install_command_is_given():
    program = "import sys; sys.modules['asyncua'] = None; import connectors.opcua.writer"
    assert (
        'pip install ".[opcua]"'
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )
