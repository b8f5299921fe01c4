"""Prints each tool's wear as it changes: python consumer.py [BROKER] [TOPIC]"""

import json
import sys

from confluent_kafka import Consumer

broker = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9092"
topic = sys.argv[2] if len(sys.argv) > 2 else "wearflow.wear"
# It commits no offset, so each start builds `latest` again from the topic's beginning.
config = {"group.id": f"{topic}.example", "auto.offset.reset": "earliest", "enable.auto.commit": False}
consumer = Consumer({"bootstrap.servers": broker, **config})
consumer.subscribe([topic])
latest = {}
try:
    while True:
        if (message := consumer.poll(1.0)) is None:
            continue
        if message.error():
            print(message.error().str(), file=sys.stderr)
            continue
        record = json.loads(message.value())
        known = latest.get(record["tool"])
        if known and record["revision"] <= known["revision"]:
            continue  # an earlier point of the tool's life, or a repeat
        latest[record["tool"]] = record
        wear = "unknown" if record["wear_um"] is None else f"{record['wear_um']:.0f} um"
        print(f"{record['tool']}: cut {record['cut']}, wear {wear}, {record['state']}", flush=True)
finally:
    consumer.close()
