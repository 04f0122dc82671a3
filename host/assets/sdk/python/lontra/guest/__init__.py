"""The WIT's side of the SDK. It needs the bindings `wit_world`, which exist only in a built plugin."""
