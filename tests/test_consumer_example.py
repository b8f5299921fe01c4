import json
import subprocess
import sys
import threading

from connectors.kafka.cluster import ensure_topics, topic_name
from connectors.kafka.sink import TopicWriter
from tests.conftest import ROOT
from tests.wearflow.life.test_keeper import cut, event, run
from wearflow.records.message import Message


def test_the_example_follows_the_highest_revision_and_drops_repeats(kafka):
    records, _ = run(
        [event("mounted", 0), cut(1), cut(2), cut(3), event("reading", 1.5, vb_um=9, error_um=0.1)]
    )
    values = [record.model_dump_json().encode() for record in records]
    last = json.dumps({**json.loads(values[0]), "tool": "last"}).encode()
    ensure_topics(kafka)
    sent = [*values[:4], *values[:4], values[-1], *values, last]  # a replay, and the revised past comes late
    TopicWriter(kafka, "wear").write_batch([Message("t", value) for value in sent])
    command = [sys.executable, ROOT / "docs/examples/consumer.py", kafka.bootstrap_servers]
    with subprocess.Popen(
        [*command, topic_name(kafka, "wear")], stdout=subprocess.PIPE, text=True
    ) as example:
        patience = threading.Timer(60, example.kill)
        patience.start()
        lines = [example.stdout.readline().strip() for _ in range(6)]
        patience.cancel()
        example.kill()
    assert lines == [
        "t: cut 0, wear unknown, unknown",
        *(f"t: cut {n}, wear {2 * n} um, ok" for n in (1, 2, 3)),
        f"t: cut 3, wear {records[-1].wear_um:.0f} um, ok",
        "last: cut 0, wear unknown, unknown",
    ]
    assert records[-1].wear_um > 7
