"""The module that `lontra plugin build` gives to componentize-py."""

from lontra.guest import snapshot

snapshot.load()
