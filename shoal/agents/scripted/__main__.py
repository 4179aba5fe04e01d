"""One round for each start."""

import json
import os
import sys

from shoal.agents.usage import MARK
from shoal.client import ShoalError

# Many agents share a machine, and their matrices are small. This must be set before numpy loads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

print("This agent is scripted. It searches by fixed rules, and calls no model.")
# At the start, so that it is known however the round ends.
print(MARK + json.dumps({"model": "scripted", "input_tokens": 0, "output_tokens": 0, "cost_usd": 0}), flush=True)
if "SHOAL_ROUND" not in os.environ:
    sys.exit("It needs a round. Start it with: shoal agents run URL DIR --preset scripted")
try:
    from shoal.agents.scripted import round

    round.play()
except ShoalError as error:
    sys.exit(error.detail)
except KeyboardInterrupt:
    sys.exit(130)
