"""The process that `Tracker` starts."""

from raydax.tracking.process import Process

if __name__ == "__main__":
    Process().run()
