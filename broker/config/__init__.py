"""Settings, from a TOML file, BROKER_* variables and flags."""
