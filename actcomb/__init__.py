"""Tabular SARSA that creates new actions by combining basic ones, after Karanik and Gramajo."""

import gymnasium
import lazy_loader

# The public names are listed in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register("actcomb/Gridworld-v0", "actcomb.env:GridworldEnv", max_episode_steps=1_000)
