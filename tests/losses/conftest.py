from tests.effects.judge import busy

__all__ = ["busy"]
