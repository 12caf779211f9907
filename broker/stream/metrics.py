"""What the workers count. The supervisor sums these over its processes."""

from prometheus_client import Counter, Gauge, Histogram

ALERTS = Counter(
    "broker_alerts",
    "Alerts by how they ended: classified, skipped, rejected, duplicate or private.",
    ["survey", "status", "reason"],
)
PACKETS = Counter("broker_packets", "Packets read from the survey and passed on.", ["survey"])
PUBLISHED = Counter("broker_published", "Messages committed to each output topic.", ["topic"])
LATE = Counter(
    "broker_late_alerts", "Alerts that came after a later night's for their object.", ["survey"]
)
EXPIRED = Counter(
    "broker_expired_offsets",
    "Offsets that Kafka deleted before the stage had read them: lost alerts.",
    ["survey", "stage"],
)
RETRIES = Counter(
    "broker_retries", "Times that a stage started over after an outage.", ["survey", "stage"]
)
LAG = Gauge(
    "broker_lag",
    "Messages waiting in the partitions that this host reads.",
    ["survey", "stage"],
    multiprocess_mode="livesum",
)
LATENCY = Histogram(
    "broker_latency_seconds",
    "From reading a packet to committing its result.",
    ["survey"],
    buckets=(0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600),
)
STEP = Histogram(
    "broker_step_seconds",
    "Time per batch in each step: decode and forward, then merge, model, store and publish.",
    ["survey", "step"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
