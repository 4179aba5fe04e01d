"""A table benchmark with one quantity, over a key of six rows."""

import json

import pandas as pd

from tests.verifiers.tiny import HEAD, Benchmark

KEY = "feature,planted,sign,dose,class,line\n" + "\n".join(
    ["SECRET-a,1,1,6,x,A", "HLA-B,1,-1,5,y,A", "c,0,0,4,x,A", "d,1,1,3,y,B", "e,0,0,2,x,B", "f,0,0,1,y,B"]
)
ANSWER = pd.DataFrame(
    {"feature": ["SECRET-a", "HLA-B", *"cdef"], "score": [3.5, -2, 1, -0.5, 1, 0], "call": [*"xyxyyy"]}
)


class Gate(Benchmark):
    def measure(self, endpoint, shared="", extra="", key=KEY, id="feature", **options):
        (self.folder / "evaluator/key.csv").write_text(key)
        options = "\n".join(
            f"{name} = {value if name == 'among' else json.dumps(value)}" for name, value in options.items()
        )
        return self.configure(
            f'{HEAD}[job]\nrun = "true"\noutputs = ["answer.csv"]\n[verifier]\nkind = "table"\nscore = "q"\n'
            f'truth = "evaluator/key.csv"\nid = {json.dumps(id)}\n{shared}\n'
            f'[verifier.quantities.q]\nendpoint = "{endpoint}"\n{options}\n{extra}'
        )

    def check(self, answer=ANSWER):
        (self.outputs / "answer.csv").write_text(answer if isinstance(answer, str) else answer.to_csv(index=False))
        return self.score().check
