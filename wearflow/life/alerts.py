"""When an alert's episode begins and ends, and the state that the open ones put a tool in."""

from typing import NamedTuple

from wearflow.hmm.interface import Estimate
from wearflow.storage.untyped_ledger import State

WARNING_SHARE = 0.8
"""Of the limit."""
CLEARING_SHARE = 0.15
"""An episode ends this share of the limit below where it began, so that a wavering estimate raises one."""


class Raised(NamedTuple):
    kind: str
    episode: int
    cause: str


def review_alerts(state: State, wear: Estimate | None, limit_um: float | None) -> list[Raised]:
    """Updates the episodes in `state`, and returns those that begin here."""
    was_open, health = state["open_alerts"], state["last_cut"].get("health", {})
    now_open = {**_wear_causes(state, wear, limit_um), **health.get("faults", {})}
    channels = health.get("faulty_channels", [])
    further_sensor = not set(channels) <= set(state["faulty_channels"])
    raised = [
        Raised(kind, state["episodes"].get(kind, 0) + 1, cause)
        for kind, cause in now_open.items()
        if kind not in was_open or (kind == "sensor_fault" and further_sensor)
    ]
    state["open_alerts"] = now_open
    state["faulty_channels"] = (
        sorted({*state["faulty_channels"], *channels}) if "sensor_fault" in now_open else []
    )
    state["episodes"] = {**state["episodes"], **{alert.kind: alert.episode for alert in raised}}
    return raised


def tool_state(state: State, wear: Estimate | None, limit_um: float | None) -> str:
    """`ok` needs a number, a limit and signals that can be believed."""
    alerts = state["open_alerts"]
    blind = not wear or not limit_um or state["guessed"]
    doubted = "sensor_fault" in alerts or state["last_cut"].get("out_of_range")
    states = {
        "retired": state["retired"],
        "broken": "breakage" in alerts,
        "worn_out": "wear_limit" in alerts,
        "warning": "wear_warning" in alerts or ("load_growth" in alerts and blind),
        "unknown": blind or doubted,
    }
    return next((name for name, applies in states.items() if applies), "ok")


def _wear_causes(state: State, wear: Estimate | None, limit_um: float | None) -> dict[str, str]:
    causes = {}
    if wear and limit_um:
        said = f"Wear is {wear.wear_um:.0f} µm ({wear.wear_low_um:.0f} to {wear.wear_high_um:.0f})"
        for kind, share, verdict in (
            ("wear_warning", WARNING_SHARE, f"over {WARNING_SHARE:.0%} of its limit of {limit_um:.0f} µm."),
            ("wear_limit", 1.0, f"at or past its limit of {limit_um:.0f} µm. Change the tool."),
        ):
            if wear.wear_um >= limit_um * (share - CLEARING_SHARE * (kind in state["open_alerts"])):
                causes[kind] = f"{said}, {verdict}"
    inspection = state["inspection"] or {}
    if inspection.get("most_worn") and not (limit_um and inspection["vb_um"] >= 0):
        causes.setdefault("wear_warning", f"A photo shows the most worn class, “{inspection['wear_class']}”.")
    return causes
