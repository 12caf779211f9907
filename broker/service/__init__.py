"""The HTTP side service: health, metrics, benchmarks, objects and the web page."""
