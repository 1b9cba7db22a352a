"""The one training loop, with its losses and mining. It needs the `train` extra."""
