"""The Python API, whose names `import broker` offers."""
