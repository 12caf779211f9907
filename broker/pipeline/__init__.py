"""A batch of alerts in, enriched alerts out: the one path that every interface takes."""
