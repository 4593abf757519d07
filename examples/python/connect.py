"""Opens a channel to the daemon that POOLD_SERVER names, or else to your own."""

import os
from pathlib import Path

import grpc


def connect() -> grpc.Channel:
    """A remote daemon needs POOLD_TOKEN, and its certificate in the file that POOLD_CA names."""
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    address = os.environ.get("POOLD_SERVER", f"unix:{state}/poold/socket")
    if address.startswith("unix:"):
        return grpc.insecure_channel(address)
    return grpc.secure_channel(address, grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(Path(os.environ["POOLD_CA"]).read_bytes()),
        grpc.access_token_call_credentials(os.environ["POOLD_TOKEN"])))
