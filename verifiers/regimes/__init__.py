"""A benchmark's regimes: ways to part its conditions into two arms, and how scores change with their mix."""
